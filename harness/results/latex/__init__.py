"""Results in LaTeX: `text`, `values`, the `tables` that hold them, and their `layout`."""
