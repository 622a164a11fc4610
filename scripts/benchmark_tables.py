"""CPU time and peak memory of reading a data file, beside pandas, each in a fresh process."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

READERS = {
    "Data": ("from harness.measures import Data", "Data(path).loaded()"),
    "pandas": (
        "import pandas",
        "pandas.read_csv(path, sep=sep, decimal=mark).to_numpy()",
    ),
}
MEASURE = """
import sys, time
{imports}
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
path, sep, mark = sys.argv[1:]
before, start = peak(), time.process_time()
{read}
print(time.process_time() - start, peak() - before)
"""
# Rows, columns, the format of a number, the delimiter and the decimal mark.
FILES = (
    (1_000_000, 2, "%.8f", ",", "."),
    (1_000_000, 2, "%.8f", ";", ","),
    (1_000_000, 10, "%.8f", ",", "."),
    (2_000, 1000, "%.8f", " ", "."),
    (1_000_000, 4, "%.2f", ",", "."),
)


def write(path: Path, rows: int, columns: int, spelling: str, delimiter: str, mark: str) -> None:
    values = np.random.default_rng(0).standard_normal((1000, columns))
    block = "".join(delimiter.join(spelling % x for x in row) + "\n" for row in values)
    header = delimiter.join(f"x{j + 1}" for j in range(columns))
    path.write_text(f"{header}\n" + block.replace(".", mark) * (rows // 1000))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| rows | columns | spelling | MB | seconds | over pandas | memory over the file |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, columns, spelling, delimiter, mark in FILES:
            write(path, rows, columns, spelling, delimiter, mark)
            (seconds, peak), (peer, _) = (
                map(float, subprocess.check_output([*command, path, delimiter, mark]).split())
                for imports, read in READERS.values()
                if (command := [sys.executable, "-c", MEASURE.format(imports=imports, read=read)])
            )
            size, sample = path.stat().st_size, (spelling % 0.5).replace(".", mark) + delimiter
            print(
                f"| {rows:,} | {columns:,} | `{sample}` | {size / 1e6:.0f} | {seconds:.1f} | "
                f"{seconds / peer:.1f} | {peak / size:.1f} |"
            )


if __name__ == "__main__":
    main()
