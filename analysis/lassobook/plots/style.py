"""The colours, dash patterns, markers and size that the figures share.

Importing this module applies the report's Matplotlib style, except to `rcParams` that were already changed.
"""

from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from lassobook.figure_style import apply_style

apply_style()

# References into the property cycle, so that a style file replaces them. The names are the default colours.
COLOURS = BLUE, RED, GREEN, PURPLE, ORANGE, SKY = "C0", "C1", "C2", "C3", "C4", "C5"
BLACK, GREY = "#000000", "#777777"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
MARKERS = ("o", "s", "^", "D", "v", "P")


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 2.5, **subplots: Any
) -> tuple[Figure, Any]:
    """Create a figure with constrained layout, as wide as ``rcParams["figure.figsize"]``.

    Parameters
    ----------
    rows, columns : int
        The shape of the grid of axes.
    height : float
        In inches.
    **subplots
        Passed to `Figure.subplots`.

    Returns
    -------
    figure : Figure
    axes : Axes or array of Axes
    """
    figure = Figure(figsize=(mpl.rcParams["figure.figsize"][0], height), layout="constrained")
    return figure, figure.subplots(rows, columns, **subplots)
