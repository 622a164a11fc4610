_target_: harness.functions.Neurons
activation: relu
direction: all
