_target_: harness.functions.Tanh
direction: axis
