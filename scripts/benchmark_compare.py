"""The CPU time of `carleman compare` against the number of cells, which it should follow.

python scripts/benchmark_compare.py [CELLS...]

The folders are one real cell of nine rows, copied with other values of `epsilon`.
"""

import contextlib
import io
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from harness.cli import main
from harness.sweep.folder.files import MANIFEST, Folder
from harness.sweep.folder.table import write_table


def copied(source: Folder, out: Path, numbers: range) -> str:
    (record,), folder = source.records(), Folder(out)
    records = [
        replace(record, cell=f"c{n:015x}", keys=record.keys | {"epsilon": 1 + n}) for n in numbers
    ]
    for each in records:
        folder.store(each, {})
    folder.write_json(MANIFEST, (source.manifest() or {}) | {"cells": [r.cell for r in records]})
    write_table(folder, records, [*record.keys, *record.columns])
    return str(out)


def seconds(*words: str) -> float:
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        main([*words])
    return time.process_time() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        one = Path(scratch, "one")
        seconds("sweep", "degree=8", "cluster=inline", "tracking.enabled=false", f"out={one}")
        seconds("compare", str(one), str(one))
        print("cells      equal  no cell matches  --ignore epsilon")
        for count in map(int, sys.argv[1:] or (1000, 10_000)):
            base = copied(Folder(one), Path(scratch, f"base{count}"), range(count))
            other = copied(Folder(one), Path(scratch, f"new{count}"), range(count, 2 * count))
            cases = ([base], [other], [other, "--ignore", "epsilon"])
            times = [seconds("compare", base, *words) for words in cases]
            print("{:6,}  {:6.2f} s  {:13.2f} s  {:14.2f} s".format(count, *times), flush=True)
