_target_: harness.measures.Gamma
shape: 2.0
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
