"""The error against λ, with the values that each selection rule chooses."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from lassobook.experiments.appendix.checks import BAND_QUANTILES
from lassobook.experiments.appendix.tuning import LAMBDA_RATIOS, RULES, TuningStudy
from lassobook.plots.appendix.axes import draw_samples, set_log_scales
from lassobook.plots.style import BLACK, BLUE, GREEN, RED, new_figure


def plot_tuning(gaussian_studies: Sequence[TuningStudy], dictionary_study: TuningStudy) -> Figure:
    """Draw one panel for each of two Gaussian studies, and one for the dictionary."""
    figure, row = new_figure(1, 3, height=2.35)
    titles = [*(f"Gaussian, σ = {study.sigma:g}" for study in gaussian_studies), "Dictionary"]
    for axes, letter, title, study in zip(
        row, "abc", titles, [*gaussian_studies, dictionary_study], strict=True
    ):
        draw_samples(axes, LAMBDA_RATIOS, study.errors, BLUE, "o", "Median error")
        axes.axvline(1, color=BLACK, linestyle=":", linewidth=0.9, label=RULES[0])
        for index, height, style, colour in ((1, 0.13, "s-", RED), (2, 0.05, "D-", GREEN)):
            band = np.quantile(study.chosen_ratios[:, index], BAND_QUANTILES)
            transform = axes.get_xaxis_transform()
            axes.plot(
                band,
                [height] * 3,
                style,
                color=colour,
                markevery=[1],
                transform=transform,
                label=RULES[index],
            )
        set_log_scales(axes, x=(1, 3), y=(1, 2, 5))
        lower, upper = axes.get_ylim()
        axes.set(
            title=f"({letter}) {title}",
            xlabel=r"$\lambda\,/\,\lambda_\mathrm{theory}$",
            ylabel="Error of the fit" if study is dictionary_study else "NSE",
            ylim=(lower * (lower / upper) ** 0.2, upper),
        )
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
