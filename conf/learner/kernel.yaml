_target_: harness.learning.Kernel
kernel: rbf  # or poly, of the sweep's degree
C: 1.0
gamma: null  # 1/d
loss: auto  # or 0-1, or squared
