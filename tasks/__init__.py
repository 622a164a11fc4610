"""The tasks of a sweep: a cell in, rows and artifacts out."""
