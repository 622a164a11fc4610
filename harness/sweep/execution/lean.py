"""Imported by the embedded Ray's driver and workers, which only pass plain data on.

Ray imports these libraries, where they are installed, to learn how to send their objects. That is
a third of such a process's start. Cells run in other processes, and may use them all.
"""

import sys

for name in ("numpy", "pyarrow", "starlette"):
    sys.modules.setdefault(name, None)  # type: ignore[arg-type]
