"""The notebooks to which `check` and `accept` apply."""

from collections.abc import Sequence
from typing import NamedTuple

from lassobook.errors import InputError
from lassobook.report.drift.baseline import list_accepted_notebooks
from lassobook.report.execution import read_notebooks
from lassobook.report.layout import Report


class Selection(NamedTuple):
    """Sorted notebook names. A `removed` notebook has a baseline but no source file."""

    existing: list[str]
    removed: list[str]


def select_notebooks(report: Report, names: Sequence[str] | None) -> Selection:
    """Return the notebooks called `names`, or by default all that the report does not exclude.

    Raises
    ------
    InputError
        If a name is unknown or excluded.
    """
    existing = set(read_notebooks(report.layout))
    known = existing.union(list_accepted_notebooks(report.layout))
    included = set(filter(report.includes_notebook, known))
    for name in names or ():
        if name not in included:
            cause = "the settings exclude it" if name in known else "there is no such notebook"
            raise InputError(f"--notebook {name}: {cause}; expected one of {', '.join(sorted(included))}")
    selected = set(names or included)
    return Selection(sorted(selected & existing), sorted(selected - existing))
