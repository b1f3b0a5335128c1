"""The plotted data of a figure as titled tables with named columns, for the reader."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryConverter
from matplotlib.collections import FillBetweenPolyCollection, LineCollection, QuadMesh
from matplotlib.colors import LogNorm
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.contour import ContourSet
from matplotlib.dates import DateLocator, num2date
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, StepPatch, Wedge
from matplotlib.quiver import Quiver
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike

from lassobook.report.results.figures import labels
from lassobook.report.results.precision import compute_peak, convert_to_floats, round_array

_DIGIT_COUNT = 6
_MAX_PIXEL_COUNT = 1_000_000  # A larger image has no table.


class _Column(NamedTuple):
    name: str
    values: list[Any]


class _Series(NamedTuple):
    """The columns of one artist. Functions of the same first column are merged into one table."""

    label: str
    columns: list[_Column]
    is_function: bool = False


def extract_tables(figure: Figure) -> list[dict[str, Any]]:
    """Return the data of a drawn `figure`.

    Returns
    -------
    list of dict
        Each is ``{"title": str, "columns": [{"name": str, "values": list}]}``. The columns of a table have
        equal lengths, and hold numbers at about six significant digits, strings, and None for a gap.
    """
    all_axes = [
        axes
        for _, axes in labels.iterate_axes(figure)
        if isinstance(axes, Axes) and axes.get_label() != "<colorbar>"
    ]
    tables = []
    for number, axes in enumerate(all_axes, 1):
        title = labels.get_title(axes) or (f"Panel {number}" if len(all_axes) > 1 else "")
        groups: dict[object, list[_Series]] = {}
        for index, series in enumerate(_extract_series(axes)):
            if (first := series.columns[0]).values:
                key = (first.name, *first.values) if series.is_function else index
                groups.setdefault(key, []).append(series)
        for group in groups.values():
            columns = group[0].columns[:1] + [
                _Column(f"{series.label}: {name}" if len(group) > 1 else name, values)
                for series in group
                for name, values in series.columns[1:]
            ]
            subtitle = (
                group[0].label if len(group) == 1 else f"{group[0].columns[1].name} by {columns[0].name}"
            )
            tables.append(
                {
                    "title": ": ".join(filter(None, (title, subtitle))),
                    "columns": list(_number_duplicate_names(columns)),
                }
            )
    return tables


def _number_duplicate_names(columns: list[_Column]) -> Iterator[dict[str, Any]]:
    counts: Counter[str] = Counter()
    for name, values in columns:
        counts[name] += 1
        yield {"name": name if counts[name] == 1 else f"{name} ({counts[name]})", "values": values}


def _list_numbers(values: ArrayLike, *, is_logarithmic: bool = False) -> list[Any]:
    array = convert_to_floats(values).ravel()
    is_finite = np.isfinite(array)
    if is_logarithmic:
        array = np.array([float(f"{value:.{_DIGIT_COUNT}g}") for value in array.tolist()])
    elif is_finite.any():
        # The range decides if it is below the peak, as for timestamps.
        peak, value_range = compute_peak(array), float(np.ptp(array[is_finite]))
        array = round_array(array, _DIGIT_COUNT, value_range if 1e-9 * peak < value_range < peak else peak)
    return np.where(is_finite, array.astype(object), np.array(None)).tolist()


def _create_column(axes: Axes, letter: str, values: ArrayLike, qualifier: str = "") -> _Column:
    """Return `values` in the units of the axis `letter`: categories, ISO dates or numbers."""
    axis: Axis = getattr(axes, f"{letter}axis")
    name = labels.get_axis_label(axes, letter) + (f" ({qualifier})" if qualifier else "")
    numbers = convert_to_floats(values).ravel()
    if isinstance(axis.get_major_locator(), DateLocator):
        dates = (num2date(number).isoformat() if np.isfinite(number) else None for number in numbers)
        return _Column(name, [date and date.removesuffix("T00:00:00+00:00") for date in dates])
    if isinstance(axis.get_converter(), StrCategoryConverter) and np.all(numbers == np.round(numbers)):
        return _Column(name, list(axis.get_major_formatter().format_ticks(numbers.tolist())))
    return _Column(name, _list_numbers(numbers, is_logarithmic=axis.get_scale() != "linear"))


def _create_point_columns(axes: Axes, artist: Any, points: ArrayLike, qualifier: str = "") -> list[_Column]:
    """Return the x and y columns of `points`, without a coordinate that is a fraction of the axes."""
    transform = artist.get_transform()
    is_data = transform is not axes.get_yaxis_transform(), transform is not axes.get_xaxis_transform()
    coordinates = convert_to_floats(points).reshape(-1, 2).T
    return [
        _create_column(axes, letter, values, qualifier)
        for letter, values, is_included in zip("xy", coordinates, is_data, strict=True)
        if is_included
    ]


def _create_value_column(artist: Any, values: ArrayLike) -> _Column:
    """Return colour-mapped `values`, named by a colour bar of `artist` or of the same limits."""
    mappables = [artist, *(item for axes in artist.figure.axes for item in (*axes.images, *axes.collections))]
    bars = [item.colorbar for item in mappables if item.colorbar and item.get_clim() == artist.get_clim()]
    name = next(filter(None, (bar.long_axis.get_label_text() for bar in bars)), "value")
    return _Column(name, _list_numbers(values, is_logarithmic=isinstance(artist.norm, LogNorm)))


def _extract_series(axes: Any) -> Iterator[_Series]:
    legend_labels = labels.find_legend_labels(axes)
    # The caps of error bars repeat the ends of the bars.
    caps = {cap for item in axes.containers if isinstance(item, ErrorbarContainer) for cap in item.lines[1]}
    for number, line in enumerate(axes.lines, 1):
        if line not in caps:
            yield _extract_line(axes, line, legend_labels.get(line) or f"Line {number}")
    if axes.name == "3d":
        return  # The other artists expose only projected coordinates.
    bar_containers = [container for container in axes.containers if isinstance(container, BarContainer)]
    for number, bars in enumerate(bar_containers, 1):
        yield _extract_bars(axes, bars, labels.get_author_label(bars) or f"Bars {number}")
    for number, collection in enumerate(axes.collections, 1):
        yield _extract_collection(axes, collection, legend_labels.get(collection) or f"Series {number}")
    for number, image in enumerate(axes.images, 1):
        if np.prod(image.get_size()) <= _MAX_PIXEL_COUNT:
            yield _Series(legend_labels.get(image) or f"Image {number}", _extract_image(axes, image))
    for number, patch in enumerate(axes.patches, 1):
        if isinstance(patch, Polygon | StepPatch) and patch.get_data_transform() == axes.transData:
            columns = _create_point_columns(axes, patch, patch.get_path().vertices)
            yield _Series(legend_labels.get(patch) or f"Outline {number}", columns)
    if wedges := [patch for patch in axes.patches if isinstance(patch, Wedge)]:
        names = [legend_labels.get(wedge) or f"Wedge {number}" for number, wedge in enumerate(wedges, 1)]
        fractions = _list_numbers([(wedge.theta2 - wedge.theta1) / 360 for wedge in wedges])
        yield _Series("Wedges", [_Column("label", names), _Column("fraction", fractions)])


def _extract_line(axes: Axes, line: Line2D, label: str) -> _Series:
    if hasattr(line, "get_data_3d"):
        names = (getattr(axes, f"get_{letter}label")() or letter for letter in "xyz")
        return _Series(label, list(map(_Column, names, map(_list_numbers, line.get_data_3d()), strict=True)))
    columns = _create_point_columns(axes, line, line.get_xydata())
    if len(columns) == 1:  # axhline or axvline
        return _Series(label, [_Column(columns[0].name, list(dict.fromkeys(columns[0].values)))])
    return _Series(label, columns, is_function=True)


def _extract_bars(axes: Axes, bars: Any, label: str) -> _Series:
    position_letter, value_letter = "yx" if bars.orientation == "horizontal" else "xy"
    categories: list[Any] = labels.list_bar_categories(axes, bars)
    if categories and isinstance(categories[0], str):
        positions = _Column(labels.get_axis_label(axes, position_letter), categories)
    else:
        positions = _create_column(axes, position_letter, categories)
    return _Series(label, [positions, _create_column(axes, value_letter, bars.datavalues)], is_function=True)


def _extract_collection(axes: Axes, collection: Any, label: str) -> _Series:
    values = collection.get_array()
    if isinstance(collection, QuadMesh):
        points = np.asarray(collection.get_coordinates())
        if values is None or points[..., 0].size != values.size:  # Flat shading has one value per cell.
            points = (points[:-1, :-1] + points[1:, 1:]) / 2
        columns = _create_point_columns(axes, collection, points)
    elif not isinstance(collection.get_offset_transform(), IdentityTransform):
        columns = _create_point_columns(axes, collection, collection.get_offsets())
        if isinstance(collection, Quiver):
            row_count = len(columns[0].values)
            columns += [
                _Column(key, _list_numbers(np.resize(getattr(collection, key), row_count))) for key in "UV"
            ]
        elif (
            hasattr(collection, "get_sizes")
            and len(sizes := collection.get_sizes()) == len(columns[0].values) > 1
        ):
            columns.append(_Column("marker area (pt²)", _list_numbers(sizes)))
    else:
        return _extract_paths(axes, collection, label)
    if values is not None and values.size == len(columns[0].values):
        columns.append(_create_value_column(collection, values))
    return _Series(label, columns)


def _extract_paths(axes: Axes, collection: Any, label: str) -> _Series:
    paths = [convert_to_floats(path.vertices) for path in collection.get_paths()]
    vertices = np.concatenate([np.empty((0, 2)), *paths])
    if isinstance(collection, FillBetweenPolyCollection) and paths:
        # Each polygon is a start vertex, one boundary, an end vertex, the other reversed, and a closing one.
        first = np.concatenate([path[1 : len(path) // 2] for path in paths])
        second = np.concatenate([path[-2 : len(path) // 2 : -1] for path in paths])
        position_letter, value_letter = "xy" if collection.t_direction == "x" else "yx"  # type: ignore[attr-defined]
        index = "xy".index(value_letter)
        columns = [
            _create_column(axes, position_letter, first[:, 1 - index]),
            _create_column(axes, value_letter, np.minimum(first, second)[:, index], "lower"),
            _create_column(axes, value_letter, np.maximum(first, second)[:, index], "upper"),
        ]
        return _Series(label, columns, is_function=True)
    if isinstance(collection, LineCollection) and all(len(path) == 2 for path in paths):
        starts = _create_point_columns(axes, collection, vertices[::2], "start")
        return _Series(label, starts + _create_point_columns(axes, collection, vertices[1::2], "end"))
    is_contour = isinstance(collection, ContourSet)
    identifiers = collection.levels[: len(paths)] if is_contour else range(1, len(paths) + 1)
    repeated = np.repeat(np.resize(identifiers, len(paths)), [len(path) for path in paths])
    columns = _create_point_columns(axes, collection, vertices)
    return _Series(label, [*columns, _Column("level" if is_contour else "path", _list_numbers(repeated))])


def _extract_image(axes: Axes, image: AxesImage) -> list[_Column]:
    """Return one row per pixel, with the coordinates of its centre."""
    values = np.ma.asarray(image.get_array())
    row_count, column_count = values.shape[:2]
    left, right, bottom, top = image.get_extent()
    first, last = (top, bottom) if image.origin == "upper" else (bottom, top)
    x = _create_column(axes, "x", left + (right - left) * (np.arange(column_count) + 0.5) / column_count)
    y = _create_column(axes, "y", first + (last - first) * (np.arange(row_count) + 0.5) / row_count)
    columns = [
        _Column(x.name, x.values * row_count),
        _Column(y.name, [value for value in y.values for _ in range(column_count)]),
    ]
    if values.ndim == 2:
        return [*columns, _create_value_column(image, values)]
    channels = map(_list_numbers, np.moveaxis(values, 2, 0))
    return [*columns, *map(_Column, ("red", "green", "blue", "alpha"), channels, strict=False)]
