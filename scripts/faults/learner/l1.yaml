_target_: planted_faults.L1
