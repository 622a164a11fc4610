"""LaTeX tables: what they say, and that pdflatex sets them within an article's page."""

import shutil
import subprocess

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import load_results, to_latex

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.fixture(scope="module")
def faults_of(tmp_path_factory):
    """pdflatex's errors, and the boxes that are too wide or too high for the page."""
    folder = tmp_path_factory.mktemp("latex")

    def compiled(tables):
        document = f"\\documentclass{{article}}\\begin{{document}}\n{tables}\n\\end{{document}}"
        (folder / "paper.tex").write_text(document, encoding="ascii")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        log = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False
        ).stdout
        return [line for line in log.splitlines() if line.startswith(("!", "Overfull"))]

    return compiled


def test_a_table_has_a_column_for_each_key_that_varies_and_keeps_what_is_known(waves, run):
    table = run("report", waves, "function=cos", "--format", "latex")[1]
    heading = next(line for line in table.splitlines() if "&" in line)
    assert heading.startswith(r"measure & dim & $\omega$ & degree & residual")
    assert r"($\varepsilon$~=~$0.1$)" in heading
    assert "$> 20$" in table
    assert r"student\_t\textsuperscript{a}" in table
    assert r"\textsuperscript{a}\,undefined from degree 3: " in table
    assert "function = cos" in table


def test_a_table_is_read_at_the_steps_and_the_epsilon_that_are_given(waves, run):
    cell = ("measure=gaussian", "measure.dim=1", "degree=1,2", "epsilon=0.01", "--digits", "3")
    table = run("report", waves, *cell, "--format", "latex")[1]
    # The squares of cos's residuals are Σ 1/(e·k!) over the even k above the degree.
    rows = [line.split(" & ") for line in table.splitlines() if line.startswith("$")]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        *(("$1$", "$0.447$", r"$6$ \\"), ("$2$", "$0.126$", r"$6$ \\"))
    ]
    assert r"$\varepsilon$~=~$0.01$" in table


def test_rows_from_python_keep_a_degree_that_was_not_reached(waves):
    rows = load_results(waves).query("measure == 'gaussian' and degree == 20")
    table = to_latex(rows, ["measure.dim", "degree_needed"])
    assert r"$16$ & $> 20$ \\" in table
    assert r"$\varepsilon$~=~$0.1$" in table


def test_a_class_has_its_bracket_and_each_part_of_a_table_its_step(waves):
    rows = load_results(waves).query("measure == 'gaussian' and degree in (2, 4)")
    ends = {"residual": 0.3372, "residual_low": 0.3372, "residual_high": 0.3541}
    rows = rows.assign(**ends, residual_error=0.05)
    assert r"$[0.337,\,0.355]$" in to_latex(rows)
    parts = to_latex(rows.iloc[:2], ["degree", *rows.columns[-12:]]).split("\n\n")
    assert len(parts) > 1
    assert all("\n$4$ & " in part for part in parts)


@needs_latex
def test_every_tasks_table_fits_the_page(reported, waves, run, faults_of):
    tables = [run("report", folder, "--format", "latex")[1] for folder in (reported, waves)]
    everything = load_results(waves)
    tables += [to_latex(everything), to_latex(everything.iloc[:3], [*everything.columns])]
    assert faults_of("\n\n".join(tables)) == []


@needs_latex
@settings(derandomize=True, max_examples=6, deadline=None, database=None)
@given(
    st.lists(
        st.text(max_size=400) | st.text("W_m$%ą日²⁻ϝ\\{[*-", max_size=99), min_size=60, max_size=60
    )
)
def test_any_names_compile_and_fit(faults_of, names):
    columns = {f"{name[:50]}{k}": names[5 * k : 5 * k + 5] for k, name in enumerate(names[:12])}
    assert faults_of(to_latex(pandas.DataFrame(columns))) == []
