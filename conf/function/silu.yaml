_target_: harness.functions.SiLU
direction: axis
