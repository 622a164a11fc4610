_target_: harness.learning.Sparse
max_terms: 200
