_target_: harness.functions.Cos
omega: 1.0
direction: axis
