"""The points and labels that some keys select from a file, or a message that says which to add."""

import json
import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.measures.files.columns import Columns
from harness.measures.files.formats import read_table
from harness.measures.files.numbers import read_numbers
from harness.parameters import Floats, Integers
from harness.tables.options import Options, Refusal

# Hydra takes a bare comma for a sweep, and a shell a semicolon for the end of the command.
_MARKS = {"comma": ",", "point": ".", "dot": ".", "semicolon": ";", "pipe": "|"}
_MARKS |= {"tab": "\t", r"\t": "\t", "space": " ", "spaces": " ", "whitespace": " "}
_BARE_WORD = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z][\w.:-]*", re.ASCII | re.IGNORECASE)


class Selection(NamedTuple):
    names: list[str]
    points: Floats
    labels: Floats
    words: list[str]
    """Those that the labels stand for, if any."""
    row_numbers: Integers
    notes: list[str]


def select(path: Path, options: Options) -> Selection:
    try:
        return _read(path, options)
    except Refusal as refusal:
        advice = dict.fromkeys(_advice(path, options, refusal))
        raise ValueError(f"{path.name}: {'. Also, '.join(advice)}") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def character(name: str | None) -> str | None:
    """That of a delimiter or a decimal mark, which may be given by its name."""
    return name and _MARKS.get(name, name)


def _read(path: Path, options: Options) -> Selection:
    path = path.expanduser().absolute()
    if not path.is_file():
        raise ValueError(f"there is no data file {path}")
    status = path.stat()
    delimiter, decimal = character(options.delimiter), character(options.decimal)
    options = options._replace(delimiter=delimiter, decimal=decimal)
    return _select(path, options, version=(status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=2)
def _select(path: Path, options: Options, version: tuple[int, int]) -> Selection:
    table = read_table(path, options)
    columns = Columns(table, options)
    label = columns.find(options.label) if options.label else None
    features = list(map(columns.find, options.columns or ())) or columns.features(label)
    used = features if label is None else [*features, label]
    values, notes = read_numbers(columns, used, label)
    unused = [(j, kind) for j, kind in columns.left_out.items() if j not in used]
    notes += [f"{columns.names[j]} passed over as {kind}" for j, kind in unused]
    row_numbers = table.row_numbers
    if options.flatten and label is None:
        values, row_numbers = values.reshape(-1, 1), np.repeat(row_numbers, len(used))
    if np.isnan(values).any():
        kept = ~np.isnan(values).any(axis=1)
        if not kept.any():
            listed = ", ".join(columns.names[j] for j in used)
            raise ValueError(f"every row lacks a value in {listed}")
        notes.append(f"{np.sum(~kept):,} of {len(values):,} dropped for a missing value")
        values, row_numbers = values[kept], row_numbers[kept]
    values.flags.writeable = False
    points = values if label is None else values[:, :-1]
    return Selection(
        names=[columns.names[j] for j in features],
        points=points.reshape(-1, 1) if options.flatten else points,
        labels=values[:, -1],
        words=[] if label is None else columns.words(label),
        row_numbers=row_numbers,
        notes=table.notes + notes,
    )


def _advice(path: Path, options: Options, refusal: Refusal) -> list[str]:
    """A refusal in words, and then each that its ways would meet, so that one message serves."""
    ways, then = [], []
    for when, keys in refusal.ways.items():
        settled = options._replace(**keys)
        try:
            _read(path, settled)
        except Refusal as further:
            if not further.ways and keys.keys() & {"header", "footer"}:
                continue  # so that row is no data after all
            then += _advice(path, settled, further) if settled != options else []
        except ValueError:
            pass  # that way leads to another table, which lacks the columns
        ways.append(f"{when}, set {_as_overrides(keys)}")
    return ["; ".join([str(refusal), *ways]), *then]


def _as_overrides(keys: Mapping[str, Any]) -> str:
    """Keys as they are typed in a shell."""
    words = (f"measure.{key}={_spelt(value)}" for key, value in keys.items())
    return " ".join(shlex.quote(word) if '"' in word else word for word in words)


def _spelt(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(_spelt, value))}]"
    if isinstance(value, str) and _BARE_WORD.fullmatch(value):
        return value
    return (
        json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else f"{value:.15g}"
    )
