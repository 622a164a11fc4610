_target_: harness.learning.LeastSquares
