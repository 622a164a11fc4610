_target_: harness.functions.Expression
formula: ???
direction: axis
