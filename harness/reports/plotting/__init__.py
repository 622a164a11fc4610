"""Any column against any key.

A `wish` picks the rows, which are `marks`. Those make `lines` of `points`, with `exponents`, in a
`chart`.
"""
