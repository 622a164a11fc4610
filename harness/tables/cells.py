"""What the text of a cell means: a number, a missing value or a word."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from math import inf, nan

MISSING = {"", "na", "n/a", "nan", "-nan", "null", "none", "-", "?", "."}
MISSING |= {"#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
"""A number whose one mark could start its decimals, or separate its thousands."""

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+|[dD][+-]\d+)?"
        rf"|[1-9]\d{{0,2}}([{group} '’])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)"
    )
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}dD", ".ee", f"{group} '’") for mark, group in (".,", ",.")
}
_NO_GROUPS = {mark: re.compile(rf"[0-9eE+\-\0{mark}]*") for mark in ".,"}
_TYPOGRAPHY = str.maketrans("−\u00a0\u202f\u2009", "-   ")
_PADDED = re.compile(r"'(.*)'|([-+\d.,eE]+)\s+#\s.*")
_WITH_UNIT = re.compile(r"[(+\-$€£<>]*[\d.,' ]*\d[\d.,' ]*(?:[eE][+-]?\d+)?\D{0,4}|[+-]?inf")
_TRUTH = ["false", "true"]
_SAMPLE = 200
MAX_WORDS = 1000


def tidy(cell: str) -> str:
    """Without outer spaces, single quotes, or a comment after a number."""
    cell = cell.translate(_TYPOGRAPHY).strip()
    return (match[1] or match[2] or "") if (match := _PADDED.fullmatch(cell)) else cell


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def is_number(cell: str, marks: str = ".,") -> bool:
    return any(_SPELLINGS[mark].fullmatch(cell) for mark in marks)


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


@dataclass(eq=False)
class TextColumn:
    """Cells in blocks, each joined into one string: that takes no more memory than the file."""

    blocks: list[str] = field(default_factory=list)

    def extend(self, cells: Sequence[str]) -> None:
        self.blocks.append("\0".join(cells))

    def __iter__(self) -> Iterator[str]:
        return map(tidy, chain.from_iterable(block.split("\0") for block in self.blocks))

    def filled(self) -> Iterator[str]:
        for block in self.blocks:
            yield from (c for c in map(tidy, block.split("\0")) if c.lower() not in MISSING)

    def kind(self) -> str:
        """One of numbers, text and empty. A number with a unit is a fault among numbers."""
        if not (sample := list(islice(self.filled(), _SAMPLE))):
            return "empty"
        near = sum(bool(is_number(cell) or _WITH_UNIT.fullmatch(cell)) for cell in sample)
        is_numeric = 2 * near >= len(sample) and any(map(is_number, sample))
        return "numbers" if is_numeric or {*map(plain, sample)} <= {*_TRUTH} else "text"

    def words(self) -> list[str]:
        """Its distinct words in order, if it holds nothing else and could name classes."""
        words: set[str] = set()
        for cell in self.filled():
            words.add(plain(cell))
            if len(words) > MAX_WORDS or is_number(cell) or not any(map(str.isalpha, cell)):
                return []
        return _TRUTH if words and words <= {*_TRUTH} else sorted(words)

    def decimal_mark(self) -> tuple[str | None, str | None]:
        """The mark that a cell such as 0,5 settles, or else a cell such as 1,250 that needs one."""
        unsettled = None
        for block in self.blocks:
            for cell in map(tidy, block.split("\0")) if "." in block or "," in block else ():
                if AMBIGUOUS.fullmatch(cell):
                    unsettled = unsettled or cell
                elif len(marks := [m for m in ".," if _SPELLINGS[m].fullmatch(cell)]) == 1:
                    return marks[0], None
        return None, unsettled

    def values(self, mark: str, words: Sequence[str] = ()) -> Iterator[float]:
        """A cell's number or its place in `words`; else NaN if it is missing, or infinity."""
        coding = {word: float(place) for place, word in enumerate(words)}

        def value(cell: str) -> float:
            if _SPELLINGS[mark].fullmatch(cell := tidy(cell)):
                return float(cell.translate(_TO_PYTHON[mark]))
            return nan if cell.lower() in MISSING else coding.get(plain(cell), inf)

        def block_values(block: str) -> list[float]:
            if _NO_GROUPS[mark].fullmatch(bare := block.replace("\0 ", "\0").lstrip(" ")):
                with suppress(ValueError):
                    return list(map(float, bare.replace(mark, ".").split("\0")))
            return list(map(value, block.split("\0")))

        return chain.from_iterable(map(block_values, self.blocks))
