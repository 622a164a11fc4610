_target_: harness.functions.Bandlimited
omega: 1.0
direction: all
