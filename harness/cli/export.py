"""Print a cell's polynomial as Chebyshev or monomial coefficients, with its largest error.

In a folder of several cells, choose one by its keys, or by its column `cell`:

  carleman export OUT measure=laplace function=gelu --degree 8 --basis monomial --interval -5 5
  carleman export OUT --all --degree needed --output polynomials
"""

import argparse
import functools
import json
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.cli._options import add_config_dir, add_words
from harness.sweep.errors import InputError, nearest

if TYPE_CHECKING:
    from harness.polynomials import Polynomial
    from harness.results.stored import StoredCell, StoredSweep

Row = dict[str, str]
Warn = Callable[[str], None]

_CHOSEN_DEGREES = {"needed": "degree_needed", "holdout": "holdout_degree"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="a results folder")
    add_words(parser, "keys", "KEY=VALUE", "what the cell's row holds")
    parser.add_argument("--cell", help="the cell's identity, as in results.csv")
    parser.add_argument("--all", action="store_true", help="every cell that the keys leave")
    parser.add_argument("--degree", help="a number, `needed` or `holdout`; default: the highest")
    parser.add_argument(
        "--basis",
        choices=("chebyshev", "monomial", "scaled"),
        help="`scaled`: monomials in the variable that maps the interval to [-1, 1]; "
        "default: chebyshev, and monomial in several variables",
    )
    parser.add_argument(
        "--convention",
        choices=("numpy", "openfhe"),
        default="numpy",
        help="OpenFHE halves the first Chebyshev coefficient",
    )
    parser.add_argument(
        "--interval",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="default: the guard, the support, or where all but 1e-6 of the mass lies",
    )
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        help="a file in place of stdout; with --all also a folder, for a file per cell",
    )
    add_config_dir(parser)
    # argparse takes -1e-3 for a flag, though it lets -0.001 pass.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def run(arguments: argparse.Namespace) -> int:
    from harness.results.output import write_output
    from harness.results.stored import open_sweep

    wanted = dict(_pair(word) for word in arguments.keys)
    wanted |= {"cell": arguments.cell} if arguments.cell else {}
    arguments.degree = wanted.pop("degree", arguments.degree)
    sweep = open_sweep(arguments.out)
    if sweep.folder is None:
        raise InputError("export reads a results folder, and not an MLflow run")
    found = _matching_rows(sweep, wanted)
    if arguments.all:
        return _export_all(sweep, found, arguments)
    if len(found) > 1:
        raise InputError(_choices(sweep, [sweep.cells[cell] for cell in found]))
    ((cell, rows),) = found.items()
    text = _as_json(_exported(sweep, sweep.cells[cell], rows, arguments, _warn))
    if arguments.output is None:
        print(text)
    else:
        write_output(arguments.output, text)
    return 0


def _export_all(
    sweep: "StoredSweep", found: dict[str, list[Row]], arguments: argparse.Namespace
) -> int:
    """A cell that has no such polynomial is named, and does not stop the others."""
    from harness.results.output import file_name, write_output

    exports, output = {}, arguments.output
    for cell in map(sweep.cells.__getitem__, found):
        warn = functools.partial(_warn, of=f"{cell.name}: ")
        try:
            export = _exported(sweep, cell, found[cell.id], arguments, warn)
            exports[cell.id] = export | {"keys": sweep.all_keys(cell)}
        except ValueError as error:
            warn(f"not exported: {error}")
    if not exports:
        return 1
    if output is None:
        print(_as_json([*exports.values()]))
    elif output.suffix.lower() == ".json":
        write_output(output, _as_json([*exports.values()]))
    else:
        names = _telling_words(sweep)
        for cell_id, export in exports.items():
            print(write_output(output / f"{file_name(names[cell_id])}.json", _as_json(export)))
    return 0 if len(exports) == len(found) else 1


def _telling_words(sweep: "StoredSweep") -> dict[str, list[str]]:
    """For each cell, words that no other in the folder has, even on a disk that ignores case."""
    from harness.figures.legends import telling_keys
    from harness.results.naming import keys_of, shortened, words_of

    cells = [*sweep.cells.values()]
    keyed = shortened([keys_of(sweep, cell) for cell in cells])
    telling = telling_keys(keyed)
    names = [
        words_of([pair for pair in keys.items() if pair[0] in telling], telling) for keys in keyed
    ]
    counts = Counter(name.lower() for name in names)
    return {
        cell.id: name.split() if name and counts[name.lower()] == 1 else [*name.split(), cell.id]
        for cell, name in zip(cells, names, strict=True)
    }


def _warn(note: str, of: str = "") -> None:
    print(f"carleman: {of}{note}", file=sys.stderr)


def _as_json(exported: Any) -> str:
    return json.dumps(
        exported, indent=2, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
    )


def _exported(
    sweep: "StoredSweep",
    cell: "StoredCell",
    rows: list[Row],
    arguments: argparse.Namespace,
    warn: Warn,
) -> dict[str, Any]:
    from harness.polynomials.export import EXPORT_FORMAT, EXPORT_VERSION

    row = _at_degree(rows, arguments.degree)
    reports = {
        column.removesuffix("_polynomial"): _report(
            Path(sweep.folder or "", row[column]), cell, row, arguments, warn
        )
        for column in _polynomial_columns(row)
    }
    return reports.get("polynomial") or {
        "format": EXPORT_FORMAT,
        "version": EXPORT_VERSION,
        **reports,
    }


def _report(
    file: Path, cell: "StoredCell", row: Row, arguments: argparse.Namespace, warn: Warn
) -> dict[str, Any]:
    from harness.polynomials import load_polynomial
    from harness.polynomials.export import (
        EXPORT_FORMAT,
        EXPORT_VERSION,
        RELATIVE_VERSION,
        ExportWarning,
    )

    if not file.is_file():
        raise InputError(f"the cell's polynomial, {file}, is missing")
    polynomial = load_polynomial(file)
    if polynomial.is_nested and cell.step == "degree":
        polynomial = polynomial.truncated(int(row["degree"]))
    polynomial = replace(polynomial, is_relative=row.get("relative") == "true")
    if "residual" in row:
        polynomial = replace(polynomial, residual=float(row["residual"]))
    if polynomial.is_on_line and polynomial.target is None:
        polynomial = replace(
            polynomial, target=_target(cell, polynomial, arguments.config_dir, warn)
        )
    basis: Any = arguments.basis or ("chebyshev" if polynomial.is_on_line else "monomial")
    with warnings.catch_warnings(action="ignore", category=ExportWarning):
        exported = polynomial.export(basis, arguments.interval, None, arguments.convention)
    for note in exported.warnings:
        warn(note)
    fields = {key: value for key, value in vars(exported).items() if key != "is_faithful"}
    report = {
        "format": EXPORT_FORMAT,
        "version": RELATIVE_VERSION if exported.relative else EXPORT_VERSION,
        **{name: row.get(name, "") for name in ("cell", "measure", "function")},
        "residual": row.get("residual", str(polynomial.residual or "")),
        "status": row["status"] if exported.is_faithful else "unresolved",
        "norm": row.get("norm", "l2") if cell.task == "residual" else None,
        "degree": int(row.get("degree", polynomial.degree)),
        "direction": polynomial.direction if polynomial.is_on_line else None,
        "names": polynomial.names,
        "standardized": polynomial.origin.standardized,
        **fields,
        "multiplicative_depth": exported.multiplicative_depth,
    }
    if polynomial.origin.is_product and polynomial.origin.dimension != 1:
        try:
            report["sobol"] = vars(polynomial.sobol)
            if polynomial.sobol.message:
                warn(polynomial.sobol.message)
        except ValueError as error:
            warn(f"no Sobol indices: {error}")
    return report


def _pair(word: str) -> tuple[str, str]:
    key, equals, value = word.partition("=")
    if not equals:
        raise InputError(f"'{word}' is not KEY=VALUE")
    return key, value


def _polynomial_columns(row: Row) -> list[str]:
    return [column for column in row if column.endswith("polynomial")]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _matches(key: str, text: str, wanted: str) -> bool:
    import yaml

    from harness.results.selection import matches

    if key.endswith("path") and text:
        return matches(key, text, wanted)
    if text.startswith("["):
        return bool(text == wanted or json.loads(text) == yaml.safe_load(wanted))
    try:
        return float(text) == float(wanted)
    except ValueError:
        return text == wanted


def _matching_rows(sweep: "StoredSweep", wanted: dict[str, str]) -> dict[str, list[Row]]:
    """By cell, the rows that hold what is wanted."""
    cells = sweep.cells.values()
    tasks = {cell.task for cell in cells if any(map(_polynomial_columns, cell.rows))} | {"residual"}
    rows = [row for cell in cells if cell.task in tasks for row in cell.rows]
    if not rows:
        raise InputError(f"{sweep.source} has no cell of a task that stores a polynomial")
    for key, value in wanted.items():
        # A row leaves out an added key while it has its default.
        defaults = {cell.id: _as_text(sweep.all_keys(cell).get(key, "")) for cell in cells}
        texts = [row.get(key, defaults[row["cell"]]) for row in rows]
        if not any(texts) and key not in sweep.columns:
            raise InputError(f"results.csv has no column '{key}'. {nearest(key, sweep.columns)}")
        rows = [r for r, t in zip(rows, texts, strict=True) if _matches(key, t, value)]
        if not rows:
            raise InputError(f"no cell has {key}={value}. {nearest(value, sorted(set(texts)))}")
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row["cell"], []).append(row)
    return found


def _choices(sweep: "StoredSweep", cells: list["StoredCell"]) -> str:
    from harness.figures.legends import telling_keys

    keys = dict.fromkeys(["task", *(key for cell in cells for key in cell.keys)])
    telling = telling_keys({"task": cell.task} | sweep.all_keys(cell) for cell in cells)
    differing = [key for key in keys if key in telling]
    choices = []
    for cell in cells[:12]:
        known = {"task": cell.task} | sweep.all_keys(cell) | cell.rows[0]
        words = (f"{key}={_as_text(known[key])}" for key in differing if key in known)
        choices.append(f"{' '.join(words)}  (--cell {cell.id})")
    return f"{len(cells)} cells match; add --all, or one of:\n  " + "\n  ".join(choices)


def _at_degree(rows: list[Row], degree: str | None) -> Row:
    if rows[0]["status"] == "failed":
        raise InputError(f"that cell failed: {rows[0].get('message')}")
    column = _CHOSEN_DEGREES.get(degree or "")
    degree = rows[0].get(column) if column else degree
    if column and not degree:
        needs = f"reach epsilon={rows[0].get('epsilon')}" if "needed" in column else "have labels"
        raise InputError(f"the cell has no {column}: it does not {needs}; give a degree")
    if degree not in {row.get("degree") for row in rows} and column == "degree_needed":
        # Outside L² a cell has rows for the listed degrees alone, and this one in a file.
        needed = {"degree": str(degree), "polynomial": rows[0].get("polynomial_needed", "")}
        rows = [
            {key: text for key, text in (rows[0] | needed).items() if text and key != "residual"}
        ]
    stored = [row for row in rows if _polynomial_columns(row)]
    chosen = (stored or rows) if degree is None else [r for r in rows if r.get("degree") == degree]
    if not chosen:
        degrees = [row.get("degree", "none") for row in rows]
        is_range = degrees == list(map(str, range(len(rows))))
        listed = f"0 to {degrees[-1]}" if is_range else ", ".join(dict.fromkeys(degrees))
        raise InputError(f"the cell has degrees {listed}, not '{degree}'")
    row = chosen[-1]
    if not _polynomial_columns(row):
        reason = row.get("message") or f"its method ({row.get('method')}) stores none of this size"
        raise InputError(f"there is no polynomial of degree {row.get('degree')}: {reason}")
    return row


def _target(
    cell: "StoredCell", polynomial: "Polynomial", config_dirs: list[str], warn: Warn
) -> Any:
    """What the polynomial approximates, where its file does not say: labels, or a plug-in."""
    from harness.functions import Column
    from harness.measures import Source
    from harness.polynomials.targets import profile_along
    from harness.sweep.config.catalog import Catalog

    def build(group: str) -> Any:
        option = Catalog(config_dirs).option(group, cell.keys[group])
        keys = {name: f"{group}.{name}" for name in option.annotations}
        return option.factory(**{n: cell.keys[key] for n, key in keys.items() if key in cell.keys})

    try:
        function = build("function")
        if not isinstance(function, Column):
            named = function.with_names(polynomial.names)
            return profile_along(named, polynomial.direction, cell.keys.get("seed", 0))
        source = Source(build("measure"), function.name)
        rows = source.measure.point_masses()
        return rows and (rows.points[:, 0], source.labels())
    except ValueError as error:
        cause = str(error).rstrip(".")
        hint = (
            ""
            if config_dirs or not isinstance(error, InputError)
            else " A plug-in needs --config-dir."
        )
        warn(f"max_error is unknown: {cause}.{hint}")
        return None
