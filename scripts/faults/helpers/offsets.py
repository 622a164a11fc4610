"""It is imported while a cell runs, from a folder with no `__init__.py`."""

OFFSET = 0.0
