"""Residuals in L¹ and in the maximum, and sandwiches: each bracketed by its dual.

None of the three changes when a polynomial is subtracted from f. So f's interpolant is taken off in
ball arithmetic (`remainder`), what is left is tabulated in doubles beside a well-conditioned basis
(`table`), and the solvers (`minimax`, `absolute`, `one_sided`) see only that table.
"""
