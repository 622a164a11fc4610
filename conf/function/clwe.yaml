_target_: harness.functions.CLWE
gamma: 0.5
beta: 0.05
planted: true
direction: axis
