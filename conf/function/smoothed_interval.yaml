_target_: harness.functions.SmoothedInterval
sigma: 1.0
low: -1.0
high: 1.0
direction: axis
