import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib import mathtext
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from lassobook.plots import new_figure
from lassobook.report.results.figures.export import export_figure


def export_default(figure):
    return export_figure(figure, 1e-6, 0, str)


def test_rounding_in_the_layout_does_not_change_the_bytes():
    def export_line(left):
        figure = Figure()
        figure.add_axes((left, 0.1, 0.7, 0.7), xticks=[], yticks=[]).plot([0, 1])
        return export_default(figure)[:3]

    assert export_line(0.1) == export_line(0.1 + 1e-15) != export_line(0.11)


def test_a_figure_is_laid_out_once_and_drawn_once_per_output(monkeypatch):
    calls, execute = [], ConstrainedLayoutEngine.execute
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda *a: (calls.append("layout"), execute(*a)))
    figure, _ = new_figure()
    figure.canvas.mpl_connect("draw_event", lambda event: calls.append("draw"))
    export_default(figure)
    assert calls == ["layout", "draw", "draw", "draw"]


def test_a_formula_is_parsed_once_per_font_size(monkeypatch):
    """Fails if Matplotlib changes the private interface that `share_mathtext_cache` uses."""
    formulas, parse = [], mathtext._mathtext.Parser.parse
    monkeypatch.setattr(mathtext._mathtext.Parser, "parse", lambda *a: (formulas.append(a[1]), parse(*a))[1])
    figure, axes = new_figure()
    axes.set_title(r"$\lambda^2$")
    export_default(figure)
    assert formulas == [r"$\lambda^2$"] * 2  # SVG takes its glyph outlines at a size of 100 points.


def test_a_figure_can_be_edited_and_saved_after_export():
    figure, axes = new_figure()
    canvas, dpi = figure.canvas, figure.dpi
    export_default(figure)
    top = axes.get_position().y1
    axes.set_title("Title")
    figure.savefig(io.BytesIO(), format="png")
    assert (figure.canvas, figure.dpi) == (canvas, dpi)
    assert axes.get_position().y1 < top - 0.03


@pytest.mark.parametrize("method", ["scatter", "plot"])
def test_many_points_are_rasterised_and_text_is_not(method):
    figure, axes = new_figure()
    getattr(axes, method)(*np.random.default_rng(0).normal(size=(2, 30_000)), marker=".", linewidth=0)
    axes.set_xlabel("Time")
    exported = export_default(figure)
    assert len(exported.svg) < 300_000 and len(exported.pdf) < 300_000
    assert b"<image" in exported.svg and b"<!-- Time -->" in exported.svg


def test_a_pyplot_figure_is_recorded_and_closed(record):
    def write(out):
        plt.plot([1, 2])
        plt.colorbar(plt.imshow(np.eye(2)))
        plt.tight_layout()
        out.figure("f", plt.gcf())

    _, layout = record(write)
    assert (layout.figures / "toy" / "f.pdf").read_bytes().startswith(b"%PDF")
    assert plt.get_fignums() == []


DATES = np.arange("2024-01-01", "2024-01-04", dtype="datetime64[D]")
X, Y = np.meshgrid(np.arange(3.0), np.arange(3.0))
GALLERY = {
    "polar": lambda f: f.add_subplot(projection="polar").bar([0, 1], [1, 2]),
    "3d": lambda f: (a := f.add_subplot(projection="3d"), a.plot_surface(X, Y, X), a.plot(*X), a.scatter(*X)),
    "statistics": lambda f: (
        a := f.add_subplot(),
        a.boxplot(X),
        a.violinplot(X + Y),
        a.hist(X),
        a.stem(X[0]),
    ),
    "fields": lambda f: (a := f.add_subplot(), a.quiver(X, Y, X, Y), a.streamplot(X, Y, X, Y, density=0.1)),
    "filled": lambda f: (
        a := f.add_subplot(),
        a.clabel(a.contour(X)),
        a.contourf(Y),
        a.hexbin(X, Y, gridsize=3),
    ),
    "shaded": lambda f: (
        a := f.add_subplot(),
        a.pcolormesh(X, shading="gouraud"),
        a.imshow(np.ones((2, 2, 3))),
    ),
    "dates": lambda f: (a := f.add_subplot(), a.plot(DATES, X[0]), a.annotate("a", (DATES[0], 1)), a.twinx()),
    "nested": lambda f: f.subfigures(1, 2)[0].subplots().inset_axes((0, 0, 0.5, 0.5)).secondary_xaxis("top"),
    "3d bars": lambda f: f.add_subplot(projection="3d").bar([0, 1], [1, 2], zs=1),
    "empty": lambda f: (a := f.add_subplot(), a.scatter([], []), a.bar([], []), a.fill_between([], [])),
}


@pytest.mark.parametrize("kind", GALLERY)
def test_standard_plot_types_are_exported(kind):
    figure = Figure()
    GALLERY[kind](figure)
    exported = export_default(figure)
    assert b"</svg>" in exported.svg and exported.snapshot.drawing
