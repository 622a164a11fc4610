_target_: toys.Traced
path: ???
