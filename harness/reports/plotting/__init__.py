"""Any column against any key: `points` from rows, `lines` from points, and the `chart`."""
