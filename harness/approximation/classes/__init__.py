"""The worst residual over a class of functions."""
