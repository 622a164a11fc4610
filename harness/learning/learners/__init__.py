"""The learners: the paper's, sparse regression, and scikit-learn's as baselines."""
