"""The least Sum-of-Squares bound, from a Gram matrix with a row for each monomial."""
