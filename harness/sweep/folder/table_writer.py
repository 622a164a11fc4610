"""Keeps `results.csv` in step with the cells' records, without holding their rows."""

import sys
import time

from harness.sweep.folder.files import MANIFEST, Folder, Reserve
from harness.sweep.folder.record import Record
from harness.sweep.folder.table import estimated_size, is_table_complete, write_table

_TABLE_EVERY = 30.0


class TableWriter:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._shapes: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {}
        self._reserve, self._table_bytes = Reserve(folder), 0
        self._next_table = time.monotonic() + _TABLE_EVERY

    def note(self, record: Record) -> None:
        self._table_bytes += estimated_size(record)
        self._shapes[record.cell] = (tuple(record.keys), tuple(map(sys.intern, record.columns)))

    def reserve_space(self) -> None:
        self._reserve.keep(self._table_bytes)

    def release_space(self) -> None:
        self._reserve.release()

    @property
    def is_due(self) -> bool:
        """Whether to write the table again: it may take 2% of the driver's time."""
        return time.monotonic() > self._next_table

    def write(self, is_last: bool) -> None:
        """`is_last` says that this command will store no further cell."""
        started = time.monotonic()
        manifest = self.folder.manifest() or {}
        order = manifest["cells"]
        shapes = dict.fromkeys(self._shapes[cell] for cell in order if cell in self._shapes)
        keys = sorted({key for keys, _ in shapes for key in keys})
        columns = [column for _, columns in shapes for column in columns]
        write_table(self.folder, self.folder.records(), [*keys, *columns])
        if is_last and not is_table_complete(manifest):
            self.folder.write_json(MANIFEST, manifest | {"table_of": len(manifest["invocations"])})
        self._next_table = time.monotonic() + max(_TABLE_EVERY, 50 * (time.monotonic() - started))
