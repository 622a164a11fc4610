"""The embedded store: a SQLite file with `mlruns/` beside it, which may be moved or copied."""

import contextlib
import re
import shlex
import sqlite3
from pathlib import Path
from urllib.parse import unquote

import filelock

from harness.sweep.config.uris import sqlite_uri
from harness.sweep.errors import InputError
from harness.sweep.tracking import mlflow_private

# The harness keeps a run's files in mlruns/<run>, and MLflow itself in mlruns/<experiment>/<run>.
_OF_A_RUN = re.compile(r"(?:file://)?(/(?:.*/)?mlruns)/((?:\d+/)?[0-9a-f]{32}/artifacts)")
_OF_AN_EXPERIMENT = re.compile(r"(?:file://)?/(?:.*/)?mlruns(?:/\d+)?|mlflow-artifacts:/\d+")


def artifact_root(file: Path) -> str:
    return (file.absolute().parent / "mlruns").as_uri()


def require_readable(file: Path) -> None:
    try:
        mlflow_private.read_schema(file)
    except sqlite3.Error as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damaged(file, error) from None
        raise InputError(f"cannot open {file}: {error}") from None


def _damaged(file: Path, error: sqlite3.Error) -> InputError:
    upload = shlex.join(["carleman", "upload", "OUT", f"tracking.uri={sqlite_uri(file)}"])
    return InputError(
        f"{file} is damaged: {error}. Restore it from a backup, or move it away and fill a new one "
        f"with `{upload}`"
    )


def follow_move(file: Path) -> None:
    """Point the store's runs at their files, if it has moved."""

    def new_place(uri: str) -> str | None:
        match = _OF_A_RUN.fullmatch(uri)
        if not match:
            return None
        old = Path(unquote(match[1]) if uri.startswith("file:") else match[1], match[2])
        # Where the database alone was moved, the files that stayed behind are still the run's.
        has_moved = (file.parent / "mlruns" / match[2]).exists() or not old.exists()
        return f"{artifact_root(file)}/{match[2]}" if has_moved else None

    try:
        mlflow_private.move_runs(file, artifact_root(file), new_place)
    except sqlite3.Error as error:  # a store that may only be read is still of use
        if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT:
            raise _damaged(file, error) from None


def keep_files_beside(file: Path, experiment: str, location: str) -> None:
    """Have an experiment's next runs keep their files beside the store, wherever it is now.

    An experiment that was made in the UI keeps them on a server, which a sweep here has not.
    Any other place was somebody's choice, and stays.
    """
    if location != artifact_root(file) and _OF_AN_EXPERIMENT.fullmatch(location):
        mlflow_private.move_experiment(file, experiment, artifact_root(file))


def holder_of(run_id: str, file: Path, folder: Path) -> Path | None:
    """The store that holds a run: one that was moved along with its `folder`, or else `file`."""
    tails = [Path(*file.parts[start:]) for start in range(len(file.parts) - 1, 0, -1)]
    near = [parent / tail for parent in (folder, *folder.parents) for tail in tails]
    return next((each for each in [*near, file] if mlflow_private.holds_run(each, run_id)), None)


def create_once(file: Path) -> None:
    """Build the schema under another name, since one that is half made stays broken for good."""
    if file.exists() and file.stat().st_size:
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{file}.lock"):
        if file.exists() and file.stat().st_size:
            return
        draft = file.with_name(f"{file.name}.new")
        for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
            leftover.unlink(missing_ok=True)
        mlflow_private.create_tables(draft)
        with contextlib.closing(sqlite3.connect(draft)) as database:
            database.execute("PRAGMA journal_mode=WAL")  # readers and a writer at once
        draft.replace(file)


def sync_less_often() -> None:
    """In this process, let SQLite stores in WAL mode skip the wait for the disk at each commit.

    A power cut can then lose the last runs, which are uploaded again, but cannot corrupt the file.
    """
    from sqlalchemy import Engine, event

    def configure(link: object, _: object) -> None:
        if isinstance(link, sqlite3.Connection) and link.execute(
            "PRAGMA journal_mode"
        ).fetchone() == ("wal",):
            link.execute("PRAGMA synchronous=NORMAL")

    event.listen(Engine, "connect", configure)
