"""What the text of a cell means: a number, a missing value or a word."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.parameters import Floats

MISSING = {"", "na", "n/a", "nan", "-nan", "null", "none", "-", "?", "."}
MISSING |= {"#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose one mark could start its decimals, or separate its thousands."""
SPOILT = re.compile(
    r"(?!1/)\W*+\d[\d.,' ]*+(e[+-]?\d+)?\D{0,4}"  # with a sign or a unit
    r"|-?[\d.,]++[a-zA-Z][\d.,]++|[OoIl]\d*[.,]\d+"  # with a letter for a digit
    r"|.{0,30} -?\d*+[.,]\d+|[+-]?inf"
)
"""A word that was meant as a number, such as `3 kg`, `<0.5`, `1.O` or `about 0.5`."""

# Numbers are spelt with a decimal point here. For a decimal comma, the two marks are swapped first.
_GROUPED = "|".join(rf"[1-9]\d{{0,2}}({mark}\d{{3}})+" for mark in ", '’")
_NUMBER = re.compile(rf"[+-]?((\d++\.?\d*+|\.\d+)([eE][+-]?\d+|[dD][+-]\d+)?|({_GROUPED})(\.\d*)?)")
_USUAL_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d*)?)$"
_UNAMBIGUOUS = r"[.,](\d{0,2}(\D|$)|\d{3}\S)|(^|[^\d.,])(0?|\d{4,})[.,]"
_SWAP = bytes.maketrans(b".,", b",.")
_TO_PYTHON = str.maketrans("dD", "ee", ", '’")
_TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009", "--   ")
_PADDED = re.compile(r"'(.*)'|([-+\d.,eE]+)\s+#\s.*")


def tidy(cell: str) -> str:
    """Without outer spaces, single quotes, or a comment after a number."""
    cell = cell.translate(_TYPOGRAPHY).strip()
    padded = _PADDED.fullmatch(cell)
    return (padded[1] or padded[2] or "") if padded else cell


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def value(cell: str, mark: str) -> float:
    """The nearest double; NaN for a missing value, and infinity for a word."""
    spelt = cell.translate(_SWAP) if mark == "," else cell
    if _NUMBER.fullmatch(spelt):
        return float(spelt.translate(_TO_PYTHON))
    return nan if cell.lower() in MISSING else inf


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(cell.translate(_SWAP)))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


@dataclass(eq=False)
class TextColumn:
    cells: pa.ChunkedArray

    def __getitem__(self, index: int) -> str:
        return tidy(self.cells[index].as_py())

    def matches(self, pattern: str, with_mark: bool = False) -> Iterator[tuple[int, str]]:
        """The cells in which a regular expression is found, each after its index.

        If it needs a point or a comma, `with_mark` spares the search among whole numbers.
        """
        start = 0
        for chunk in self.cells.chunks:
            if not with_mark or _has_mark(chunk):
                found = pc.indices_nonzero(pc.match_substring_regex(chunk, pattern)).to_numpy()
                yield from ((start + int(i), tidy(chunk[i].as_py())) for i in found)
            start += len(chunk)

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, if a cell such as 0,5 settles it."""
        for _, cell in self.matches(_UNAMBIGUOUS, with_mark=True):
            marks = [mark for mark in ".," if np.isfinite(value(cell, mark))]
            if len(marks) == 1:
                return marks[0]
        return None

    def values(self, mark: str, words: dict[str, float] | None = None) -> Floats:
        """The `value` of each cell, or what `words` gives for it."""
        return np.concatenate([_values(chunk, mark, words or {}) for chunk in self.cells.chunks])


def _has_mark(cells: pa.Array) -> bool:
    text = cells.buffers()[2].to_pybytes()
    return b"." in text or b"," in text


def _values(cells: pa.Array, mark: str, words: dict[str, float]) -> Floats:
    """Arrow converts the usual spellings. Each other is converted once, however often it occurs."""
    spelt = cells
    if mark == ",":
        _, offsets, text = cells.buffers()
        buffers = [None, offsets, pa.py_buffer(text.to_pybytes().translate(_SWAP))]
        spelt = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
    with suppress(pa.ArrowInvalid):
        return spelt.cast(pa.float64()).to_numpy()
    spelt = pc.ascii_trim_whitespace(spelt)
    matched = pc.match_substring_regex(spelt, _USUAL_NUMBER)
    is_usual, values = np.asarray(matched), np.empty(len(cells))
    values[is_usual] = pc.replace_substring(spelt.filter(matched), ",", "").cast(pa.float64())
    others = cells.filter(pc.invert(matched)).dictionary_encode()
    distinct = map(tidy, others.dictionary.to_pylist())
    meanings = np.array([words.get(plain(cell), value(cell, mark)) for cell in distinct])
    values[~is_usual] = meanings[others.indices.to_numpy()]
    return values
