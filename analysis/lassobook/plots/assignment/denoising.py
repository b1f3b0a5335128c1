"""The figures of Task 7."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lassobook.plots.assignment.cross_validation import LAMBDA_LABEL
from lassobook.plots.style import BLACK, BLUE, GREY, RED, new_figure
from lassobook.validation import FloatArray

if TYPE_CHECKING:
    from lassobook.experiments.assignment import LambdaSearch

DECIBEL_RANGE = (-15, 30)


def plot_spectrograms(powers: Mapping[str, FloatArray], seconds: float, fs: int) -> Figure:
    """Plot titled spectrograms (frequencies, times) in one row. Their unit is the noise power."""
    figure, panels = new_figure(1, len(powers), height=2.3, sharex=True, sharey=True, squeeze=False)
    low, high = DECIBEL_RANGE
    for axes, (title, power) in zip(panels.flat, powers.items(), strict=True):
        image = axes.imshow(
            10 * np.log10(np.clip(power, 10 ** (low / 10), 10 ** (high / 10))),
            origin="lower",
            aspect="auto",
            interpolation="none",
            extent=(0, seconds, 0, fs / 2000),
            vmin=low,
            vmax=high,
        )
        axes.set(title=title, xlabel="Time (s)", ylabel="Frequency (kHz)")
        axes.label_outer()
    figure.colorbar(image, ax=panels, label="Power / noise power (dB)", pad=0.02)
    return figure


def plot_lambda_search(search: LambdaSearch, lambda_hat: float) -> Figure:
    """Plot the estimated error against λ, and the true error if known."""
    figure, axes = new_figure(height=2.0)
    lambdas, _, estimates, true_errors = zip(*search.evaluations, strict=True)
    values = [estimate.value for estimate in estimates]
    axes.plot(lambdas, values, "o-", color=BLUE, markersize=3, label=r"Estimated error $\hat R$")
    if None not in true_errors:
        axes.plot(lambdas, true_errors, "^:", color=RED, markerfacecolor="none", label="True error $R$")
    axes.axhline(1, color=GREY, linestyle="-", linewidth=0.8, label="No denoising")
    for lam, dash, label in (
        (lambda_hat, "--", r"$\hat\lambda$ of Task 6"),
        (search.best_lambda, "-.", r"$\lambda^\star$, the best"),
    ):
        axes.axvline(lam, color=BLACK, linestyle=dash, linewidth=0.8, zorder=0, label=label)
    axes.set(xscale="log", xlabel=LAMBDA_LABEL, ylabel="Relative error")
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right center")
    return figure
