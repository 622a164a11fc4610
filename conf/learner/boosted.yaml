_target_: harness.learning.Boosted
runs: 3
validation: 0.25
