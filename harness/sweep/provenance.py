"""Where a number came from: the commits, the package versions and the machine."""

import contextlib
import functools
import json
import os
import platform
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

DISTRIBUTION = "carleman-harness"
NUMERICAL = ("numpy", "scipy", "scikit-learn", "python-flint", "cvxpy", "scs", "clarabel")
REPOSITORY = "repository "
"""With a repository's name after it, what its commit is listed under."""
_PACKAGES = (DISTRIBUTION, *NUMERICAL, "hydra-core", "ray", "mlflow")
_CHECKOUT = Path(__file__).resolve().parents[2]


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def host() -> str:
    return platform.node()


@functools.cache
def processor() -> str:
    """Its model, and how many the machine has."""
    model = platform.machine()
    with contextlib.suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        fields = re.findall(r"^(?:model name|cpu family|model|CPU part)\s*: (.*)", first, re.M)
        model = " ".join(reversed(fields)) or model
    return f"{os.cpu_count()} × {model}"


def commit() -> str:
    """The harness's commit, with `-dirty` after uncommitted edits; `unknown` for a wheel."""
    is_checkout = (_CHECKOUT / ".git").exists()
    found = _commit(_CHECKOUT, "harness", "tasks", "conf") if is_checkout else None
    if found:
        return found
    with contextlib.suppress(metadata.PackageNotFoundError, KeyError):
        origin = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
        return json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return "unknown"


def short(commit: str) -> str:
    """Any commits within a text, cut to the length at which people read them."""
    return re.sub(r"\b([0-9a-f]{10})[0-9a-f]{30,54}\b", r"\1", commit)


def repository_of(path: Path) -> Path | None:
    """The top folder of the git repository that holds a file or folder."""
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def repositories(paths: Iterable[Path]) -> dict[str, str]:
    """The commit of each repository that holds one of these, by its folder; the harness's aside."""
    tops = dict.fromkeys(filter(None, map(repository_of, paths)))
    commits = {str(top): _commit(top, "--untracked-files=no") for top in tops if top != _CHECKOUT}
    return {folder: found for folder, found in commits.items() if found}


def by_name(commits: Mapping[str, str]) -> dict[str, str]:
    """A repository goes by its folder's name, unless two share one."""
    names = Counter(Path(folder).name for folder in commits)
    return {
        REPOSITORY + (Path(folder).name if names[Path(folder).name] == 1 else folder): found
        for folder, found in commits.items()
    }


def git(checkout: Path, *arguments: str) -> str | None:
    """What the command prints; None if it fails."""
    command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="replace").strip()


def _commit(checkout: Path, *scope: str) -> str | None:
    """`scope` tells `git status` which edits count."""
    head = git(checkout, "rev-parse", "HEAD")
    return f"{head}-dirty" if head and git(checkout, "status", "--porcelain", *scope) else head
