"""The one figure engine: curves, bands and panels, from plain arrays.

A `Chart` is plain data. matplotlib draws it for files and notebooks, and the report's page draws
the same chart in the browser. Importing this package does not import matplotlib.
"""

from harness.figures.chart import Chart, Panel
from harness.figures.content import Axis, Curve, Size, Style

__all__ = ["Axis", "Chart", "Curve", "Panel", "Size", "Style"]
