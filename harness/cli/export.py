"""Print a cell's best polynomial as Chebyshev or monomial coefficients, with its largest error.

In a folder of several cells, choose one by its keys, or by its column `cell`:

  carleman export OUT measure=laplace function=gelu --degree 8 --basis monomial --interval -5 5
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from harness.cli._options import add_config_dir, add_words
from harness.sweep.errors import InputError, nearest

Row = dict[str, str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="a results folder")
    add_words(parser, "keys", "KEY=VALUE", "what the cell's row holds")
    parser.add_argument("--cell", help="the cell's identity, as in results.csv")
    parser.add_argument(
        "--degree", help="a number, or `needed` for degree_needed; default: the cell's highest"
    )
    parser.add_argument("--basis", choices=("chebyshev", "monomial"), default="chebyshev")
    parser.add_argument(
        "--interval",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="default: the support, or where all but 1e-6 of the mass lies",
    )
    parser.add_argument("--output", "-o", type=Path, help="write the JSON here, and not to stdout")
    add_config_dir(parser)
    # argparse takes -1e-3 for a flag, though it lets -0.001 pass.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def run(arguments: argparse.Namespace) -> int:
    from harness.approximation import Polynomial, load_polynomial
    from harness.polynomials.export import EXPORT_FORMAT, EXPORT_VERSION
    from harness.sweep.folder.table import read_rows

    wanted = dict(_pair(word) for word in arguments.keys)
    wanted |= {"cell": arguments.cell} if arguments.cell else {}
    degree = wanted.pop("degree", arguments.degree)
    rows = [row for row in read_rows(arguments.out) if row["task"] == "residual"]
    row = _at_degree(_one_cell(rows, wanted, arguments.out), degree)
    folder = arguments.out if arguments.out.is_dir() else arguments.out.parent
    if not (file := folder / row["polynomial"]).is_file():
        raise InputError(f"the cell's polynomial, {file}, is missing")
    polynomial = load_polynomial(file, int(row["degree"]))
    if not isinstance(polynomial, Polynomial):
        raise InputError(
            "this polynomial has several variables, and export is for one; "
            f"evaluate it with harness.load_polynomial({str(file)!r})"
        )
    target = polynomial.target or _target(row, arguments.config_dir)
    exported = polynomial.export(arguments.basis, arguments.interval, target)
    report = {
        "format": EXPORT_FORMAT,
        "version": EXPORT_VERSION,
        **{name: row[name] for name in ("cell", "measure", "function", "status", "residual")},
        "degree": int(row["degree"]),
        "direction": polynomial.direction,
        "standardized": json.loads(file.read_bytes()).get("standardized"),
        **vars(exported),
        "coefficients": exported.coefficients.tolist(),
    }
    text = json.dumps(report, indent=2)
    if arguments.output is None:
        print(text)
    else:
        try:
            arguments.output.write_text(text + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {arguments.output}: {error.strerror}") from None
    if exported.conversion_error > max(0.1 * float(row["residual"] or 0), 1e-12):
        print(
            f"carleman: rounding in the {exported.basis} basis moves this polynomial by up to "
            f"{exported.conversion_error:.1e}, which matters beside its residual",
            file=sys.stderr,
        )
    return 0


def _pair(word: str) -> tuple[str, str]:
    key, equals, value = word.partition("=")
    if not equals:
        raise InputError(f"'{word}' is not KEY=VALUE")
    return key, value


def _same(text: str, wanted: str) -> bool:
    try:
        return float(text) == float(wanted)
    except ValueError:
        return text == wanted


def _one_cell(rows: list[Row], wanted: dict[str, str], out: Path) -> list[Row]:
    if not rows:
        raise InputError(f"{out} has no cell of task=residual")
    for key, value in wanted.items():
        if key not in rows[0]:
            raise InputError(f"results.csv has no column '{key}'. {nearest(key, rows[0])}")
        present = {row[key] for row in rows}
        if not (rows := [row for row in rows if _same(row[key], value)]):
            raise InputError(f"no cell has {key}={value}. {nearest(value, sorted(present))}")
    cells = list({row["cell"]: row for row in rows}.values())
    if len(cells) > 1:
        keys = [k for k in rows[0] if k in ("measure", "function", "precision", "seed") or "." in k]
        differing = [key for key in keys if len({row[key] for row in cells}) > 1] or ["cell"]
        choices = [" ".join(f"{k}={row[k]}" for k in differing if row[k]) for row in cells[:12]]
        raise InputError(f"{len(cells)} cells match; add one of:\n  " + "\n  ".join(choices))
    return rows


def _at_degree(rows: list[Row], degree: str | None) -> Row:
    if rows[0]["status"] == "failed":
        raise InputError(f"that cell failed: {rows[0]['message']}")
    if degree == "needed" and not (degree := rows[0]["degree_needed"]):
        raise InputError(f"the cell does not reach epsilon={rows[0]['epsilon']}; give a degree")
    stored = [row for row in rows if row["polynomial"]]
    chosen = (stored or rows)[-1:] if degree is None else [r for r in rows if r["degree"] == degree]
    if not chosen:
        raise InputError(f"the cell has degrees 0 to {rows[-1]['degree']}, not '{degree}'")
    if not (row := chosen[0])["polynomial"]:
        reason = row["message"] or f"its method ({row['method']}) stores none of this size"
        raise InputError(f"there is no polynomial of degree {row['degree']}: {reason}")
    return row


def _target(row: Row, config_dirs: list[str]) -> Any:
    """What the polynomial approximates, where its file does not say: labels, or a plug-in."""
    from harness.measures import Data
    from harness.sweep.config.catalog import Catalog

    try:
        if row["function"] != "column":
            option = Catalog(config_dirs).option("function", row["function"])
            texts = {name: row.get(f"function.{name}") for name in option.annotations}
            return option.factory(
                **{k: json.loads(v) if v[0] in "[{" else v for k, v in texts.items() if v}
            )
        data = Data(
            path=Path(row["measure.path"]),
            columns=json.loads(row["measure.columns"] or "null"),
            standardize=row["measure.standardize"] == "true",
            loc=float(row["measure.loc"]),
            scale=float(row["measure.scale"]),
        )
        return data.loaded(row["function.name"]).rows()[:, 0], data.labels(row["function.name"])
    except ValueError as error:
        cause = str(error).rstrip(".")
        print(
            f"carleman: max_error is unknown: {cause}. A plug-in needs --config-dir.",
            file=sys.stderr,
        )
        return None
