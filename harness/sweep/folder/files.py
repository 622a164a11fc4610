"""The results folder. Every file is replaced whole, so a kill or a full disk tears none."""

import contextlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from harness.sweep.errors import InputError
from harness.sweep.folder.record import Record

FORMAT = 1
MANIFEST, TABLE, CONFIG, RUNS = "sweep.json", "results.csv", "config.yaml", "runs.json"
REPORT, TIMINGS, ARTIFACTS = "report.html", "timings.json", "artifacts"
VERDICT, VERDICT_TEXT = "verdict.json", "verdict.md"
_ADDED = (REPORT, VERDICT, VERDICT_TEXT, TIMINGS)
_DRAWINGS = ("reports", "plots")
"""The folders into which users also save files of their own."""
CONTENTS = (TABLE, CONFIG, RUNS, *_ADDED, *_DRAWINGS, ARTIFACTS, "cells", MANIFEST)
_PIECES = "cells/pieces"
_CELL_ID = "c" + "[0-9a-f]" * 15
ARTIFACT = re.compile(rf"{ARTIFACTS}/\w+/[^/]+")
"""The path of a cell's file. A folder may come from anyone, and name any other."""
_CELL = re.compile(_CELL_ID)
_OF_CELLS = (f"{ARTIFACTS}/{_CELL_ID}", f"cells/{_CELL_ID}.json", f"{_PIECES}/{_CELL_ID}.json")
SUPERSEDED = "superseded"
_DRAWN = ".drawn"
"""It lists what the harness wrote into `_DRAWINGS`."""
_PARTIAL = ".partial"


class Folder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    @classmethod
    def new(cls, parent: Path) -> "Folder":
        return cls(parent / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}")

    def manifest(self) -> dict[str, Any] | None:
        """The content of `sweep.json`; None if no sweep has used this folder."""
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            version = manifest["format"]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.path / MANIFEST} is damaged; --fresh sets it aside and computes afresh"
            ) from None
        if version > FORMAT:
            raise InputError(f"{self.path} has format {version}: it needs a newer carleman")
        return manifest

    def contents(self) -> list[str]:
        """What it holds under a sweep's names, less the files known to be the user's own."""
        names = [*CONTENTS]
        listing = self.path / _DRAWN
        if listing.exists() and (self.path / MANIFEST).exists():
            listed = listing.read_text("utf-8").splitlines()
            drawn = dict.fromkeys(name for name in listed if _is_drawing(name))
            stored = (self.path.glob(pattern) for pattern in _OF_CELLS)
            of_cells = [str(each.relative_to(self.path)) for found in stored for each in found]
            files = (name for name in names if name not in (*_DRAWINGS, ARTIFACTS, "cells"))
            names = [*drawn, *of_cells, *files]
        return [name for name in names if (self.path / name).exists()]

    def start_list_of_drawings(self) -> None:
        (self.path / _DRAWN).write_bytes(b"")

    def night(self) -> int | None:
        """Its number, if it holds a night, even an unfinished one."""
        manifest = self.manifest()
        if manifest is None:
            return None
        return manifest.get("night") or self.verdict().get("night")

    def verdict(self) -> dict[str, Any]:
        """A night's `verdict.json`; empty for any other sweep."""
        try:
            return dict(json.loads((self.path / VERDICT).read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise InputError(f"{self.path / VERDICT} is damaged") from None

    def record(self, cell: str) -> Record | None:
        """A cell's record; None if it is missing, or unreadable after a power cut."""
        try:
            return Record.from_json(json.loads((self.path / f"cells/{cell}.json").read_bytes()))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def records(self) -> Iterator[Record]:
        """Every stored cell, in the order of `results.csv`, read one at a time."""
        manifest = self.manifest()
        if manifest is None:
            raise InputError(f"{self.path} is not a results folder: it has no {MANIFEST}")
        return filter(None, map(self.record, manifest["cells"]))

    def runs(self) -> dict[str, Any]:
        """The content of `runs.json`: the MLflow runs of the last tracked command."""
        try:
            return json.loads((self.path / RUNS).read_bytes())
        except (FileNotFoundError, ValueError):
            return {"cells": {}}

    def experiment(self) -> str | None:
        """The `tracking.experiment` of the last sweep."""
        import yaml

        with contextlib.suppress(OSError, yaml.YAMLError, KeyError, TypeError):
            # The list of cells comes last, and may be long.
            settings = (self.path / CONFIG).read_bytes().partition(b"\ncells:")[0]
            return str(yaml.safe_load(settings)["tracking"]["experiment"])
        return None

    def is_whole(self, record: Record) -> bool:
        """Whether the cell is finished, and still has its files."""
        return not record.failed and all((self.path / name).exists() for name in record.artifacts)

    def pieces(self, cell: str) -> dict[str, Any]:
        """The work of a cell that a larger one can use. What cannot be read is done again."""
        try:
            return dict(json.loads((self.path / f"{_PIECES}/{cell}.json").read_bytes())["pieces"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}

    def files_of(self, cell: str) -> list[str]:
        """Those that it has of a cell, with the record last."""
        names = (f"{ARTIFACTS}/{cell}", f"{_PIECES}/{cell}.json", f"cells/{cell}.json")
        return [name for name in names if _CELL.fullmatch(cell) and (self.path / name).exists()]

    def store(
        self, record: Record, artifacts: dict[str, bytes], pieces: dict[str, Any] | None = None
    ) -> None:
        for name, content in artifacts.items():
            self.write(name, content)
        if pieces:
            kept = json.dumps({"format": FORMAT, "pieces": pieces}, separators=(",", ":"))
            self.write(f"{_PIECES}/{record.cell}.json", kept.encode())
        # Last, since a cell counts as finished once its record is there.
        stored = json.dumps({"format": FORMAT, **vars(record)}, separators=(",", ":"))
        self.write(f"cells/{record.cell}.json", stored.encode())

    def write(self, name: str, content: bytes) -> None:
        if _is_drawing(name) and (self.path / _DRAWN).exists():
            with (self.path / _DRAWN).open("a", encoding="utf-8") as listing:
                listing.write(f"{name}\n")
        with self.replacing(name, "wb") as file:
            file.write(content)

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        with self.replacing(name, "w") as file:
            json.dump({"format": FORMAT, **content}, file, indent=1)
            file.flush()
            os.fsync(file.fileno())

    @contextlib.contextmanager
    def replacing(self, name: str, mode: str) -> Iterator[IO[Any]]:
        target = self.path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}{_PARTIAL}")
        text: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
        try:
            with partial.open(mode, **({} if "b" in mode else text)) as file:
                yield file
            partial.replace(target)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


def _is_drawing(name: str) -> bool:
    return str(Path(name).parent) in _DRAWINGS


class Reserve:
    """Disk space set aside, so that the table can still be written when the disk fills up."""

    def __init__(self, folder: Folder) -> None:
        self._file, self._size = folder.path / ".reserve", 0

    def keep(self, size: int) -> None:
        if size > self._size:
            more = size - self._size + max(size // 4, 1 << 14)
            with self._file.open("ab") as file:
                for start in range(0, more, 1 << 20):
                    file.write(bytes(min(more - start, 1 << 20)))
            self._size += more

    def release(self) -> None:
        self._file.unlink(missing_ok=True)
        self._size = 0
