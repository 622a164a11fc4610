_target_: harness.measures.Density
formula: ???
support: [-.inf, .inf]
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
