"""Short forms of keys and their values, for a table's columns or a figure's legend."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from harness.figures.legends import end_of_path, told_apart
from harness.results.stored import GROUPS, StoredCell, StoredSweep
from harness.sweep.cell import with_bare_keys
from harness.sweep.columns import NUMBER
from harness.sweep.folder.table import as_text

Keys = dict[str, str]
NULL = "null"
OPTIONS = ("task", *GROUPS)
_LEAST_DIGITS, _LONGEST = 4, 80


def keys_of(sweep: StoredSweep, cell: StoredCell) -> Keys:
    """As text. One that is absent is one that the cell does not read."""
    recorded = cell.record.keys if cell.record else {}
    nulls = {key: None for key, value in recorded.items() if value is None and key != cell.step}
    keys = {"task": cell.task, **nulls, **sweep.all_keys(cell)}
    return {key: as_text(keys[key]) or NULL for key in sorted(keys, key=_place)}


def _place(key: str) -> tuple[int, str]:
    root = key.partition(".")[0]
    return OPTIONS.index(root) if root in OPTIONS else len(OPTIONS), key


def in_order(keys: Iterable[str]) -> list[str]:
    """Each option before its parameters, and the task's own keys last."""
    return sorted(keys, key=_place)


def short_names(keys: Iterable[str]) -> dict[str, str]:
    """The last part of each, unless another has the same."""
    lasts = {key: key.rpartition(".")[2] for key in keys}
    counts = Counter(lasts.values())
    return {
        key: last if counts[last] == 1 and last.isidentifier() else key
        for key, last in lasts.items()
    }


def shortened(cells: Sequence[Mapping[str, str]]) -> list[Keys]:
    """With each value as short as leaves it apart from the others of its key."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for keys in cells:
        for key, text in keys.items():
            values[key][text] = None
    short = {key: told_apart(texts, partial(_short, key)) for key, texts in values.items()}
    return [{key: short[key][text] for key, text in keys.items()} for keys in cells]


def _short(key: str, text: str, detail: int) -> str:
    if "${" in text:
        text = with_bare_keys(text)
    elif key.endswith("path"):
        text = end_of_path(text, detail)
    elif NUMBER.fullmatch(text) and not text.lstrip("+-").isdigit() and float(text):
        number = float(text)
        is_whole = number.is_integer() and abs(number) < 10**9
        rounded = f"{number:.{_LEAST_DIGITS + detail}g}"
        is_typed = len(text) <= len(rounded) + 4  # as a user would give it
        text = f"{number:.0f}" if is_whole else text if is_typed else rounded
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 21]}…{text[-20:]}"


def words_of(name: Sequence[tuple[str, str]], among: Collection[str]) -> str:
    """As in `laplace relu sigma=0.5`. `among` are the keys of all the names."""
    short = short_names(among)
    is_bare = {key: key in OPTIONS or key.endswith("path") for key, _ in name}
    return " ".join(
        text if is_bare[key] and text != NULL else f"{short[key]}={text}" for key, text in name
    )
