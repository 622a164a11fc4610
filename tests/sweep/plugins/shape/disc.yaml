_target_: toys.Disc
scale: 1
