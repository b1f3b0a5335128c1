"""Plots which columns of a sinusoid dictionary the LASSO selects."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from lassobook.plots.style import BLACK, BLUE, GREY, RED, new_figure
from lassobook.validation import FloatArray

DETAIL_HALF_WIDTH = 0.0125  # cycles per sample, around the strong tone
MIN_DOT_AREA, MAX_DOT_AREA = 1.5, 30  # square points


def plot_support_path(
    frequencies: FloatArray,
    lambdas: FloatArray,
    W: FloatArray,
    tone_frequencies: FloatArray,
    marked_lambdas: Sequence[float],
) -> Figure:
    """Mark each non-zero of `W` (M, J) at its frequency and its λ, with an area that grows with its size.

    The left panel shows all `frequencies` (M,), and the right panel those around `tone_frequencies[0]`.
    """
    figure, (overview, detail) = new_figure(1, 2, height=2.45, sharey=True, width_ratios=(2.1, 1))
    areas = _compute_dot_areas(W)
    detail_limits = tone_frequencies[0] - DETAIL_HALF_WIDTH, tone_frequencies[0] + DETAIL_HALF_WIDTH
    is_cosine = np.arange(len(W)) % 2 == 1
    for axes, (low, high) in ((overview, (0, 0.5)), (detail, detail_limits)):
        for label, is_kind, marker, colour in (
            ("Sine", ~is_cosine, "o", BLUE),
            ("Cosine", is_cosine, "^", RED),
        ):
            is_shown = is_kind & (low <= frequencies) & (frequencies <= high)
            columns, steps = np.nonzero(W * is_shown[:, None])
            points = frequencies[columns], lambdas[steps], areas[columns, steps]
            axes.scatter(*points, color=colour, marker=marker, linewidths=0, label=f"{label} column")
        style = {"linewidths": 0.8, "zorder": 0, "transform": axes.get_xaxis_transform()}
        axes.vlines(tone_frequencies, 0, 1, BLACK, "--", label="True frequency", **style)
        for lam in marked_lambdas:
            axes.axhline(lam, color=GREY, linestyle=":", linewidth=0.6, zorder=0, label=f"_λ = {lam:g}")
        axes.set(xlabel="Frequency (cycles per sample)", xlim=(low, high))
    overview.set(yscale="log", ylabel=r"Hyperparameter $\lambda$")
    overview.yaxis.set_major_formatter("{x:g}")
    legend = overview.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    for handle in legend.legend_handles[:2]:
        handle.set_sizes([MAX_DOT_AREA])
    detail.set_title("Detail of the strong tone", fontsize="small")
    return figure


def plot_frame_supports(frequencies_hz: FloatArray, W: FloatArray, frame_seconds: float) -> Figure:
    """Mark each non-zero of `W` (M, frames) at the centre of its frame and at its frequency."""
    figure, axes = new_figure(height=2.8)
    columns, frames = np.nonzero(W)
    times, areas = (frames + 0.5) * frame_seconds, _compute_dot_areas(W)[columns, frames]
    # As vector graphics, thousands of markers of different sizes take megabytes.
    axes.scatter(
        times,
        frequencies_hz[columns],
        areas,
        color=BLUE,
        linewidths=0,
        rasterized=True,
        label="Non-zero weights",
    )
    axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    axes.set(xlim=(0, W.shape[1] * frame_seconds), ylim=(0, 1.02 * frequencies_hz.max()))
    return figure


def _compute_dot_areas(W: FloatArray) -> FloatArray:
    return MIN_DOT_AREA + (MAX_DOT_AREA - MIN_DOT_AREA) * np.abs(W) / (np.abs(W).max() or 1.0)
