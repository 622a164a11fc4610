_target_: harness.functions.Abs
direction: axis
