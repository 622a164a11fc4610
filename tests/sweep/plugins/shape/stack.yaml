_target_: toys.Stack
base: {name: disc, scale: 2}
layers: []
