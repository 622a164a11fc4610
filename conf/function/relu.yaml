_target_: harness.functions.ReLU
direction: axis
