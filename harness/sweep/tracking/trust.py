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

_SCRYPT_COSTS = {"n": 2**14, "r": 8, "p": 1}  # those of scrypt's paper, for a login


def remember(uri: str) -> None:
    """Note that this user has named the store. Without a home folder, they must name it again."""
    if _leaves_this_machine(uri):
        with contextlib.suppress(OSError, RuntimeError):
            receipt = _receipt(uri)
            receipt.parent.mkdir(0o700, parents=True, exist_ok=True)
            receipt.touch()


def store_of(folder: Folder) -> str | None:
    """The store that holds a folder's runs, even if both have moved since; None if none does.

    One that this user would have to name raises `InputError`.
    """
    runs = folder.runs()
    if not {"uri", "parent"} <= runs.keys():
        return None
    uri = str(runs["uri"])
    if file := sqlite_file(uri):
        found = sqlite_store.holder_of(runs["parent"], file, folder.path.resolve())
        if found is None:
            return None
        uri = sqlite_uri(found)
    usual = os.environ.get("MLFLOW_TRACKING_URI", "")
    if uri.rstrip("/") == redact_uri(usual).rstrip("/"):
        return usual
    word = shlex.quote(f"tracking.uri={uri}")
    if HIDDEN in uri:
        raise InputError(f"the password of its store was not saved; add {word}, with the password")
    if _leaves_this_machine(uri) and not _is_remembered(uri):
        raise InputError(
            "its runs are on a server that you have not named, or named with other credentials; "
            f"if you trust it, add {word}"
        )
    return uri


def _leaves_this_machine(uri: str) -> bool:
    file = sqlite_file(uri)
    return file is None or mlflow_private.keeps_files_on_a_server(file)


def _is_remembered(uri: str) -> bool:
    with contextlib.suppress(OSError, RuntimeError):
        return _receipt(uri).exists()
    return False


def _receipt(uri: str) -> Path:
    """An empty file. Its name is a slow hash, since it depends on passwords."""
    named = json.dumps([uri.rstrip("/"), *map(os.environ.get, CREDENTIALS)])
    digest = hashlib.scrypt(named.encode(), salt=os.fsencode(Path.home()), **_SCRYPT_COSTS)
    return Path.home() / ".cache" / "carleman" / "stores" / digest.hex()[:32]
