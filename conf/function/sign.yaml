_target_: harness.functions.Sign
direction: axis
