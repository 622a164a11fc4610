_target_: harness.functions.Sinc
omega: 1.0
direction: axis
