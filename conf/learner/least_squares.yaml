_target_: harness.learning.LeastSquares
penalty: 0.0  # a ridge penalty, or auto
