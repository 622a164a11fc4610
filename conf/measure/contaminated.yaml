_target_: harness.measures.Contaminated
base: gaussian
share: 0.01
distance: 6.0
direction: diagonal
loc: 0.0
scale: 1.0
dim: 1
