"""The HTML report, and results as a pandas table."""

import base64
import json
import re
import shutil
from decimal import Decimal
from math import e, factorial

import pandas
import pytest

from harness import load_results


@pytest.mark.xdist_group("pages")
def test_the_page_is_whole_and_names_no_other_file(reported):
    folder = reported
    page = (folder / "report.html").read_text("utf-8")
    addresses = re.findall(r'<[^>]* (?:src|href)="([^"]*)"', page.partition("<script>")[0])
    assert all(address.startswith(("data:", "#")) for address in addresses)
    figures = dict(re.findall(r'download="(\w+)\.pdf" href="[^,]*,([^"]*)"', page))
    assert {"residual", "degree_needed", "certificate_samples", "learning"} <= figures.keys()
    for name, content in figures.items():
        assert base64.b64decode(content) == (folder / f"plots/{name}.pdf").read_bytes()
    assert "carleman sweep suite=base.yaml" in page
    assert "incomplete" not in page
    assert "<img src=x" not in page


def test_a_report_of_some_cells_leaves_the_full_one_alone(edited, run, tmp_path):
    folder = edited()
    (folder / "report.html").write_text("the full one")
    assert "reports/measure=laplace.html" in run("report", folder, "measure=laplace")[1]
    assert "A carleman sweep of 1 cell" in (folder / "reports/measure=laplace.html").read_text()
    looks = ("--figures", "svg", "--size", "5x2", "--style", "dark_background")
    assert run("report", folder, "measure=laplace", "--output", tmp_path / "a.html", *looks)[0] == 0
    assert "laplace relu" in (tmp_path / "a.html").read_text()
    assert not (folder / "plots/residual.svg").exists()
    figure = (folder / "plots/residual_measure=laplace.svg").read_text()
    assert 'width="360pt" height="144pt"' in figure
    assert "fill: #ffffff" in figure.partition("<!-- degree -->")[2][:100]
    assert (folder / "report.html").read_text() == "the full one"
    for words, cause in (
        (["measure=laplase"], "Did you mean 'laplace'?"),
        (["--style", "greyscale"], "grayscale"),
        (["--format", "latex", "--output", folder / "results.csv"], "would replace"),
    ):
        code, output = run("report", folder, *words)
        assert (code, cause in output) == (2, True)


def test_without_its_table_a_folder_is_read_from_its_records(base, edited, run):
    folder = edited()
    (folder / "results.csv").unlink()
    pandas.testing.assert_frame_equal(load_results(folder), load_results(base), check_like=True)
    assert run("compare", base, folder)[0] == run("compare", folder, base)[0] == 0
    assert "laplace & relu" in run("report", folder, "--format", "latex")[1]


def test_rows_stay_deleted_only_from_a_table_that_is_known_to_have_been_complete(base, edited):
    folder = edited({"measure": "laplace"}, None)
    assert "laplace" not in set(load_results(folder)["measure"])
    manifest = json.loads((folder / "sweep.json").read_text())
    del manifest["table_of"]
    (folder / "sweep.json").write_text(json.dumps(manifest))
    assert len(load_results(folder)) == len(load_results(base))


def test_a_folder_and_a_table_without_declarations_are_typed_alike(base, edited):
    manifest = json.loads((base / "sweep.json").read_text())
    del manifest["tasks"], manifest["defaults"]
    ((folder := edited()) / "sweep.json").write_text(json.dumps(manifest))
    for source in (folder, shutil.copy(folder / "results.csv", folder / "bare.csv")):
        pandas.testing.assert_frame_equal(load_results(source), load_results(base))


def test_a_table_keeps_tiny_values_truth_values_and_text(base):
    table = load_results(base)
    (tiny,) = table.query("degree == 400")["residual"]
    square = sum(1 / (Decimal(e) * factorial(k)) for k in range(402, 420, 2))
    assert abs(Decimal(tiny) / square.sqrt() - 1) < 1e-12
    assert table["verified"].dropna().tolist() == [True] * 3
    assert set(table["function.formula"].dropna()) == {"-abs(x)"}
    assert table.query("measure == 'rademacher'")["upper"].item() == pytest.approx(3 - 2 / 4)


@pytest.mark.parametrize("text", ["é", "μ", "2e5", "L²(μ)"])
def test_a_few_odd_letters_are_read_as_they_were_written(edited, text):
    table = load_results(edited({"degree": "400"}, {"message": text}))
    assert table.query("degree == 400")["message"].item() == text
