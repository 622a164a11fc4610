_target_: toys.square
side: 2
