_target_: harness.measures.Mixture
components: ???
weights: null
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
