"""The results folder, the closing table and the plots."""

import csv
import json
import math
import os
import pty
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import load_results
from harness.reports.charts import chart
from harness.sweep.declaration import Declaration
from harness.sweep.folder.files import Folder
from harness.sweep.folder.table import write_table
from harness.sweep.labels import short
from harness.sweep.protocol import Plot

RELEASED = Folder(Path(__file__).parent / "format-1")


def test_a_sweep_leaves_rows_files_plots_and_provenance(desk):
    output = desk.sweep("suite=mixed")
    rows = desk.rows()
    assert list(rows[0])[:9] == [
        *("cell", "task", "measure", "function", "degree"),
        *("status", "message", "seconds", "run_id"),
    ]
    assert [float(row["power"]) for row in rows[5:10]] == [1, 5, 25, 125, 625]
    assert [row["shape.sides"] for row in rows[4:6]] == ["", "5"]
    assert [row["counts"] for row in rows[10:]] == ["10", "20"]
    assert rows[4]["tiny"] == "1e-400"
    assert (desk.out / rows[5]["file"]).read_text() == "5.0"
    assert {file.stem for file in desk.out.glob("plots/*.png")} == {"2-rows-of-1e-999", "tiny"}
    (invocation,) = json.loads((desk.out / "sweep.json").read_text())["invocations"]
    assert invocation["command"].endswith("suite=mixed")
    assert invocation["host"] == os.uname().nodename
    assert {"python", "numpy", "ray"} <= invocation["versions"].keys()
    assert yaml.safe_load((desk.out / "config.yaml").read_text())["cells"][1]["shape.sides"] == 5
    assert output.count("Sizes are in metres.") == 1
    assert "3/3 done, 0 failed" in output
    assert "polygon(sides=5) 4 625 1e-400 ok" in " ".join(output.split())
    assert "\x1b" not in output


def test_a_check_that_does_not_hold_exits_1_even_from_stored_cells(desk):
    for _ in range(2):
        output = desk.sweep("task=powers", "shape=disc,polygon", "limit=5", code=1)
        assert "1 cell broke a check" in output
        assert "the power 9.0 is above its limit" in output


def test_a_terminal_gets_a_bar(desk):
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("carleman"), "sweep", "-cd", desk.plugins]
    command += ["task=trouble", "cluster=inline", "tracking.enabled=false"]
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    subprocess.run(command, cwd=desk.path, stderr=theirs, env=environment, check=True)
    assert "━" in os.read(ours, 4096).decode(errors="ignore")
    assert len(list(desk.path.glob("results/*/results.csv"))) == 1


def test_a_folder_of_format_1_opens_whole(tmp_path):
    records = list(RELEASED.records())
    assert [record.name for record in records] == ["powers polygon degree=7", "trouble act=raise"]
    assert records[0].columns["power"] == [3.0**k for k in range(8)]
    assert records[1].message == "ArithmeticError: no luck with seed 0"
    assert [*load_results(RELEASED.path)["status"]][5:] == [*("ok", "unresolved", "ok", "failed")]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(text=st.text("=+-@'\" \t\r\n,;é1e.(", max_size=8))
def test_text_stays_text_in_a_spreadsheet_and_reads_back(tmp_path_factory, text):
    folder = Folder(tmp_path_factory.getbasetemp() / "text")
    record = replace(next(RELEASED.records()), keys={"formula": text})
    write_table(folder, [record], ["formula"])
    with (folder.path / "results.csv").open(encoding="utf-8", newline="") as file:
        field = next(csv.DictReader(file))["formula"]
    assert field.removeprefix("'") == text
    if field.lstrip().startswith(("=", "+", "-", "@")):
        float(field)


def test_plots_keep_values_below_the_floats_and_mark_unresolved_ones():
    record = next(RELEASED.records())
    figure = chart(
        Plot("tiny", y="tiny", log_y=True), Declaration(step="degree"), [record], {}
    ).figure()
    solid, hollow = figure.axes[0].lines
    assert [y for y in solid.get_ydata() if not math.isnan(y)] == [
        -100 * k for k in range(8) if k != 6
    ]
    assert [y for y in hollow.get_ydata() if not math.isnan(y)] == [-600]
    assert "unresolved" in figure.legends[0].get_texts()[-1].get_text()
    assert short("7.5412345678e-1111") == "7.54123e-1111"
