_target_: harness.learning.Logistic
C: 1.0
