import numpy as np
import pytest

from lassobook.plots import new_figure
from lassobook.report.results.figures.tables import extract_tables

DATES = np.array(["2024-01-01", "2024-01-02"], dtype="datetime64[D]")


def list_tables(figure):
    return [
        (table["title"], {column["name"]: column["values"] for column in table["columns"]})
        for table in extract_tables(figure)
    ]


def test_series_are_named_by_title_axis_label_and_legend_label():
    figure, (top, bottom) = new_figure(2, sharex=True)
    top.semilogy([1, 2, 3], [0.5, np.nan, 1.25e-12])
    top.semilogy([1, 2, 3], [3, 2, 1])
    top.legend(["treated", "control"])
    top.set(title="Trial", ylabel="Error")
    bottom.axvline(2.5, label="_Optimum")
    bottom.set_xlabel("Day")
    columns = {"Day": [1, 2, 3], "treated: Error": [0.5, None, 1.25e-12], "control: Error": [3, 2, 1]}
    assert list_tables(figure) == [("Trial: Error by Day", columns), ("Panel 2: Optimum", {"Day": [2.5]})]


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda axes: axes.bar(["a", "b"], [1, 2]), {"x": ["a", "b"], "y": [1, 2]}),
        (lambda axes: axes.barh([0, 1], [3, 4], tick_label=["a", "b"]), {"y": ["a", "b"], "x": [3, 4]}),
        (lambda axes: axes.hist([0, 0, 2], bins=2), {"x": [0.5, 1.5], "y": [2, 1]}),
        (lambda axes: axes.plot(DATES, [1, 2]), {"x": ["2024-01-01", "2024-01-02"], "y": [1, 2]}),
        (lambda axes: axes.plot([1.7e9, 1.7e9 + 5], [1, 2]), {"x": [1.7e9, 1.7e9 + 5], "y": [1, 2]}),
        (lambda axes: axes.scatter([1, 2], [3, 4], c=[5, 6]), {"x": [1, 2], "y": [3, 4], "value": [5, 6]}),
        (
            lambda axes: axes.fill_between([1, 2, 3], [4, 5, 6], [7, 8, 9]),
            {"x": [1, 2, 3], "y (lower)": [4, 5, 6], "y (upper)": [7, 8, 9]},
        ),
        (
            lambda axes: axes.vlines([1], 0, [5]),
            {"x (start)": [1], "y (start)": [0], "x (end)": [1], "y (end)": [5]},
        ),
        (
            lambda axes: axes.figure.colorbar(axes.imshow([[1, 2], [3, 4]]), label="dB"),
            {"x": [0, 1, 0, 1], "y": [0, 0, 1, 1], "dB": [1, 2, 3, 4]},
        ),
        (
            lambda axes: axes.pcolormesh([0, 2, 4], [0, 10], [[7, 8]]),
            {"x": [1, 3], "y": [5, 5], "value": [7, 8]},
        ),
        (
            lambda axes: axes.quiver([1, 2], [3, 4], 5, 6),
            {"x": [1, 2], "y": [3, 4], "U": [5, 5], "V": [6, 6]},
        ),
        (lambda axes: axes.pie([1, 3], labels=["a", "b"]), {"label": ["a", "b"], "fraction": [0.25, 0.75]}),
    ],
)
def test_each_plot_type_gives_its_input_data(draw, expected):
    figure, axes = new_figure()
    draw(axes)
    assert [columns for _, columns in list_tables(figure)] == [expected]
