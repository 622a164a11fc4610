_target_: harness.functions.Exp
direction: axis
