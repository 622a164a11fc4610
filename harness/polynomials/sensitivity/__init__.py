"""The mean, variance and Sobol indices of a polynomial under independent coordinates."""
