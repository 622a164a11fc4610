"""Which store to use for a folder's runs. A folder may come from anyone, and name any server.

A client shows its credentials to whatever server it is given. So a server that a folder names is
used only if this user has named it too, with the credentials that are set now.
"""

import contextlib
import hashlib
import json
import os
import shlex
from pathlib import Path

from harness.sweep.config.uris import sqlite_file, sqlite_uri
from harness.sweep.errors import InputError
from harness.sweep.folder.files import Folder
from harness.sweep.redaction import CREDENTIALS, HIDDEN, redact_uri
from harness.sweep.tracking import mlflow_private, sqlite_store

_NOT_NAMED = "that you have not named, or named with other credentials"
_SCRYPT_COSTS = {"n": 2**14, "r": 8, "p": 1}  # those of scrypt's paper, for a login


def remember(uri: str) -> None:
    """Note that this user has named a server. Without a home folder, they must name it again."""
    with contextlib.suppress(OSError, RuntimeError):
        receipt = _receipt(uri)
        receipt.parent.mkdir(0o700, parents=True, exist_ok=True)
        receipt.touch()


def require_named_servers(file: Path) -> None:
    """A SQLite store may come with a folder, and keep its runs' files on any server."""
    for server in mlflow_private.servers_of_files(file):
        if not _is_remembered(server):
            command = shlex.join(["carleman", "ui", f"tracking.uri={server}"])
            raise InputError(
                f"it keeps files on a server {_NOT_NAMED}; if you trust it, name it once with "
                f"`{command}`"
            )


def store_of(folder: Folder) -> str | None:
    """The store that holds a folder's runs, even if both have moved since; None if none does.

    One that this user would have to name raises `InputError`.
    """
    runs = folder.runs()
    if not {"uri", "parent"} <= runs.keys():
        return None
    uri = str(runs["uri"])
    file = sqlite_file(uri)
    if file:
        found = sqlite_store.holder_of(runs["parent"], file, folder.path.resolve())
        return sqlite_uri(found) if found else None
    usual = os.environ.get("MLFLOW_TRACKING_URI", "")
    if uri.rstrip("/") == redact_uri(usual).rstrip("/"):
        return usual
    word = shlex.quote(f"tracking.uri={uri}")
    if HIDDEN in uri:
        raise InputError(f"the password of its store was not saved; add {word}, with the password")
    if not _is_remembered(uri):
        raise InputError(f"its runs are on a server {_NOT_NAMED}; if you trust it, add {word}")
    return uri


def _is_remembered(uri: str) -> bool:
    with contextlib.suppress(OSError, RuntimeError):
        return _receipt(uri).exists()
    return False


def _receipt(uri: str) -> Path:
    """An empty file. Its name is a slow hash, since it depends on passwords."""
    named = json.dumps([uri.rstrip("/"), *map(os.environ.get, CREDENTIALS)])
    digest = hashlib.scrypt(named.encode(), salt=os.fsencode(Path.home()), **_SCRYPT_COSTS)
    return Path.home() / ".cache" / "carleman" / "stores" / digest.hex()[:32]
