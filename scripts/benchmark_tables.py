"""CPU time and peak memory of reading a data file, beside pandas, each in fresh processes.

It exits 1 if a million rows of four numbers take more than 3 times as long as `read_csv`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

TARGET = 3
REPEATS = 5
READERS = {
    "Data": "Data(path).loaded()",
    "pandas": "pandas.read_csv(path, sep=sep, decimal=mark, skiprows=int(titles)).to_numpy()",
}
MEASURE = """
import sys, time, pandas
from harness.measures import Data
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
path, sep, mark, titles = sys.argv[1:]
before, start = peak(), time.process_time()
{read}
print(time.process_time() - start, peak() - before)
"""


class File(NamedTuple):
    name: str
    rows: int = 1_000_000
    columns: int = 4
    spelling: str = "%.8f"
    delimiter: str = ","
    mark: str = "."
    title: str = ""

    def write(self, path: Path) -> None:
        values = np.random.default_rng(0).standard_normal((self.rows, self.columns))
        header = self.delimiter.join(f"x{j + 1}" for j in range(self.columns))
        np.savetxt(path, values, self.spelling, self.delimiter, header=header, comments="")
        path.write_text(self.title + path.read_text().replace(".", self.mark), encoding="utf-8")


PLAIN = (
    File("8 decimals"),
    File("2 decimals", spelling="%.2f"),
    File("17 digits", spelling="%.17g"),
)
OTHERS = (
    File("under a title", title="Kiln log\n"),
    File("under a title that is not ASCII", title="Größe\n"),
    File("decimal commas", delimiter=";", mark=","),
    File("between spaces", delimiter=" "),
    File("wide", rows=2000, columns=1000),
)


def measure(reader: str, path: Path, file: File) -> tuple[float, float]:
    """The least seconds, and the bytes."""
    script = MEASURE.format(read=READERS[reader])
    titles = str(file.title.count("\n"))
    command = [sys.executable, "-c", script, str(path), file.delimiter, file.mark, titles]
    runs = (subprocess.check_output(command).split() for _ in range(REPEATS))
    return min((float(seconds), float(peak)) for seconds, peak in runs)


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| file | rows × columns | MB | seconds | over pandas | memory over the file |")
    print("|---" * 6 + "|")
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for file in (*PLAIN, *OTHERS):
            file.write(path)
            size = path.stat().st_size
            seconds, peak = measure("Data", path, file)
            ratios[file] = seconds / measure("pandas", path, file)[0]
            print(
                f"| {file.name} | {file.rows:,} × {file.columns:,} | {size / 1e6:.0f} | "
                f"{seconds:.2f} | {ratios[file]:.1f} | {peak / size:.1f} |",
                flush=True,
            )
    return int(max(ratios[file] for file in PLAIN) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
