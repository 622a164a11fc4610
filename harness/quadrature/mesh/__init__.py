"""The one mesh on the line: a window, special points, panels, and enclosures that judge them.

Two rules put nodes on it: `quadrature.gauss` for L², and `quadrature.chebyshev` for other norms.
"""
