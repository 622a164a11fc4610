_target_: harness.learning.Forest
n_estimators: 100
max_depth: null
min_samples_leaf: 1
loss: auto  # or 0-1, or squared
