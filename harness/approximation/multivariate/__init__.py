"""Residual curves in several variables.

Except under `proved` and Monte Carlo, an error is ten times the difference between two rules,
plus estimates of rounding and of what both rules leave out. A method gives way to a later one past
its limits:

- a sum of products, at 256 terms in a formula and 1,024 otherwise; it gets more bits up to degree
  512;
- a Fourier series, at about half a minute of work, or 131,072 points of a lattice;
- a Hermite series, at degree 600, at a width² × degree of 2e10, or at 256 neurons that differ in
  mean or variance, unless they are ReLUs about 0;
- spherical harmonics, at degree 128, or about 35 for four forms;
- enumeration and a Gauss grid, at 4,194,304 points;
- nested quadrature, at degree 128 in two dimensions and 32 in three.
"""
