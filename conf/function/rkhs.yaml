_target_: harness.functions.RKHS
kernel: rbf
length: 1.0
nu: 1.5
direction: all
