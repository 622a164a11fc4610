_target_: harness.learning.MLP
hidden_layer_sizes: 32
alpha: 5.0
max_iter: 200
loss: auto  # or 0-1, or squared
