"""Writing a page or a table where the user asks for it."""

import os
import shutil
from pathlib import Path

from harness.sweep.errors import InputError
from harness.sweep.folder.files import CONTENTS, REPORT, Folder


def write_output(output: str | Path, text: str) -> Path:
    """Write a file of the user's choice, unless it is one of a sweep's own."""
    file = Path(output).expanduser()
    target = Path(os.path.realpath(file))
    if target.name in set(CONTENTS) - {REPORT} and Folder(target.parent).manifest():
        raise InputError(f"--output {output} would replace part of the results; name another file")
    content = f"{text}\n".encode(errors="backslashreplace")
    try:
        if _is_shared(file):
            file.write_bytes(content)
        else:
            with Folder(file.parent).replacing(file.name, "wb") as draft:
                if file.exists():
                    shutil.copymode(file, draft.name)
                draft.write(content)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {output}: {getattr(error, 'strerror', error)}") from None
    return file


def _is_shared(file: Path) -> bool:
    """Whether it is a link, a device or a pipe, which a new file would not stand in for."""
    if file.is_symlink():
        return True
    return file.exists() and (not file.is_file() or file.stat().st_nlink > 1)
