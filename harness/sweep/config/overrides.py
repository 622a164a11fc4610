"""From `key=value` arguments to the values that each key takes, in Hydra's sweep grammar."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, QuotedString, RangeSweep
from hydra.errors import HydraException

from harness.sweep.config import arithmetic
from harness.sweep.config.catalog import Catalog
from harness.sweep.errors import InputError, nearest
from harness.sweep.redaction import notice, notice_environment

MOST_CELLS = 1_000_000
SETTING_KEYS = ("cluster", "out", "timeout", "tracking")
ZIP = "--zip"
Axes = dict[str, list[Any]]
Zips = tuple[tuple[str, ...], ...]
"""Groups of keys whose values are paired, and not crossed."""
OF_HYDRA = {
    "experiment": "save the overrides as a suite, in DIR/suite/NAME.yaml, and give suite=NAME",
    "hydra.run.dir": "give out=FOLDER",
    "hydra.sweep.dir": "give out=FOLDER",
    "hydra.searchpath": "give --config-dir DIR",
    "hydra/launcher": "give cluster=local, inline, existing or job",
}
"""What to do here in place of the keys that Hydra's own applications take."""

_TEXT_KEY = re.compile(
    r".*(path|formula|uri|address|\.(delimiter|decimal|encoding|sheet))"
    r"|out|function\.name|tracking\.experiment"
)
_TEXT_FIELD = re.compile(r"[{,]\s*\w*(?:path|formula)\s*:\s*(?=[^\s'\"])")
_SKIPPED_OR_START = re.compile(
    rf"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|{arithmetic.REFERENCE.pattern}|(?P<start>[\[,:])"""
)
_QUOTED_OR_WORD = re.compile(r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^\s,:()\[\]{}][^,:()\[\]{}]*""")


class Verbatim(str):
    """A value taken as typed, in which `${...}` is no interpolation."""


class Unreadable(Verbatim):
    """A value that Hydra's grammar refuses, such as `a (1).csv`. It may still name a data file."""

    cause: str


class Matched(str):
    """An option that a glob matched, rather than one that the user named."""


def without_zips(arguments: Iterable[str]) -> tuple[list[str], Zips]:
    """The other arguments, and the keys of each `--zip KEY,KEY…` among them."""
    others, zips, words = [], [], iter(arguments)
    for word in words:
        if word.partition("=")[0].partition(" ")[0] != ZIP:
            others.append(word)
            continue
        listed = word[len(ZIP) + 1 :] or next(words, "")
        keys = tuple(dict.fromkeys(key.strip().lstrip("+") for key in listed.split(",")))
        if len(keys) < 2 or "=" in listed:
            raise InputError(
                f"{ZIP} takes two or more keys, as in {ZIP} measure.dim,function.sigma"
            )
        zips.append(keys)
    return others, tuple(zips)


def parse(arguments: Iterable[str], catalog: Catalog) -> Axes:
    """The values of each key, in the order of the arguments."""
    notice_environment()
    axes: Axes = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        key = key.strip().lstrip("+")
        notice(key, text.strip().strip("'\""))  # as typed, for a message that it cannot be read
        if key.startswith("~"):
            raise InputError(f"{argument}: a key cannot be deleted; leave it out, or give it null")
        if key in OF_HYDRA and key.startswith("hydra"):
            raise InputError(f"in place of {key}, {OF_HYDRA[key]}")
        if not equals or not re.fullmatch(r"\w+(\.\w+)*", key):
            raise InputError(f"'{argument}' is not of the form key=value, such as degree=8,16")
        if len(axes.get(key, ())) > 1:
            raise InputError(f"{key} is given twice; list all its values at once: {key}=a,b,c")
        mark = text.strip("'\"")
        if key.endswith((".delimiter", ".decimal")) and len(mark) == 1:
            axes[key] = [Verbatim(mark)]  # a lone comma is no sweep, and a lone tab no blank
        else:
            axes[key] = _values(key, text.strip(), catalog)
        notice(key, axes[key])
        if not axes[key]:
            raise InputError(f"{argument} gives no value, so the grid is empty")
    return axes


def _values(key: str, text: str, catalog: Catalog) -> list[Any]:
    if not text:
        return []
    listed = text[7:-1] if text.startswith("choice(") and text.endswith(")") else text
    if _TEXT_KEY.fullmatch(key) or key in ("cluster.folder", "suite"):
        if not (key == "suite" and text.startswith("glob(")):
            return [_as_typed(key, piece) for piece in _split(listed)]
    elif key.endswith(".columns"):
        return [_names(key, piece) for piece in _split(listed)]
    try:
        parser = OverridesParser.create(config_loader=catalog.loader)
        (override,) = parser.parse_overrides([f"{key}={_quoted(text)}"])
        values = list(itertools.islice(_sweep(override), MOST_CELLS + 1))
    except HydraException as error:
        cause = f"cannot read {key}={text}: {str(error).strip().splitlines()[0]}"
        values = [Unreadable(piece) for piece in _split(listed)]
        for value in values:
            value.cause = cause
    if len(values) > MOST_CELLS:
        raise InputError(f"{key}={text} has more than {MOST_CELLS:,} values, the limit")
    if not values and text.startswith("glob("):
        hint = nearest(text[5:].strip(")*"), catalog.options(key))
        raise InputError(f"{key}={text} matches nothing, so the grid is empty. {hint}")
    return values


def _sweep(override: Override) -> Iterator[Any]:
    value = override.value()
    if not override.is_sweep_override():
        return iter([value])
    if override.is_interval_sweep():
        raise HydraException("an interval has no list of values; use range(start,stop,step)")
    if isinstance(value, Glob):
        return (Matched(name) for name in override.sweep_iterator())
    if isinstance(value, RangeSweep):
        return _range(value)
    return map(_unquoted, override.sweep_iterator())


def _range(sweep: RangeSweep) -> Iterator[float]:
    """Steps in decimal, where Hydra's floats give 0.30000000000000004 and may include `stop`."""
    ends = (sweep.start, sweep.stop, sweep.step)
    start, stop, step = (Decimal(str(end)) for end in ends)
    if step == 0 or not all(end.is_finite() for end in (start, stop, step)):
        raise HydraException("a range needs finite ends and a step other than 0")
    kind = int if all(isinstance(end, int) for end in ends) else float
    return (kind(start + index * step) for index in range(math.ceil((stop - start) / step)))


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {_unquoted(key): _unquoted(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _end_of_value(text: str, start: int, stops: str) -> int:
    """The position of the first of `stops` outside brackets and quotes, or the text's length."""
    depth, position = 0, start
    while position < len(text):
        character = text[position]
        # A quote opens only at the start of a value, so "Ann's data.csv" holds none.
        if character in "'\"" and text[start:position].rstrip()[-1:] in ("", "[", ","):
            position = max(position, text.find(character, position + 1))
        elif character in stops and depth == 0:
            break
        elif character in "([{":
            depth += 1
        elif character in ")]}":
            depth = max(depth - 1, 0)
        position += 1
    return position


def _split(text: str) -> Iterator[str]:
    start = 0
    while start <= len(text):
        end = _end_of_value(text, start, ",")
        yield text[start:end].strip()
        start = end + 1


def _as_typed(key: str, piece: str) -> Verbatim | None:
    if not piece:
        raise InputError(f"{key} has an empty value between its commas")
    if len(piece) > 1 and piece[0] == piece[-1] and piece[0] in "'\"":
        return Verbatim(piece[1:-1])
    return None if piece == "null" else Verbatim(piece)


def _names(key: str, piece: str) -> Verbatim | list[Verbatim | None] | None:
    if piece.startswith("[") and piece.endswith("]"):
        return [_as_typed(key, name) for name in _split(piece[1:-1])]
    return _as_typed(key, piece)


def _quoted(text: str) -> str:
    """Quote what Hydra's grammar would refuse, or alter.

    That is the paths and formulas in nested values, as in `{name:density,formula:exp(-x)}`, any
    formula for a number, and any word with a letter beyond ASCII.
    """
    for field in reversed(list(_TEXT_FIELD.finditer(text))):
        end = _end_of_value(text, field.end(), ",}")
        quoted = text[field.end() : end].strip().replace("'", r"\'")
        text = f"{text[: field.end()]}'{quoted}'{text[end:]}"
    return _QUOTED_OR_WORD.sub(_quoted_word, _with_formulas_quoted(text))


def _with_formulas_quoted(text: str) -> str:
    starts = (found.end() for found in _SKIPPED_OR_START.finditer(text) if found["start"])
    pieces, done = [], 0
    for start in (0, *starts):
        end = _end_of_value(text, start, ",]})")
        if start >= done and arithmetic.is_formula(text[start:end]):
            pieces += [text[done:start], f'"{text[start:end].strip()}"']
            done = end
    return "".join([*pieces, text[done:]])


def _quoted_word(match: re.Match[str]) -> str:
    word = match[0]
    if word.isascii() or word[0] in "'\"":
        return word
    return "'" + word.strip().replace("'", r"\'") + "'"
