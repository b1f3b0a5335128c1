import io
from contextlib import redirect_stderr

import pytest

from lassobook.project import open_report
from lassobook.report.execution import read_included_results, update_results
from lassobook.report.results import store


@pytest.fixture(scope="session")
def build(workspace):
    """Returns a function that updates the results in this process, and returns each run's reason."""

    def update_report(directory, *, force=False, names=None, **overrides):
        with redirect_stderr(io.StringIO()) as log:
            update_results(open_report(directory.root, overrides), force=force, names=names)
        return workspace.parse_run_reasons(log.getvalue())

    return update_report


@pytest.fixture(scope="session")
def read_values():
    """Returns a function that reads all scalar results, keyed by "notebook.name"."""

    def read_scalars(directory):
        results = read_included_results(open_report(directory.root))
        return {
            f"{notebook}.{name}": value
            for notebook, recorded in results.items()
            for name, value in store.get_scalars(recorded).items()
        }

    return read_scalars
