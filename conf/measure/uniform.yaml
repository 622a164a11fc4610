_target_: harness.measures.Uniform
low: null
high: null
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
