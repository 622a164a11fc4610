"""The command line, and the package as a user installs it."""

import math
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness import load_results
from harness.cli import main

ROOT = Path(__file__).parents[2]
PLUGINS = str(ROOT / "tests/sweep/plugins")


def loaded_by(code):
    probe = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout
    return set(output.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    loaded = loaded_by("from harness.cli import main; main(['--help'])")
    assert "harness.cli.sweep" in loaded
    assert not loaded & {"numpy", "pydantic", "hydra", "ray", "mlflow", "matplotlib"}


def test_the_driver_knows_no_mathematics_and_loads_neither_ray_nor_mlflow_to_plan():
    loaded = loaded_by(
        "import harness.reports.closing, harness.sweep.jobs.submission, harness.sweep.jobs.on_head"
    )
    assert "harness.sweep.driver" in loaded
    assert not loaded & {"harness.measures", "harness.functions", "scipy", "ray", "mlflow"}


def test_a_dry_run_lists_cells_and_writes_nothing(desk):
    output = desk.sweep("task=powers", "--dry-run", "shape=disc,hexagon", "tracking.enabled=true")
    assert "powers hexagon degree=2" in output
    assert "2 cells" in output
    assert list(desk.path.iterdir()) == [desk.plugins]


def test_bad_input_exits_2_in_one_line_and_starts_nothing(desk):
    output = desk.sweep("measure=gausian", "cluster=local", "tracking.enabled=true", code=2)
    assert output == "carleman: unknown measure 'gausian'. Did you mean 'gaussian'?\n"
    assert list(desk.path.iterdir()) == [desk.plugins]


def test_an_unknown_command_names_the_nearest(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["swep"])
    assert "Did you mean 'sweep'?" in capsys.readouterr().err


def test_list_describes_every_option(capsys):
    assert main(["list", "--config-dir", PLUGINS]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "Broken" not in output
    assert "counts A curve along a list, which draws its own figure. counts=null" in output
    assert "small Two shapes." in output
    assert all(word in output for word in ("residual", "freud", "relu", "path=(required)"))


def test_the_wheel_runs_from_a_folder_with_its_own_tasks_and_conf(tmp_path):
    source, site, desk = (tmp_path / name for name in ("source", "site", "desk"))
    for name in ("harness", "tasks", "conf"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=skipped)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["harness"]
    for name in ("tasks", "conf"):
        packed = {file.relative_to(site / "harness") for file in (site / "harness").rglob("*")}
        assert {file.relative_to(source) for file in (source / name).rglob("*")} <= packed

    (desk / "conf").mkdir(parents=True)
    (desk / "conf/config.yaml").write_text("mine: true")
    (desk / "tasks.py").write_text("raise ImportError('not for carleman')")
    command = [Path(sys.executable).with_name("carleman"), "sweep", "degree=1", "out=out"]
    command += ["cluster=inline", "tracking.enabled=false"]
    subprocess.run(command, cwd=desk, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    # ReLU under the Gaussian: 1/2 less the squares of two coefficients, 1/(2π) and 1/4.
    residual = float(load_results(desk / "out").residual[1])
    assert residual == pytest.approx((1 / 4 - 1 / (2 * math.pi)) ** 0.5, rel=1e-12)
