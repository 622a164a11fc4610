_target_: harness.functions.Network
activation: sigmoid
width: 4
direction: random
