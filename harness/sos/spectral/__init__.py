"""A Sum-of-Squares bound for points that is one eigenvalue, where no Gram matrix fits."""
