"""Writing a page or a table where the user asks for it."""

from pathlib import Path

from harness.sweep.errors import InputError
from harness.sweep.folder.files import CONTENTS, REPORT, Folder


def write_output(output: str, text: str) -> Path:
    """Replace a file of the user's choice, unless it is one of a sweep's own."""
    file = Path(output).expanduser()
    if file.name in set(CONTENTS) - {REPORT} and Folder(file.parent).manifest():
        raise InputError(f"--output {output} would replace part of the results; name another file")
    try:
        Folder(file.parent).write(file.name, f"{text}\n".encode(errors="backslashreplace"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {output}: {getattr(error, 'strerror', error)}") from None
    return file
