"""Run the commands of docs/paper.md and docs/learning.md that have figures, and redraw those.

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
COMMAND = re.compile(r"^carleman (sweep .* out=(\w+))$", re.MULTILINE)


def main() -> None:
    pages = "".join((DOCS / name).read_text("utf-8") for name in ("paper.md", "learning.md"))
    with tempfile.TemporaryDirectory() as folder:
        for command, out in COMMAND.findall(pages):
            if not (figures := re.findall(rf"\((figures/paper_{out}_(\w+\.png))\)", pages)):
                continue
            arguments = [*shlex.split(command), "cluster=inline", "tracking.enabled=false"]
            subprocess.run(
                [sys.executable, "-m", "harness.cli", *arguments], cwd=folder, check=True
            )
            for figure, plot in figures:
                image = Image.open(Path(folder, out, "plots", plot)).convert("RGB")
                image.quantize(64, Image.Quantize.FASTOCTREE).save(DOCS / figure, optimize=True)


if __name__ == "__main__":
    main()
