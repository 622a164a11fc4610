_target_: harness.measures.Uniform
loc: 0.0
scale: 1.0
dim: 1
