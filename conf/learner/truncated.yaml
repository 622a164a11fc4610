_target_: harness.learning.Truncated
clip: null  # the largest |y| of the sample
runs: 3
validation: 0.25
