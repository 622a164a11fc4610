_target_: harness.learning.L1
penalty: 0.0  # a ridge penalty, or auto
