"""Elements that the appendix's figures share."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from lassobook.experiments.appendix.checks import BAND_QUANTILES


def draw_samples(
    axes: Axes,
    x: ArrayLike,
    samples: ArrayLike,
    colour: str,
    marker: str,
    label: str = "_Median of the trials",
) -> None:
    """Draw the median of each column of `samples` (trials, points) inside a band of quantiles."""
    lower, median, upper = np.quantile(np.asarray(samples), BAND_QUANTILES, axis=0)
    axes.fill_between(
        x, lower, upper, color=colour, alpha=0.2, linewidth=0, label="_Middle 80% of the trials"
    )
    axes.plot(x, median, marker, color=colour, markersize=3.5, label=label)


def set_log_scales(axes: Axes, *, x: Sequence[float] = (), y: Sequence[float] = ()) -> None:
    """Make an axis logarithmic, with plain labels at the given multiples of each power of ten."""
    if x:
        axes.set_xscale("log")
        _set_log_ticks(axes.xaxis, x)
    if y:
        axes.set_yscale("log")
        _set_log_ticks(axes.yaxis, y)


def _set_log_ticks(axis: Axis, multiples: Sequence[float]) -> None:
    axis.set_major_locator(LogLocator(subs=multiples, numticks=12))
    axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
