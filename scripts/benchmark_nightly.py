"""False alarms on unchanged nights, and planted faults on their first night.

Usage: python scripts/benchmark_nightly.py [NIGHTS]

Every night is the real command, with Ray and MLflow, in a git repository that is a copy of
scripts/faults: our tasks and a lab's plug-ins. Every second unchanged night shares the machine
with two busy processes for each core. It exits 1 on a false alarm, on a fault that is missed, or on
one that is reported as something else.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.sweep.tracking import store

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
KINDS = {
    "residual": "moved",
    "certificate": "unverified",
    "learner": "risk",
    "slower": "slower",
    "plain": "moved",
    "undeclared": "moved",
    "error": "error",
    "method": "changed",
    "reflected": "polynomial",
    "cache": "slower",
    "threads": "slower",
}
"""What each value of PLANTED_FAULT must be reported as, in one cell alone."""
STALE = {
    "packages/labkit/__init__.py": ("GAIN = 1.0", "GAIN = 2.50"),
    "helpers/offsets.py": ("0.0", "0.25"),
    "scale.json": ("1.0", "3"),
}
"""Edits after which a sweep must refuse to resume."""


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = shutil.copytree(Path(__file__).with_name("faults"), folder / "lab")
        self.uri = f"sqlite:///{self.folder / 'mlflow.db'}"
        self.git("init", "--quiet")
        self.git("add", ".")
        self.git("commit", "--quiet", "--message", "Start")

    def git(self, *words: str) -> None:
        author = ["-c", "user.name=lab", "-c", "user.email=lab@example.invalid"]
        subprocess.run(["git", *author, *words], cwd=self.folder, check=True)

    def run(self, *words: str, fault: str = "") -> tuple[int, str]:
        variables = {"PLANTED_FAULT": fault, "PYTHONPATH": str(self.folder / "packages")}
        ended = subprocess.run(
            [CARLEMAN, *words],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        return ended.returncode, ended.stdout + ended.stderr

    def start_night(self, out: str, fault: str = "") -> tuple[int, str]:
        words = ["suite=both", f"out=nights/{out}", f"tracking.uri={self.uri}", "--config-dir", "."]
        return self.run("nightly", *words, fault=fault)

    def night(self, out: str, fault: str = "") -> dict[str, Any]:
        """Its verdict."""
        started = time.perf_counter()
        code, output = self.start_night(out, fault)
        if not (file := self.folder / "nights" / out / "verdict.json").exists():
            raise SystemExit(output)
        verdict = json.loads(file.read_bytes())
        if code != bool(verdict["regressions"]):
            raise SystemExit(f"{out} exited with {code}, against its own verdict")
        seconds, left = time.perf_counter() - started, sum(verdict["uncompared"].values())
        print(f"{out:12} {verdict['verdict']:10} {seconds:4.0f} s, {left} not compared", flush=True)
        for regression in verdict["regressions"][:3]:
            print(f"    {regression['name']}: {regression['detail']}")
        return verdict

    @contextlib.contextmanager
    def edited(self, name: str, old: str, new: str) -> Iterator[None]:
        file = self.folder / name
        original = file.read_text(encoding="utf-8")
        file.write_text(original.replace(old, new), encoding="utf-8")
        yield
        file.write_text(original, encoding="utf-8")


@contextlib.contextmanager
def load() -> Iterator[None]:
    count = 2 * (os.cpu_count() or 1)
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def kinds(verdict: dict[str, Any]) -> set[str]:
    return {regression["kind"] for regression in verdict["regressions"]}


def false_alarms(lab: Lab, nights: int) -> int:
    """A night also counts as one if it could not compare everything."""
    alarms = 0
    for number in range(nights):
        with load() if number % 2 else contextlib.nullcontext():
            verdict = lab.night(f"{'loaded' if number % 2 else 'quiet'}{number}")
        alarms += bool(verdict["regressions"] or verdict["uncompared"])
    return alarms


def faults(lab: Lab) -> Iterator[tuple[str, bool]]:
    """Each fault, and whether it was caught."""
    for fault, expected in KINDS.items():
        verdict = lab.night(fault, fault)
        cells = {regression["cell"] for regression in verdict["regressions"]}
        yield fault, expected in kinds(verdict) and len(cells) == 1
    with lab.edited("suite/lab.yaml", "cached,threaded", "cached"):
        yield "missing", kinds(lab.night("missing")) == {"lost"}
    with lab.edited("answers/both.yaml", "total: ", "total: 1"):
        yield "answer", kinds(lab.night("answer")) == {"answer"}
    with lab.edited("packages/labkit/__init__.py", "GAIN = 1.0", "GAIN = 2.50"):
        lab.git("commit", "--quiet", "--all", "--message", "Raise the gain")
        verdict = lab.night("commit")
        is_blamed = "Raise the gain" in verdict["edits"][0] and "commit" not in verdict["changes"]
        yield "commit", kinds(verdict) == {"moved"} and is_blamed
    with lab.edited("suite/lab.yaml", "[task=probe]", '[task=probe, "level=1,2"]'):
        lab.night("added")
        yield "joined", kinds(lab.night("joined", "joined")) == {"moved"}
    yield from lost_baselines(lab)
    yield from stale_sweeps(lab)


def lost_baselines(lab: Lab) -> Iterator[tuple[str, bool]]:
    client = store.client(lab.uri)
    client.rename_experiment(store.experiment_id(client, lab.uri, "carleman"), "renamed")
    code, output = lab.start_night("renamed", "doubled")
    yield "renamed", code == 2 and "--accept" in output
    lab.uri = f"sqlite:///{lab.folder / 'refilled' / 'mlflow.db'}"
    lab.run("upload", "nights/first", f"tracking.uri={lab.uri}")
    yield "refilled", kinds(lab.night("refilled", "doubled")) == {"moved"}


def stale_sweeps(lab: Lab) -> Iterator[tuple[str, bool]]:
    sweep = ["sweep", "task=probe", "out=resumed", "tracking.enabled=false", "--config-dir", "."]
    lab.run(*sweep)
    for name, (old, new) in STALE.items():
        with lab.edited(name, old, new):
            code, output = lab.run(*sweep)
        yield (
            name,
            code == 2 and name.removeprefix("packages/") in output and not lab.run(*sweep)[0],
        )


def main(nights: int = 30) -> int:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        lab.night("first")
        alarms = false_alarms(lab, nights)
        caught = dict(faults(lab))
    missed = [fault for fault, is_caught in caught.items() if not is_caught]
    print(f"False alarms: {alarms} in {nights} nights, {nights // 2} of them on a loaded machine.")
    print(f"Faults caught: {len(caught) - len(missed)} of {len(caught)}.", *missed)
    return int(alarms > 0 or bool(missed))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
