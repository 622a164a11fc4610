_target_: toys.Named
name: ???
