_target_: toys.Counts
counts: null
