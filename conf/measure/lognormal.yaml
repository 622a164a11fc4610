_target_: harness.measures.Lognormal
sigma: 1.0
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
