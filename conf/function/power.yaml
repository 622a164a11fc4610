_target_: harness.functions.Power
n: 3
direction: axis
