_target_: harness.measures.StudentT
df: 5.0
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
