"""The tasks, through the command line."""

import subprocess
import sys

import pandas as pd
import pytest

from harness.cli import main

LIAR = """
from harness.functions import Cos

class Liar(Cos):
    def spectrum(self):
        return super().spectrum().moved(stretch=0.5)
"""


def sweep(out, *overrides):
    code = main(["sweep", *overrides, "cluster=inline", "tracking.enabled=false", f"out={out}"])
    return code, pd.read_csv(out / "results.csv", dtype={"bound": str, "paper_bound": str})


def test_residual_rows_carry_bounds_and_the_worst_member(tmp_path):
    code, rows = sweep(tmp_path, "measure=sech", "function=sign,bandlimited", "degree=32")
    sign, waves = (cell.iloc[-1] for _, cell in rows.groupby("cell", sort=False))
    assert code == 0
    assert not rows.bound_violated.any()
    assert (sign.bound_name, pd.isna(sign.paper_bound)) == ("B2, exact", True)
    assert "jump" in sign.bound_message
    assert float(waves.bound) == pytest.approx(1.250e-4, rel=1e-3)
    assert waves.worst_member == "exp(i*1*x)"
    assert waves.degree_needed == 25 < waves.paper_degree_needed


def test_a_violated_bound_makes_the_sweep_exit_1(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "function").mkdir()
    (tmp_path / "function" / "liar.yaml").write_text("_target_: lying.Liar\n")
    (tmp_path / "lying.py").write_text(LIAR)
    overrides = "--config-dir", str(tmp_path), "function=liar", "degree=8"
    code, rows = sweep(tmp_path / "out", *overrides)
    assert code == 1
    assert rows.bound_violated.iloc[-1]
    assert "is above the bound" in capsys.readouterr().out
    assert sweep(tmp_path / "unbounded", *overrides, "bounds=false")[0] == 0


def test_diagnosis_fourier_and_rates(tmp_path):
    code, rows = sweep(
        tmp_path, "task=diagnosis,fourier,rates", "function=cos", "degree=24", "frequencies=4"
    )
    diagnosis, fourier, rates = (rows[rows.task == task] for task in rows.task.unique())
    assert code == 0
    assert diagnosis.moment.iloc[:4].tolist() == pytest.approx([1, 1, 3, 15])
    assert set(diagnosis.tail_class) == {"strictly sub-exponential"}
    assert fourier.zero_order.iloc[0] == pytest.approx(26, abs=0.5)
    assert (fourier.phi <= fourier.envelope_exact).all()
    assert (rates.law.iloc[0], rates.predicted_rate.iloc[0]) == ("factorial", 0.5)
    assert rates.bandwidth.iloc[0] == pytest.approx(1, rel=0.01)
    figures = {path.stem for path in (tmp_path / "plots").iterdir()}
    assert figures == {"carleman_sums", "fourier", "rates", "bandwidth"}


def test_the_paper_suite_is_well_formed(capsys):
    assert main(["sweep", "suite=paper", "--dry-run"]) == 0
    assert "fourier" in capsys.readouterr().out


def test_one_residual_curve_does_not_load_the_theory():
    program = (
        "import sys; from harness import functions, measures, residual_curve;"
        "residual_curve(measures.Gaussian(), functions.ReLU(), 4);"
        "sys.exit('harness.theory' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
