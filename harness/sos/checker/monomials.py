"""A monomial is the sorted row of its variables, so u₀²u₃ is (0, 0, 3). They are listed in
lexicographic order. Where variable 0 stands for the constant 1, that order is also by degree.
"""

from functools import lru_cache
from itertools import chain, combinations_with_replacement
from math import comb, factorial, prod
from typing import Any

import numpy as np

_BLOCK = 32


def count(dimension: int, degree: int) -> int:
    return comb(dimension + degree - 1, degree)


def listed(dimension: int, degree: int) -> Any:
    variables = chain.from_iterable(combinations_with_replacement(range(dimension), degree))
    return np.fromiter(variables, np.int16).reshape(count(dimension, degree), degree)


def numbers(rows: Any, dimension: int) -> Any:
    """The place of each sorted row in the list: the last place, less the monomials after it."""
    degree = rows.shape[-1]
    places = np.full(rows.shape[:-1], count(dimension, degree) - 1)
    for place in range(degree):
        places -= _later(dimension, degree - place)[rows[..., place]]
    return places


@lru_cache
def _later(dimension: int, degree: int) -> Any:
    """For each variable, the number of monomials of that degree in the variables after it."""
    return np.array([count(dimension - 1 - variable, degree) for variable in range(dimension)])


def product_numbers(rows: Any, dimension: int) -> Any:
    """The place of the product of each two rows."""
    table = np.empty((len(rows), len(rows)), dtype=np.int64)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        products = np.concatenate(np.broadcast_arrays(rows[block, None], rows[start:]), axis=2)
        table[block, start:] = numbers(np.sort(products), dimension)
        table[start:, block] = table[block, start:].T
    return table


def halves_of_each(rows: Any) -> tuple[Any, Any]:
    """Given the list of one degree, the places of the two halves of each monomial of twice that."""
    left, right = np.nonzero(rows[:, -1, None] <= rows[:, 0])
    return left, right


def patterns(rows: Any) -> tuple[list[list[int]], Any]:
    """The lists of powers that occur, such as [2, 1] for (0, 0, 3), and which one each row has."""
    changes = np.packbits(np.diff(rows, prepend=-1, append=-2) != 0, axis=1)
    keys = np.ascontiguousarray(changes).view(f"V{changes.shape[1]}").ravel()
    _, examples, which = np.unique(keys, return_index=True, return_inverse=True)
    return [np.unique(rows[i], return_counts=True)[1].tolist() for i in examples], which


def factorials(rows: Any) -> Any:
    """g!, the product of the factorials of each row's powers, as Python's integers."""
    powers, which = patterns(rows)
    return np.array([prod(map(factorial, each)) for each in powers], dtype=object)[which]
