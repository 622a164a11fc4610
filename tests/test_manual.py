"""The manual's worked example runs as printed, and its links resolve."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.sweep.folder.table import read_rows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
