"""The manual's worked example runs as printed, its links resolve, and the import rules hold."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.sweep.folder.table import read_rows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

MATHEMATICS = {"formulas", "measures", "functions", "approximation", "theory", "sos", "learning"}
ALLOWED = {
    "formulas": set(),
    "measures": {"formulas"},
    "functions": {"formulas"},
    "approximation": {"formulas", "measures", "functions"},
    "theory": {"formulas", "measures", "functions", "approximation"},
    "sos": {"measures"},
    "learning": MATHEMATICS,
    "sweep": {"ray", "mlflow", "hydra"},
    "reports": {"sweep", "mlflow"},
}


def test_the_plug_ins_of_the_manual_work(tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    for name, content in re.findall(r"```\w+\n# (mine/\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    for command in re.findall(r"^carleman (sweep .*)$", page, re.MULTILINE):
        words = [*command.split(), "cluster=inline", "tracking.enabled=false", "out=out"]
        subprocess.run([sys.executable, "-m", "harness.cli", *words], cwd=tmp_path, check=True)
    rows = list(read_rows(tmp_path / "out"))
    assert {row["status"] for row in rows} == {"ok"}
    assert "deep quadrature" in {row["method"] for row in rows}
    assert [float(row["kurtosis"]) for row in rows[-2:]] == pytest.approx([27 / 5, 6], 1e-12)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\(([\w./-]+\.\w+|[\w./-]+/)(?:#[^)]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("package", ALLOWED)
def test_a_package_imports_only_what_lies_below_it(package):
    imported = set()
    for file in (ROOT / "harness" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (f"{prefix}{alias.name}".removeprefix("harness.") for alias in node.names)
                imported |= {name.split(".")[0] for name in names}
    watched = {*ALLOWED, "cli", "tasks", "ray", "mlflow", "hydra"}
    assert imported & watched <= ALLOWED[package] | {package}
