"""From a file's bytes to rows of cells, numbered from the top as a spreadsheet shows them."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import ftfy

Rows = Iterator[tuple[int, list[str]]]
SPACES = " "
"""The delimiter that stands for any run of spaces and tabs."""

_MEBIBYTE = 2**20
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")
# Text has next to no control characters, and compressed or random bytes have a tenth.
_MOST_CONTROL = 0.03


def _unpacked(path: Path, most_bytes: int) -> bytes:
    try:
        with gzip.open(path) as file:
            blocks = iter(lambda: file.read(_MEBIBYTE), b"")
            data = b"".join(islice(blocks, most_bytes // _MEBIBYTE + 1))
    except (EOFError, zlib.error) as error:
        raise ValueError(f"it is damaged: {error}") from None
    if len(data) > most_bytes:
        raise ValueError(f"it unpacks to more than the limit of {most_bytes >> 20:,} MiB")
    return data


def read_text(path: Path, encoding: str | None, most_bytes: int) -> str:
    data = _unpacked(path, most_bytes) if path.suffix.lower() == ".gz" else path.read_bytes()
    text = data.decode(encoding) if encoding else ftfy.guess_bytes(data)[0]
    if len(_CONTROL.findall(top := text[:10_000])) > 1 + _MOST_CONTROL * len(top):
        raise ValueError("it is binary, and no table of text; save it as CSV in UTF-8")
    return text.replace("\0", "")


def split_text(text: str, delimiter: str) -> Rows:
    """A quote holds a line break only if it opens a cell and another closes it.

    So a stray one, in a comment or a note, cannot swallow the rows below.
    """
    edge = re.escape(delimiter + "\t" * (delimiter == SPACES)) + r"\r\n"
    quoted = rf'(?<![^{edge} ])"(?:[^"]++|"")*+"(?= *(?:[{edge}]|\Z))'
    lines = re.compile(rf'(?!\Z)((?:[^"\r\n]++|{quoted}|")*+)(?:\r*\n|\r|\Z)')
    csv.field_size_limit(2**31 - 1)
    for number, match in enumerate(lines.finditer(text, text.startswith("\ufeff")), 1):
        line = match[1].replace("\t", " ").strip() if delimiter == SPACES else match[1]
        if line == '""':  # how pandas writes a gap in a table of one column
            yield number, ["NaN"]
        elif '"' in line:
            # Each piece is a row of its own only where the quotes are unbalanced.
            pieces = line.splitlines(keepends=True)
            yield number, next(csv.reader(pieces, delimiter=delimiter, skipinitialspace=True))
        elif delimiter == SPACES:
            yield number, [cell for cell in line.split(" ") if cell]
        else:
            yield number, line.split(delimiter)


def read_workbook(path: Path, sheet: str | None, notes: list[str]) -> Rows:
    """The stored values of the named sheet of an xlsx file, or of the first with numbers."""
    import openpyxl

    try:
        with path.open("rb") as file:
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            titles = [each.title for each in sheets]
            for each in sheets:
                each.reset_dimensions()  # some programs state them wrongly
                numeric = (row for row in each.values if {int, float} & {*map(type, row)})
                # A cover sheet may hold a year or a version.
                if (
                    each.title == sheet
                    if sheet
                    else titles == [each.title] or [*islice(numeric, 1, 2)]
                ):
                    notes += [f"sheet {each.title} of {', '.join(titles)}"] * (len(titles) > 1)
                    for number, row in enumerate(each.values, 1):
                        yield number, [_as_text(value) for value in row]
                    return
    except Exception as error:  # damage surfaces as zip, XML, key and type errors
        raise ValueError(f"it is no readable workbook: {error}") from None
    listed = ", ".join(map(repr, titles))
    raise ValueError(f"set measure.sheet to one of its sheets, {listed}")


def _as_text(value: object) -> str:
    """A float gets an exponent, so that 1.125 cannot be taken for 1,125."""
    text = "" if value is None else str(value)
    return f"{text}e0" if isinstance(value, float) and "e" not in text else text
