_target_: harness.functions.SmoothedSign
sigma: 1.0
direction: axis
