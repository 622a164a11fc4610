_target_: harness.functions.Concepts
sigma: 1.0
k: 1
direction: all
