_target_: harness.functions.GELU
direction: axis
