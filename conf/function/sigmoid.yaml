_target_: harness.functions.Sigmoid
direction: axis
