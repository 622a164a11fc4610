_target_: harness.measures.Linear
base: gaussian
matrix: null
covariance: null
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
