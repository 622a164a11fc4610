"""A lab's own tasks, with faults that the variable PLANTED_FAULT turns on."""

import hashlib
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import labkit

from harness.sweep.protocol import Real, Row, Task, Text

FAULT = os.environ.get("PLANTED_FAULT")


class Probe(Task):
    level: int

    columns = (Real("value", error="value_error"), Real("max_err"), Text("method"))

    def run(self) -> Iterator[Row]:
        from helpers import offsets

        scale = json.loads(Path(__file__).with_name("scale.json").read_bytes())
        value = labkit.GAIN * scale * self.level + offsets.OFFSET
        is_doubled = FAULT == "doubled" or (FAULT == "joined" and self.level == 2)
        yield {
            "value": 1.3 * value if FAULT == "error" else value * (2 if is_doubled else 1),
            "value_error": 0.5 if FAULT == "error" else 1e-12,
            "max_err": 0.99 if FAULT == "plain" else 0.0003,
            "spread": 0.99 if FAULT == "undeclared" else 0.0003,
            "method": "sampled" if FAULT == "method" else "closed form",
        }


class Cached(Task):
    def run(self) -> Iterator[Row]:
        yield {"total": labkit.table()}


class Threaded(Task):
    def run(self) -> Iterator[Row]:
        blocks = [bytes(10**7)] * (24 if FAULT == "threads" else 12)
        with ThreadPoolExecutor(4) as pool:
            digests = set(pool.map(lambda block: hashlib.sha256(block).hexdigest(), blocks))
        yield {"digest": digests.pop()}
