"""Runs the code blocks of the manual's pages, each page in a new folder and in order.

Usage: python scripts/run_manual.py [--quick] [PAGE...]

A block whose first line is `# some/file.ext` is written to that file. Other `sh` and `python`
blocks are run. One opened by ```sh slow is left out by --quick, which the tests use, and which also
sweeps without Ray. One opened by ```sh elsewhere needs a cluster or a person, and never runs.
Ray and MLflow are kept to this machine, also where a page starts them itself.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# The later of two values of a key wins, so a block's own cluster= still holds.
_WITHOUT_RAY = """carleman() {
  if [ "$1" = sweep ]; then set -- sweep cluster=inline "${@:2}"; fi
  command carleman "$@"
}
"""
# A block sees what earlier ones exported.
_IN_ONE_SHELL = """[ ! -e .exports ] || . ./.exports
trap 'export -p > .exports' EXIT
"""


class Block(NamedTuple):
    language: str
    mark: str
    code: str


def blocks(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*) ?(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [Block(*each) for each in found]


def run_page(page: Path, folder: Path, quick: bool) -> int:
    """Raises `CalledProcessError` if a block fails. Returns how many ran."""
    options = {"cwd": folder, "env": _environment(folder, quick)}
    python, count = [], 0
    for language, mark, code in blocks(page):
        if named := re.match(r"# ([\w./-]+\.\w+)\n", code):
            (folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / named[1]).write_text(code, encoding="utf-8")
        elif language in ("sh", "python") and mark in ("", "" if quick else "slow"):
            count += 1
            if language == "python":
                python.append(code)
                continue
            # Python blocks share their names, up to a command that may need their files.
            _run_python(python, options)
            script = _IN_ONE_SHELL + quick * _WITHOUT_RAY + code
            subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True, **options)
    _run_python(python, options)
    return count


def _environment(folder: Path, quick: bool) -> dict[str, str]:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"PATH": path, "MPLBACKEND": "agg", "MLFLOW_DISABLE_TELEMETRY": "true"}
    settings |= {"RAY_USAGE_STATS_REPORT_URL": "off", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    if not quick:  # a Ray head that finds this file asks no cloud metadata address
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        settings["HOME"] = str(folder)
    return os.environ | settings


def _run_python(pending: list[str], options: dict) -> None:
    if pending:
        subprocess.run([sys.executable, "-c", "\n".join(pending)], check=True, **options)
    pending.clear()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for page in arguments.pages:
        with tempfile.TemporaryDirectory() as folder:
            start = time.monotonic()
            count = run_page(page, Path(folder), arguments.quick)
            print(f"{page.name}: {count} blocks in {time.monotonic() - start:.0f} s", flush=True)
