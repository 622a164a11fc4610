_target_: harness.functions.Softplus
direction: axis
