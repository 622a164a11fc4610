"""Draws a table and a way of saving it, and checks what `Data` reads against the clean table.

A refusal counts as unresolved only if no advice that it gives leads to the clean table.
"""

import gzip
import random
import tempfile
from pathlib import Path
from typing import Any

from differential.layouts import judged

from harness.measures import Data

NAMES = ("x", "y", "load", "T_°C", "Größe", "débit", "año", "µ", "x2", "Preis_€", "p.value")
TITLES = ("Load cell, run A", "Exported 2024-03-01 12:00", "Operator: A. Müller", 'A 5" pipe', "")
PROSE = (*TITLES, "y = B0 + B1*x + e", "36 Observations; 2 runs, both by day", "-----")
SIDES: dict[str, Any] = {
    "date": lambda rng: f"{rng.randint(1, 28):02}.{rng.randint(1, 12):02}.2024",
    "stamp": lambda rng: f"2024-03-{rng.randint(10, 28)} 12:{rng.randint(10, 59)}",
    "share": lambda rng: f"{rng.randint(0, 100)}%",
    "note": lambda rng: rng.choice(["ok", "", "ok, checked", "a;b", 'a 5" gap', "two\nlines"]),
    "colour": lambda rng: f"#{rng.randrange(16**6):06x}",
    "other": lambda rng: rng.choice(["1,5", "1.5", "1,250", "NA", "7", "#DIV/0!", "3 kg"]),
}


def draw_column(rng: random.Random, count: int) -> list[str]:
    """Numbers as Python spells them, with commas between any thousands."""
    size = 10 ** rng.randint(0, 6)
    spelling = rng.choice(["", ".0f", ".1f", ".2f", ".3f", ".6e", ".4g", ",.0f", ",.2f"])
    low = rng.choice([0, -1])
    cells = [format(size * rng.uniform(low, 1), spelling) for _ in range(count)]
    # Thousands such as 2.250 in every row cannot be told from three decimals.
    return [*cells[:-1], "980"] if spelling == ",.0f" else cells


def as_text(rng: random.Random, rows: list[list[str]], delimiter: str, way: list[str]) -> str:
    def chance(name: str, share: float) -> bool:
        way.extend([name] * (drawn := rng.random() < share))
        return drawn

    quotes_all, joint = chance("quoted", 0.15), delimiter + " " * chance("padded", 0.2)
    end = delimiter * chance("trailing delimiter", 0.1)

    def line(row: list[str]) -> str:
        special = f'{delimiter}"\n'
        return end.join(
            [
                joint.join(
                    '"' + cell.replace('"', '""') + '"'
                    if quotes_all or set(cell) & set(special) or (not cell and delimiter == " ")
                    else cell
                    for cell in row
                ),
                "",
            ]
        )

    lines = list(map(line, rows))
    if chance("header in a comment", 0.15) and not quotes_all:
        lines[:1] = ["# written by a script", f"# {lines[0]}"]
    elif chance("prose", 0.3):
        lines[:0] = rng.choices(PROSE, k=rng.randint(1, 6))
    if chance("comment", 0.15):
        lines.insert(-1, '# recalibrated, see "log')
    if chance("empty rows", 0.2):
        lines.insert(-1, rng.choice(["", "  ", delimiter * (len(rows[0]) - 1)]))
    if chance("footer", 0.1) and len(rows[0]) > 1:
        lines.append("Source")
    return rng.choice(["\n", "\r\n"]).join([*lines, *[""] * rng.randint(0, 2)])


def save(rng: random.Random, folder: Path) -> tuple[Path, dict[str, Any], str]:
    """The file, its clean columns, and how it was saved."""
    count, names = rng.choice([3, 5, 8, 20, 60]), rng.sample(NAMES, rng.randint(1, 4))
    columns = {name: draw_column(rng, count) for name in names}
    clean = {name: [float(c.replace(",", "")) for c in own] for name, own in columns.items()}
    delimiter, decimal = rng.choice([",.", ",.", ";,", ";.", "\t.", "\t,", "|.", " .", " ,"])
    marks = str.maketrans(".,", ".," if decimal == "." else ",.")
    columns = {name: [cell.translate(marks) for cell in own] for name, own in columns.items()}
    sides = rng.sample(sorted(SIDES), rng.choice([0, 0, 1, 2]))
    columns |= {name: [SIDES[name](rng) for _ in range(count)] for name in sides}
    order = rng.sample(list(columns), len(columns))
    rows = [order, *map(list, zip(*(columns[name] for name in order), strict=True))]
    way, path = [f"delimiter {delimiter!r}", f"decimal {decimal!r}", *sides], folder / "table.csv"
    if order[0] in sides and rng.random() < 0.3:
        sums = {name: f"{sum(own):.9e}".translate(marks) for name, own in clean.items()}
        rows.append(["Total", *(sums.get(name, "") for name in order[1:])])
        way.append("total")
    if rng.random() < 0.05:
        import openpyxl

        book, path, way = openpyxl.Workbook(), folder / "table.xlsx", ["xlsx", *sides]
        # A workbook holds 16 digits.
        clean = {name: [float(f"{x:.15g}") for x in own] for name, own in clean.items()}
        for row in [order, *zip(*((columns | clean)[name] for name in order), strict=True)]:
            book.active.append(row)
        book.save(path)
    else:
        way.append(encoding := rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        content = as_text(rng, rows, delimiter, way).encode(encoding)
        if rng.random() < 0.1:
            path, content = folder / "table.csv.gz", gzip.compress(content)
        path.write_bytes(content)
    return path, clean, ", ".join(way)


def check(seed: int) -> tuple[str, str]:
    """Whether one file's reading is right, unresolved or wrong, and a description of it."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        path, clean, way = save(rng, Path(folder))
        names = rng.sample(list(clean), rng.randint(1, len(clean)))
        # Where every side column is plainly text, the numeric ones must be found unnamed too.
        is_named = "other" in way or rng.random() < 0.5
        expected = {name: clean[name] for name in names} if is_named else clean

        def read(keys: dict[str, Any]) -> dict[str, list[float]]:
            data = Data(path, **{"columns": names if is_named else None} | keys)
            return dict(zip(data.column_names(), data.rows().T.tolist(), strict=True))

        return judged(read, expected, way)
