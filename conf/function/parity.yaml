_target_: harness.functions.Parity
k: 3
direction: axis
