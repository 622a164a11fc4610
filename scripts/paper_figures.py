"""Runs the pages of the manual that have figures, and renews those. It draws nothing itself.

Usage: python scripts/paper_figures.py [--keep FOLDER] [PAGE...]

`figures/NAME.png` is the file NAME.png that a page's commands write, or for `OUT_NAME.png` the
figure that a sweep leaves in OUT/plots/. `--keep` leaves the results in FOLDER, and resumes there.
"""

import argparse
import re
import tempfile
from pathlib import Path

from PIL import Image
from run_manual import PAGES, ROOT, run_page

FIGURE = re.compile(r"figures/(\w+\.png)\)")
COLOURS = 64


def source_of(figure: str, folder: Path) -> Path:
    out, _, name = figure.partition("_")
    return folder / figure if (folder / figure).exists() else folder / out / "plots" / name


def renew(page: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    run_page(page, folder, quick=False)
    for figure in FIGURE.findall(page.read_text("utf-8")):
        image = Image.open(source_of(figure, folder)).convert("RGB")
        smaller = image.quantize(COLOURS, Image.Quantize.FASTOCTREE)
        smaller.save(ROOT / "docs/figures" / figure, optimize=True)


if __name__ == "__main__":
    # The README's picture is that of the sweep in docs/sweeps.md.
    illustrated = [page for page in PAGES[1:] if FIGURE.search(page.read_text("utf-8"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=illustrated)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for page in options.pages:
            renew(page, Path(options.keep or temporary).absolute() / page.stem)
