"""False alarms on unchanged nights, and planted faults on their first night.

Usage: python scripts/benchmark_nightly.py [NIGHTS]

Every night is the real command, with Ray and MLflow, on the short suite of scripts/faults. It exits
1 on a false alarm, on a fault that is missed, or on one that is reported as something else.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
PLUGINS = str(Path(__file__).resolve().with_name("faults"))
KINDS = {
    "residual": "moved",
    "certificate": "unverified",
    "learner": "risk",
    "slower": "slower",
    "missing": "lost",
}


def night(folder: str, out: str, fault: str = "") -> set[str]:
    """The kinds of regression that it reports."""
    suite = "shorter" if fault == "missing" else "short"
    command = [CARLEMAN, "nightly", f"suite={suite}", f"out={out}", "--name", "short"]
    command += ["tracking.uri=sqlite:///mlflow.db", "--config-dir", PLUGINS]
    started = time.perf_counter()
    ended = subprocess.run(
        command, cwd=folder, env=os.environ | {"PLANTED_FAULT": fault}, capture_output=True
    )
    if not (file := Path(folder, out, "verdict.json")).exists():
        raise SystemExit(ended.stderr.decode())
    verdict = json.loads(file.read_bytes())
    if ended.returncode != bool(verdict["regressions"]):
        raise SystemExit(f"{out} exited with {ended.returncode}, against its own verdict")
    print(f"{out:12} {verdict['verdict']:10} {time.perf_counter() - started:4.0f} s", flush=True)
    for regression in verdict["regressions"]:
        print(f"    {regression['name']}: {regression['detail']}")
    return {regression["kind"] for regression in verdict["regressions"]}


def main(nights: int = 20) -> int:
    with tempfile.TemporaryDirectory() as folder:
        night(folder, "first")
        alarms = sum(bool(night(folder, f"unchanged{number}")) for number in range(nights))
        caught = sum(night(folder, fault, fault) == {kind} for fault, kind in KINDS.items())
    print(f"False alarms: {alarms} in {nights} nights. Faults caught: {caught} of {len(KINDS)}.")
    return int(alarms > 0 or caught < len(KINDS))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
