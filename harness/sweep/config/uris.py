"""Between a SQLite file's path and its URI, in which SQLAlchemy reads % and ? as syntax."""

from pathlib import Path
from urllib.parse import unquote

_SQLITE = "sqlite:///"


def sqlite_uri(file: Path) -> str:
    return _SQLITE + str(file).replace("%", "%25").replace("?", "%3F")


def sqlite_file(uri: str) -> Path | None:
    """None for any other kind of store."""
    if not uri.startswith(_SQLITE):
        return None
    return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))


def absolute(typed: str) -> str:
    """A URI that means the same in any folder.

    Users paste paths into URIs, so the name of a folder that exists is taken as it is typed.
    """
    if not typed.startswith(_SQLITE):
        return typed
    path = typed.removeprefix(_SQLITE)
    folders = (path[: end + 1] for end in reversed(range(len(path))) if path[end] == "/")
    folder = next((each for each in folders if Path(each).expanduser().is_dir()), "")
    rest, mark, query = path.removeprefix(folder).partition("?")
    return sqlite_uri(Path(folder + unquote(rest)).expanduser().resolve()) + mark + query
