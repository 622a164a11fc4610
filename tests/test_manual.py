"""The manual's quick code blocks run, its links resolve, and its reference is current."""

import re
import runpy
from pathlib import Path

import pytest

from harness import load_results

SCRIPTS = Path(__file__).parents[1] / "scripts"
MANUAL = runpy.run_path(str(SCRIPTS / "run_manual.py"))
SLOW = ("bounds.md", "engineer.md", "learning.md", "norms.md", "theorist.md")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW))
        for page in MANUAL["PAGES"]
    ],
)
def test_code_blocks_run(page, tmp_path):
    runnable = [b for b in MANUAL["blocks"](page) if b.language in ("sh", "python") and not b.mark]
    files = [block for block in runnable if re.match(r"# \S+\.\w+\n", block.code)]
    assert MANUAL["run_page"](page, tmp_path, quick=True) == len(runnable) - len(files)
    if page.name == "extending.md":
        rows = load_results(tmp_path / "out")
        assert set(rows.status) == {"ok"}
        assert list(rows["kurtosis"][-2:]) == pytest.approx([27 / 5, 6], 1e-12)


@pytest.mark.parametrize("page", MANUAL["PAGES"], ids=lambda page: page.name)
def test_links_resolve(page):
    def anchors(file):
        titles = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}

    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\(([\w./-]+\.\w+|[\w./-]+/|(?=#))(?:#([^)]*))?\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


def test_the_reference_is_current():
    script = runpy.run_path(str(SCRIPTS / "write_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"]()
