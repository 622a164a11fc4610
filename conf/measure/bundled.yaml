_target_: harness.learning.Bundled
table: ???  # breast_cancer, diabetes, digits, iris or wine
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
