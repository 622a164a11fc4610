defaults: [polygon, _self_]
sides: 6
