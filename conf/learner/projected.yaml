_target_: harness.learning.Projected
dim: 10
