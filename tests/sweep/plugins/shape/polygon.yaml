_target_: toys.Polygon
scale: 1
sides: 3
