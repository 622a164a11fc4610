"""How a file of a cell changed: a polynomial by its values, and any other by its content."""

from pathlib import Path

from harness.regression.sides import Side
from harness.regression.values import Change, is_same_text
from harness.sweep.columns import File, Real

_POLYNOMIAL = b'"carleman-polynomial"'
_HEADER_BYTES = 100


def of_file(
    column: File,
    distance: Real | None,
    files: tuple[Path | None, Path | None],
    sides: tuple[Side, Side],
) -> Change | None:
    """`sides` are the last rows that name the files, and a file that is gone is None."""
    name = column.name
    if files[0] is None or files[1] is None:
        return Change("uncompared", "file", name, "Files that a table names, but that are gone")
    before, after = files[0].read_bytes(), files[1].read_bytes()
    if before == after:
        return None
    if all(_POLYNOMIAL in content[:_HEADER_BYTES] for content in (before, after)):
        from harness.regression.polynomials import of_polynomial  # it loads the mathematics

        return of_polynomial(column, distance, (files[0], files[1]), sides)
    # Latin-1 gives each byte a character of its own, so whatever is no number must be equal.
    if b"\0" not in before and is_same_text(before.decode("latin-1"), after.decode("latin-1")):
        return None
    return Change("worse", "file", name, f"the content of {files[1].name} changed")
