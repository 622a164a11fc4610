_target_: harness.functions.ExpSquare
c: -0.5
direction: axis
