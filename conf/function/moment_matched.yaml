_target_: harness.functions.MomentMatched
base: sign
order: 2
direction: axis
