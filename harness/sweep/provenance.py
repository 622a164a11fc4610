"""Where a number came from: the commit, the package versions and the host."""

import contextlib
import functools
import json
import platform
import subprocess
from importlib import metadata
from pathlib import Path

DISTRIBUTION = "carleman-harness"
NUMERICAL = ("numpy", "scipy", "python-flint", "cvxpy", "scs", "clarabel")
_PACKAGES = (DISTRIBUTION, *NUMERICAL, "hydra-core", "ray", "mlflow")


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def host() -> str:
    return platform.node()


def commit() -> str:
    """The harness's commit, with `-dirty` after uncommitted edits; `unknown` for a wheel."""
    checkout = Path(__file__).resolve().parents[2]
    if (checkout / ".git").exists():
        describe = ["describe", "--always", "--abbrev=40", "--exclude=*"]
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            edits = _git(checkout, "status", "--porcelain", "--", "harness", "tasks", "conf")
            return _git(checkout, *describe) + ("-dirty" if edits else "")
    with contextlib.suppress(metadata.PackageNotFoundError, KeyError):
        origin = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
        return json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return "unknown"


def _git(checkout: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
