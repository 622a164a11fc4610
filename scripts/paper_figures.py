"""Run the commands of docs/paper.md that have a figure, and redraw those figures.

python scripts/paper_figures.py
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"
SHOWN = re.compile(
    r"carleman (sweep .* out=(\w+))\n```\n\n!\[.*\]\((figures/paper_\2_(\w+\.png))\)"
)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for command, out, figure, plot in SHOWN.findall((DOCS / "paper.md").read_text("utf-8")):
            arguments = [*shlex.split(command), "cluster=inline", "tracking.enabled=false"]
            subprocess.run(
                [sys.executable, "-m", "harness.cli", *arguments], cwd=folder, check=True
            )
            image = Image.open(Path(folder, out, "plots", plot)).convert("RGB")
            image.quantize(64, Image.Quantize.FASTOCTREE).save(DOCS / figure, optimize=True)


if __name__ == "__main__":
    main()
