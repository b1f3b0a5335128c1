import pytest

from lassobook.report.execution import NotebookContext, context
from lassobook.report.layout import ReportLayout
from lassobook.report.record import Recorder
from lassobook.report.results import store


@pytest.fixture
def record(tmp_path_factory, monkeypatch):
    """Returns a function that calls `function(Recorder())` in this process as the notebook "toy".

    That function returns the results by notebook, and the layout in which their addresses resolve.
    """

    def run_function(function):
        layout = ReportLayout(tmp_path_factory.mktemp("staging"))
        layout.runs = layout.root / store.RUNS_PREFIX
        notebook_context = NotebookContext("toy", layout.root, layout, is_interactive=False)
        monkeypatch.setattr(context, "build_context", notebook_context)
        function(Recorder())
        return {"toy": store.collect_results(layout.root, "toy")}, layout

    return run_function
