"""The names that a reader of a figure sees: titles, axis labels, legend labels and categories."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.category import StrCategoryLocator
from matplotlib.cbook import flatten
from matplotlib.colors import same_color
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, ScalarFormatter

_AUTOMATIC_LABEL = re.compile(r"_(child|container|collection|line|image)\d+|_no_?(legend|label).*")


class Name(NamedTuple):
    """An artist's stable `key`, such as ``axes 1, line 2``, and the `label` shown to the user."""

    key: str
    label: str

    def join(self, key: str, title: str = "") -> Name:
        """Return the name of the child `key`. A `title` replaces the child's number in the label."""
        label = f'{key.split()[0]} "{title}"' if title else key
        return Name(f"{self.key}, {key}", f"{self.label}, {label}")


def iterate_axes(figure: Figure) -> Iterator[tuple[Name, Any]]:
    """Yield each axes of `figure` with its name, insets and secondary axes included."""
    all_axes = (axes for parent in figure.axes for axes in (parent, *parent.child_axes))
    for number, axes in enumerate(all_axes, 1):
        title = get_title(axes)
        yield Name(f"axes {number}", f'axes "{title}"' if title else f"axes {number}"), axes


def iterate_artists(name: Name, axes: Any) -> Iterator[tuple[Name, Artist]]:
    """Yield the lines, collections, images and texts of `axes`, which is called `name`, with their names."""
    legend_labels = find_legend_labels(axes)
    groups = {"line": axes.lines, "collection": axes.collections, "image": axes.images, "text": axes.texts}
    for kind, artists in groups.items():
        for number, artist in enumerate(artists, 1):
            yield name.join(f"{kind} {number}", legend_labels.get(artist, "")), artist


def get_title(axes: Any) -> str:
    """Return the left, centre and right titles of `axes`, joined. A secondary axis has none."""
    if not isinstance(axes, Axes):
        return ""
    return " | ".join(filter(None, (axes.get_title("left"), axes.get_title(), axes.get_title("right"))))


def get_axis_label(axes: Axes, letter: str) -> str:
    """Return the label of the axis `letter` ("x" or "y"), or of one shared with it, or else `letter`."""
    shared = axes.get_shared_x_axes() if letter == "x" else axes.get_shared_y_axes()
    candidates = (getattr(item, f"{letter}axis") for item in (axes, *shared.get_siblings(axes)))
    return next(filter(None, (axis.get_label_text() for axis in candidates)), letter)


def get_author_label(artist: Any) -> str:
    """Return the label that the author gave an artist or container, or an empty string.

    A leading underscore, which keeps the label out of the legend, is removed.
    """
    label = str(artist.get_label() or "")
    return "" if _AUTOMATIC_LABEL.fullmatch(label) else " ".join(label.removeprefix("_").split())


def list_legends(axes: Axes) -> list[Legend]:
    return [child for child in axes.get_children() if isinstance(child, Legend)]


def find_legend_labels(axes: Axes) -> dict[Artist, str]:
    """Return the legend label of each artist of `axes` that has one.

    A line without a label of its own takes that of the only unclaimed legend entry with its style. This
    covers ``legend(["a", "b"])``, proxy handles, and a figure legend that serves several axes.
    """
    labels: dict[Artist, str] = {}
    for container in axes.containers:
        labels |= dict.fromkeys(flatten(container), get_author_label(container))
    for artist in (*axes.lines, *axes.collections, *axes.images, *axes.patches):
        is_proxy = isinstance(artist, Line2D) and not len(artist.get_path())
        if not is_proxy and (label := get_author_label(artist)):
            labels[artist] = label
    claimed = set(labels.values())
    entries = [
        (handle, " ".join(text.get_text().split()))
        for legend in (*list_legends(axes), *axes.figure.legends)
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=False)
        if isinstance(handle, Line2D)
    ]
    for line in axes.lines:
        if not labels.get(line) and line.get_transform() == axes.transData:
            matches = {text for handle, text in entries if _has_style(line, handle)} - claimed
            labels[line] = matches.pop() if len(matches) == 1 else ""
    return labels


def _has_style(line: Line2D, handle: Line2D) -> bool:
    return (
        same_color(line.get_color(), handle.get_color())
        and line.get_linestyle() in ("None", handle.get_linestyle())
        and str(line.get_marker()) in ("None", str(handle.get_marker()))
    )


def list_bar_categories(axes: Axes, bars: BarContainer) -> list[str] | list[float]:
    """Return the tick label of each bar if each has a fixed tick of its own, and otherwise the centres."""
    axis: Any
    if bars.orientation == "horizontal":
        axis, centres = axes.yaxis, [float(bar.get_y() + bar.get_height() / 2) for bar in bars]
    else:
        axis, centres = axes.xaxis, [float(bar.get_x() + bar.get_width() / 2) for bar in bars]
    if not isinstance(axis.get_major_locator(), FixedLocator | StrCategoryLocator):
        return centres
    formatter, ticks = axis.get_major_formatter(), axis.get_majorticklocs()
    texts = dict(zip(ticks, formatter.format_ticks(list(ticks)), strict=True))
    # Grouped bars are offset from their tick by less than half the spacing of 1.
    categories = [str(texts.get(tick, "")) for tick in np.round(centres)]
    is_distinct = all(categories) and len(set(categories)) == len(categories)
    return categories if is_distinct and not isinstance(formatter, ScalarFormatter) else centres
