_target_: harness.functions.SmoothedHalfspaces
sigma: 1.0
direction: all
