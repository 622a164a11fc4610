"""The packages that carry the harness, plug-ins and data files to nodes with no shared disk."""

import hashlib
import shutil
from pathlib import Path

from harness.sweep.errors import InputError
from harness.sweep.execution.site import Site, shipped_name
from harness.sweep.fingerprint import Fingerprint, package_files

MOST_BYTES = 500 * 10**6  # Ray refuses a package of 512 MiB


def pack(fingerprint: Fingerprint, folder: Path) -> tuple[list[str], Site]:
    """Write the packages into `folder`, for Ray's `py_modules`.

    Ray names a package by its content, so it uploads each once, and each node fetches it once.
    """
    files = _files(fingerprint)
    name = "carleman_files_" + hashlib.sha256(repr(sorted(files)).encode()).hexdigest()[:12]
    _copy(package_files(), folder / "harness")
    _copy(files, folder / name)
    (folder / name / "__init__.py").touch()
    return [str(folder / "harness"), str(folder / name)], Site(package=name)


def require_size(fingerprint: Fingerprint, most: int, how: str, other: str) -> None:
    size = sum(file.stat().st_size for file in _files(fingerprint).values())
    if size > most:
        raise InputError(
            f"the data files hold {size / 1e6:,.1f} MB, and at most {most / 1e6:.0f} MB can be "
            f"sent {how}; use Parquet, split the sweep, or use {other}"
        )


def _files(fingerprint: Fingerprint) -> dict[str, Path]:
    files = {f"plugins/{name}": file for name, file in fingerprint.plugins.items()}
    return files | {shipped_name(file): file.path for file in fingerprint.data}


def _copy(files: dict[str, Path], package: Path) -> None:
    package.mkdir()
    for name, file in files.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, package / name)
