_target_: harness.measures.Beta
a: 2.0
b: 2.0
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
