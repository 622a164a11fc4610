"""Run the commands of the manual that have figures, and redraw those.

python scripts/paper_figures.py [OUT…] [--keep FOLDER]

OUT is the `out=` of a command; by default all are run. `--keep` leaves the results in FOLDER.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from harness import functions, measures, residual_curve
from harness.figures import Axis, Chart, Curve, Panel

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = ("paper.md", "learning.md", "certificates.md")
COMMAND = re.compile(r"^carleman (sweep .* out=(\w+))$", re.MULTILINE)


def shrink(source: Path, figure: str) -> None:
    image = Image.open(source).convert("RGB")
    image.quantize(64, Image.Quantize.FASTOCTREE).save(DOCS / figure, optimize=True)


def draw_worst_concepts(folder: Path) -> None:
    panels, x = [], np.linspace(-7, 7, 1401)
    for measure in (measures.Gaussian(), measures.Laplace(unit_variance=True)):
        worst = residual_curve(measure, functions.Concepts(sigma=0.5), 16).worst_member()
        best = residual_curve(measure, worst, 16).polynomial()
        curves = [Curve(x, worst(x), "the worst concept"), Curve(x, best(x), "its best polynomial")]
        title = type(measure).__name__.lower()
        panels.append(Panel(curves, Axis("x"), Axis("value", limits=(-1.2, 1.2)), title))
    Chart(panels).figure().savefig(folder / "worst.png")
    shrink(folder / "worst.png", "figures/worst_concepts.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outs", nargs="*")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    pages = "".join((DOCS / name).read_text("utf-8") for name in PAGES)
    commands = {out: command for command, out in COMMAND.findall(pages)}
    if unknown := set(options.outs) - set(commands):
        parser.error(f"no command has out={min(unknown)}; there are {', '.join(commands)}")
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(options.keep or temporary)).mkdir(parents=True, exist_ok=True)
        for out in options.outs or commands:
            if not (figures := re.findall(rf"\((figures/paper_{out}_(\w+\.png))\)", pages)):
                continue
            arguments = [*shlex.split(commands[out]), "cluster=inline", "tracking.enabled=false"]
            subprocess.run(
                [sys.executable, "-m", "harness.cli", *arguments], cwd=folder, check=True
            )
            for figure, plot in figures:
                shrink(folder / out / "plots" / plot, figure)
            if out == "concepts":
                draw_worst_concepts(folder)


if __name__ == "__main__":
    main()
