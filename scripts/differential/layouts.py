"""Draws a table amid the things that mislead a reader, and follows each refusal's advice.

A reading is right if it gives the table, at once or with keys that one refusal offered.
"""

import random
import re
import shlex
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from harness.measures import Data

NAMES = ("load", "temp", "p.value", "Größe", "depth_m", "u", "wind", "CO2")
PROSE = (
    *("Kiln log", "Checked daily by the night shift", "Exported 2024-03-01 12:00", "-----"),
    *("Done in 3 s after 4 steps", "Source: the lab", "All readings, unless late", "END"),
)
STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "Total": sum,
    "Mean": statistics.fmean,
    "Std Dev": statistics.stdev,
    "max": max,
    "Median": statistics.median,
}
_OVERRIDES = re.compile(r"set ((?:(?:'measure\.[^']*'|measure\.\w+=[^\s;]*[^\s;.]) ?)+)")


@dataclass
class Drawn:
    """A table as columns of text, and the numbers that x and y should have."""

    rng: random.Random
    delimiter: str
    cells: dict[str, list[str]]
    clean: dict[str, list[float]]
    above: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)
    header: str | None = None
    body: list[str] | None = None
    label: str = "y"

    def line(self, cells: Any) -> str:
        quoted = (f'"{cell}"' if self.delimiter in cell else cell for cell in cells)
        return self.delimiter.join(quoted)

    def rows(self) -> list[str]:
        return list(map(self.line, zip(*self.cells.values(), strict=True)))

    def add(self, name: str, cells: list[Any], is_first: bool = True) -> None:
        column = {name: list(map(str, cells))}
        self.cells = column | self.cells if is_first else self.cells | column

    def text(self) -> str:
        header = self.line(self.cells) if self.header is None else self.header
        lines = [*self.above, *filter(None, [header]), *(self.body or self.rows()), *self.below]
        return "\n".join(lines) + "\n"


def numbers(rng: random.Random, count: int) -> list[str]:
    spelling, size = rng.choice([".0f", ".1f", ".2f", ".5f", ".4e"]), rng.choice([30, 60, 80])
    low = rng.choice([5, -size])
    return [format(rng.uniform(low, size), spelling) for _ in range(count)]


def an_id(table: Drawn, count: int) -> None:
    name = table.rng.choice(["id", "ID", "index", "sample_id", "PassengerId", "Unnamed: 0"])
    table.add(name, table.rng.choice([range(count), table.rng.sample(range(10**4), count)]))


def a_counter(table: Drawn, count: int) -> None:
    start = table.rng.choice([0, 1])
    table.add("trial", list(range(start, start + count)), table.rng.random() < 0.5)


def a_sentinel(table: Drawn, count: int) -> None:
    name, row = table.rng.choice(list(table.clean)), table.rng.randrange(count)
    table.cells[name][row] = table.rng.choice(["-999", "-9999", "-999.9", "9999", "1e30"])
    table.clean = {key: own[:row] + own[row + 1 :] for key, own in table.clean.items()}


def categories_named_like_statistics(table: Drawn, count: int) -> None:
    table.add("pooling", [*table.rng.choices(["first", "last"], k=count - 2), "max", "mean"])


def a_text_column(table: Drawn, count: int) -> None:
    table.add("site", table.rng.choices(["north", "south"], k=count), table.rng.random() < 0.5)


def printed(table: Drawn, count: int) -> None:
    """By pandas, and by R, whose rows count from 1; perhaps after sorting or filtering."""
    index = table.rng.choice(
        [range(count), range(1, count + 1), table.rng.sample(range(999), count)]
    )
    table.header, *table.body = pd.DataFrame(table.cells, index=index).to_string().splitlines()
    table.delimiter = " "


def written_by_r(table: Drawn, count: int) -> None:
    quote = table.rng.choice(['"', ""])
    table.header = table.delimiter.join(f"{quote}{name}{quote}" for name in table.cells)
    table.body = [f"{quote}{k}{quote}{table.delimiter}{r}" for k, r in enumerate(table.rows(), 1)]


def a_commented_header(table: Drawn, count: int) -> None:
    table.header = table.rng.choice(["# ", "#", "% "]) + table.line(table.cells)


def no_header(table: Drawn, count: int) -> None:
    """Under comments in prose, the label goes by its position."""
    mark = table.rng.choice("#%")
    table.header = "\n".join(f"{mark} {line}" for line in table.rng.sample(PROSE, 2))
    table.label = f"x{list(table.cells).index('y') + 1}"


def years_for_names(table: Drawn, count: int) -> None:
    years = iter(range(2000, 2100, 5))
    names = [str(next(years)) if name in table.clean else name for name in table.cells]
    table.header, table.label = table.line(names), f"x{list(table.cells).index('y') + 1}"


def units(table: Drawn, count: int) -> None:
    row = [table.rng.choice(["-", "kg", "(m)", "1/s", "%"]) for _ in table.cells]
    row[list(table.cells).index("y")] = "mm"
    table.header = f"{table.line(table.cells)}\n{table.line(row)}"


def summaries(table: Drawn, count: int) -> None:
    table.add("run", [f"r{k}" for k in range(count)])
    digits = table.rng.choice([2, 4])
    for label in table.rng.sample(sorted(STATISTICS), table.rng.randint(1, 3)):
        values = (
            f"{STATISTICS[label](list(map(float, cells))):.{digits}f}"
            if name in table.clean
            else "-"
            for name, cells in list(table.cells.items())[1:]
        )
        table.below.append(table.line([label, *values]))


def prose(table: Drawn, count: int) -> None:
    table.above = table.rng.choices([*PROSE, ""], k=table.rng.randint(0, 4)) + table.above
    table.below += table.rng.choices([*PROSE, "", "Speed 1.3"], k=table.rng.randint(0, 3))


def a_second_table(table: Drawn, count: int) -> None:
    rng = table.rng
    width = rng.choice([len(table.cells), len(table.cells), 2, 5])
    names = rng.choice([[*table.cells, *NAMES][:width], NAMES[:width]])
    title = rng.choice([[], [""], ["", "Yearly sums"], ["", ""]])
    header = rng.choice(["", "# "] if "" in title else [""]) + table.line(names)
    rows = [table.line(numbers(rng, width)) for _ in range(rng.choice([1, 3, 2 * count]))]
    if rng.random() < 0.5:
        table.below += [*title, header, *rows]
    else:
        table.above = [header, *rows, "", "Second site", *table.above]


COLUMNS = (an_id, a_counter, a_sentinel, a_text_column, categories_named_like_statistics)
FORMS = (printed, written_by_r, a_commented_header, no_header, years_for_names, units, summaries)
AROUND = (prose, a_second_table)


def draw(rng: random.Random) -> tuple[Drawn, list[str]]:
    count = rng.choice([6, 9, 25, 300])
    names = [*rng.sample(NAMES, rng.randint(1, 3)), "y"]
    cells = {name: numbers(rng, count) for name in rng.sample(names, len(names))}
    clean = {name: list(map(float, own)) for name, own in cells.items()}
    table = Drawn(rng, rng.choice(",,;\t "), cells, clean)
    form = rng.choice([*FORMS, None, None])
    steps = [step for step in COLUMNS if rng.random() < 0.2]
    if form in (no_header, printed, written_by_r, a_commented_header):
        steps = [step for step in steps if step is not an_id]
    if form in (years_for_names, summaries):
        steps = [step for step in steps if step is a_text_column]
    steps += [*filter(None, [form]), *(step for step in AROUND if rng.random() < 0.3)]
    for step in steps:
        step(table, count)
    return table, [step.__name__.replace("_", " ") for step in steps]


def offered(message: str) -> Iterator[dict[str, Any]]:
    """Each way to take one piece of advice, or none, from each part of a message."""
    parts = [
        [{}, *(_as_keys(found) for found in _OVERRIDES.findall(part))]
        for part in message.split(". Also, ")
    ]
    parts.append([{}, {"pool_blocks": True}] if "measure.pool_blocks" in message else [{}])
    for chosen in product(*parts):
        yield {key: value for keys in chosen for key, value in keys.items()}


def _as_keys(overrides: str) -> dict[str, Any]:
    pairs = (word.removeprefix("measure.").split("=", 1) for word in shlex.split(overrides))
    return {key: yaml.safe_load(text) for key, text in pairs}


def judged(read: Callable[[dict[str, Any]], Any], expected: Any, way: str) -> tuple[str, str]:
    """Whether a file's reading is right, unresolved or wrong, and a description of it."""
    try:
        return "right" if read({}) == expected else "wrong", way
    except ValueError as refusal:
        message = str(refusal)
    for keys in offered(message):
        with suppress(ValueError):
            if read(keys) == expected:
                return "right", f"{way}: with {keys}"
    return "unresolved", f"{way}: {message}"


def check(seed: int) -> tuple[str, str]:
    table, steps = draw(random.Random(seed))
    expected = [own for name, own in table.clean.items() if name != "y"] + [table.clean["y"]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.txt")
        path.write_text(table.text(), encoding="utf-8")

        def read(keys: dict[str, Any]) -> list[list[float]]:
            data = Data(path, **keys)
            return [*data.loaded(table.label).rows().T.tolist(), data.labels(table.label).tolist()]

        return judged(read, expected, f"delimiter {table.delimiter!r}, {', '.join(steps)}")
