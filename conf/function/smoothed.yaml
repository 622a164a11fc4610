_target_: harness.functions.Smoothed
base: sign
sigma: 1.0
direction: axis
