_target_: harness.measures.Data
path: ???
columns: null
standardize: false
flatten: false
loc: 0.0
scale: 1.0
dim: 1
