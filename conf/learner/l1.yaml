_target_: harness.learning.L1
