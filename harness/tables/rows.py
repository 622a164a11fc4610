"""From a file to lines, one for each row that a spreadsheet shows, and from lines to cells."""

import csv
import gzip
import io
import re
import zlib
from pathlib import Path

import ftfy
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from harness.tables.cells import tidy

SPACES = " "
"""The delimiter that stands for any run of spaces and tabs."""
WORKBOOKS = (".xlsx", ".xlsm")

# Text has next to no control characters, and compressed or random bytes have a tenth.
_CONTROL, _MOST_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1e]"), 0.03
# A quote holds a line break only if it opens a cell and another closes it. So a stray one, in a
# comment or a note, cannot swallow the rows below.
_QUOTED = rb'(?<![^,;|\s])"(?:[^"]++|"")*+(?:"(?= *[,;|\t\r\n])|(?<![,;|\s])" )'
_LINE = re.compile(rb'((?:[^"\r\n]++|%s|")*+)(?:\r*\n|\r)' % _QUOTED)
_BLOCK_BYTES, _BLOCK_ROWS = 2**20, 1000


def check_size(path: Path, most_bytes: int) -> None:
    size = path.stat().st_size
    if size > most_bytes:
        raise ValueError(f"the file has {size >> 20:,} MiB; the limit is {most_bytes >> 20:,} MiB")


def read_text(path: Path, encoding: str | None, most_bytes: int) -> bytes:
    """A file's text in UTF-8."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            text = file.read(most_bytes + 1)
    except (EOFError, zlib.error) as error:
        raise ValueError(f"it is damaged: {error}") from None
    if len(text) > most_bytes:
        raise ValueError(f"it unpacks to more than the limit of {most_bytes >> 20:,} MiB")
    if encoding or not text.isascii():
        decoded = text.decode(encoding) if encoding else ftfy.guess_bytes(text)[0]
        text = decoded.removeprefix("\ufeff").encode()
    top = text[:10_000]
    if len(_CONTROL.findall(top)) > 1 + _MOST_CONTROL * len(top):
        raise ValueError("it is binary, and no table of text; save it as CSV in UTF-8")
    return text.replace(b"\0", b"")


def read_workbook(path: Path, sheet: str | None) -> tuple[bytes, list[str]]:
    """The named sheet, or the first with two rows of numbers, as text with tabs; and a note."""
    import pandas as pd

    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            titles = book.sheet_names
            for title in (title for title in titles if sheet in (None, title)):
                cells = pd.read_excel(book, title, header=None, dtype=object, na_filter=False)
                has_number = cells.map(type).isin([int, float]).any(axis=1)
                if sheet or len(titles) == 1 or has_number.sum() > 1:
                    text = cells.map(_as_text).to_csv(sep="\t", header=False, index=False)
                    notes = [f"sheet {title} of {', '.join(titles)}"] if titles[1:] else []
                    return re.sub(r'(?m)^""\r?$', "", text).encode(), notes
    except Exception as error:  # damage surfaces as zip, XML, key and type errors
        raise ValueError(f"it is no readable workbook: {error}") from None
    raise ValueError(f"set measure.sheet to one of its sheets, {', '.join(map(repr, titles))}")


def _as_text(value: object) -> str:
    """A float with three decimals gets a fourth, so that 1.125 cannot be taken for 1,125."""
    return re.sub(r"\.\d{3}$", r"\g<0>0", str(value)) if isinstance(value, float) else str(value)


def split_lines(text: bytes) -> pa.Array:
    """Each line with its line break."""
    text = text if text.endswith(b"\n") else text + b"\n"
    offsets = np.append(0, 1 + np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")))
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(text)
    lines = pa.StringArray.from_buffers(len(offsets) - 1, *buffers)
    has_lone_return = b"\r" in text and text.count(b"\r") != text.count(b"\r\n")
    if has_lone_return or (b'"' in text and np.any(pc.count_substring(lines, '"').to_numpy() % 2)):
        return pa.array([line + b"\n" for line in _LINE.findall(text)], pa.string())
    return lines


def split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == SPACES else line.rstrip("\r\n")
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(io.StringIO(line, newline=""), delimiter=delimiter, skipinitialspace=True)
    return next(reader, [])


def cells_of(line: str, delimiter: str) -> list[str]:
    return list(map(tidy, split(line, delimiter)))


def parse(lines: pa.Array, delimiter: str, width: int) -> tuple[pa.Table, list[int]]:
    """The lines' cells as text, but for the odd lines, whose indices follow.

    Those have another width, a line break, or a quote that is not around a cell.
    """
    if delimiter == SPACES:
        cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        lines = pc.binary_join_element_wise(pc.binary_join(cells, SPACES), "", "\n")
    elif not delimiter.isascii():
        lines, delimiter = pc.replace_substring(lines, delimiter, "\1"), "\1"
    if ord('"') in np.frombuffer(lines.buffers()[2], np.uint8):
        code = rf"\x{ord(delimiter):02x}"
        cell = rf'(("[^"\n]*")+|[^"{code}]*)'
        is_plain = pc.match_substring_regex(lines, rf"^{cell}({code}{cell})*\r?\n$")
        lines = pc.if_else(is_plain, lines, delimiter * width + "\n")
    odd = []

    def skip(row: InvalidRow) -> str:
        odd.append(row.number - 1)
        return "skip"

    lengths = pc.binary_length(lines).to_numpy().astype(np.int64)
    text = lines.buffers()[2][: lengths.sum()]
    names = list(map(str, range(width)))
    block_size = min(_BLOCK_BYTES + _BLOCK_ROWS * lengths.max(), text.size)
    reading = ReadOptions(use_threads=False, block_size=block_size, column_names=names)
    parsing = ParseOptions(
        delimiter=delimiter,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=skip,
    )
    as_text = ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))
    return read_csv(pa.BufferReader(text), reading, parsing, as_text), odd
