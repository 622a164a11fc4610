_target_: harness.functions.Smooth
k: 2
direction: all
