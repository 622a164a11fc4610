"""Writing a page, a figure or a table where the user asks for it."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.sweep.errors import InputError
from harness.sweep.folder.files import CONTENTS, REPORT, Folder

_STREAMS = ("/dev/std", "/dev/fd/", "/proc/")
_LONGEST_NAME = 100
_SQLITE = b"SQLite format 3\0"


def write_output(output: str | Path, given: str | bytes) -> Path:
    """Write a file of the user's choice, unless it is one of a sweep's own."""
    file = Path(output).expanduser()
    target = Path(os.path.realpath(file))
    if target.name in set(CONTENTS) - {REPORT} and Folder(target.parent).manifest():
        raise InputError(f"--output {output} would replace part of the results; name another file")
    content = given if isinstance(given, bytes) else f"{given}\n".encode(errors="backslashreplace")
    try:
        if _is_a_database(file):
            raise ValueError("it is a database; name another file")
        if file.is_symlink() or (file.exists() and not file.is_file()):
            # A stream such as /dev/stdout may be a file that the shell appends to.
            with file.open("ab" if str(file).startswith(_STREAMS) else "wb") as stream:
                stream.write(content)
        else:
            with Folder(file.parent).replacing(file.name, "wb") as draft:
                if file.exists():
                    shutil.copymode(file, draft.name)
                draft.write(content)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {output}: {getattr(error, 'strerror', error)}") from None
    return file


def write_in_folder(folder: Path, name: str, content: bytes) -> Path:
    try:
        Folder(folder).write(name, content)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return folder / name


def file_name(words: Sequence[str]) -> str:
    """One of its own for any words, such as the conditions that chose some cells."""
    text = "_".join(words)
    name = re.sub(r"[^\w=,.+-]", "_", text, flags=re.ASCII)[:_LONGEST_NAME]
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return name if name == text else f"{name}-{digest}"


def _is_a_database(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as content:
        return content.read(len(_SQLITE)) == _SQLITE
