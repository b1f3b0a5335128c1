"""The differences between a notebook's baseline and its new results."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from lassobook.report.drift.baseline import Baseline
from lassobook.report.drift.difference import ABSENT, Change, Difference
from lassobook.report.drift.format1 import compare_sketches
from lassobook.report.drift.snapshots import compare_snapshots
from lassobook.report.layout import ReportLayout
from lassobook.report.results.snapshot import read_snapshot
from lassobook.report.results.store import ARRAY_KINDS, Entry, Results


def compare_results(baseline: Baseline, results: Results, layout: ReportLayout) -> list[Difference]:
    """Return the differences that exceed the tolerances of `baseline`, and the changed tolerances.

    `layout` holds the snapshots of `results`.
    """
    old_entries, new_entries = _index_entries(baseline.results), _index_entries(results)
    differences = []
    for kind, name in old_entries | new_entries:
        old, new = old_entries.get((kind, name)), new_entries.get((kind, name))
        if old is None or new is None:
            changes = [Change("", _summarise_entry(kind, old), _summarise_entry(kind, new))]
        else:
            changes = list(_compare_options(old, new))
            if kind == "table":
                changes += _compare_tables(old, new)
            elif kind not in ARRAY_KINDS:
                changes += _compare_values("", old["value"], new["value"], old)
            else:
                snapshot = read_snapshot(layout.resolve_address(new["snapshot"]))
                if baseline.format_version == 1:
                    changes += compare_sketches(old["value"], snapshot)
                else:
                    changes += compare_snapshots(old["value"], snapshot)
        differences += [Difference(baseline.notebook, kind, name, *change) for change in changes]
    return differences


def _index_entries(results: Results) -> dict[tuple[str, str], Entry]:
    return {(kind, name): entry for kind, entries in results.items() for name, entry in entries.items()}


def _summarise_entry(kind: str, entry: Entry | None) -> Any:
    if entry is None:
        return ABSENT
    return f"({kind})" if kind in (*ARRAY_KINDS, "table") else entry["value"]


def _compare_options(old: Entry, new: Entry) -> Iterator[Change]:
    for key in ("rtol", "atol"):
        # A tolerance may be computed from data, and then varies in its last digits.
        if key in old and not math.isclose(old[key], new[key], rel_tol=1e-3):
            yield Change(f"tolerance {key}", old[key], new[key])
    if old.get("format") != new.get("format"):
        yield Change("format", old.get("format"), new.get("format"))


def _compare_values(part: str, old: Any, new: Any, entry: Entry) -> Iterator[Change]:
    """Compare two scalars. Only finite floats have a tolerance, which is that of `entry`."""
    if old == new:
        return
    is_inexact = isinstance(old, float) and isinstance(new, float) and math.isfinite(old)
    tolerance = entry["atol"] + entry["rtol"] * abs(old) if is_inexact else 0
    if not is_inexact or abs(new - old) > tolerance:
        yield Change(part, old, new, tolerance)


def _compare_tables(old: Entry, new: Entry) -> Iterator[Change]:
    old_header, new_header = old["value"]["header"], new["value"]["header"]
    for number, titles in enumerate(zip_longest(old_header, new_header, fillvalue=ABSENT), 1):
        yield from _compare_values(f"title of column {number}", titles[0], titles[1], old)
    old_rows, new_rows = old["value"]["rows"], new["value"]["rows"]
    yield from _compare_values("row count", len(old_rows), len(new_rows), old)
    column_names = _name_items("column", old_header)
    row_names = _name_items("row", [row[0] if row else None for row in old_rows])
    for row_name, old_row, new_row in zip(row_names, old_rows, new_rows, strict=False):
        for column_name, before, after in zip(column_names, old_row, new_row, strict=False):
            yield from _compare_values(f"{row_name}, {column_name}", before, after, old)


def _name_items(noun: str, titles: Sequence[Any]) -> list[str]:
    """Name each row or column by its title if that is a unique string, and otherwise by its number."""
    counts = Counter(titles)
    return [
        f'{noun} "{title}"' if isinstance(title, str) and title and counts[title] == 1 else f"{noun} {number}"
        for number, title in enumerate(titles, 1)
    ]
