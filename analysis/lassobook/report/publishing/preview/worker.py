"""One build of the HTML in a process of its own, so that no state of Sphinx outlives it."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

from lassobook.errors import LassobookError
from lassobook.report.layout import Report, list_paths

# The fork server imports these once, which saves most of the time of a prose rebuild. lassobook's own
# modules are not listed, so that each build runs the current code of a checkout.
_PRELOADED_MODULES = [
    "jupyter_book.sphinx",
    "jupytext",
    "myst_nb.sphinx_ext",
    "myst_parser.sphinx_ext.main",
    "pydantic.main",
    "pydata_sphinx_theme",
    "ruamel.yaml",
    "sphinx.builders.html",
    "sphinx.builders.latex",
    "sphinx.domains.c",
    "sphinx.domains.cpp",
    "sphinx.domains.python",
    "sphinx.ext.intersphinx",
    "sphinx_book_theme",
    "sphinx_design.extension",
    "sphinxcontrib.bibtex",
]


@dataclass(frozen=True)
class BuildOutcome:
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    # The data files that the settings name or that the notebooks read.
    data_files: frozenset[Path] = frozenset()


class BuildProcess:
    """Builds the report that `load_report` returns. `load_report` must be picklable."""

    def __init__(self, load_report: Callable[[], Report]) -> None:
        multiprocessing.set_forkserver_preload(_PRELOADED_MODULES)
        self._receiver, sender = multiprocessing.Pipe(duplex=False)
        self._process = multiprocessing.Process(target=_build_and_send, args=(load_report, sender))
        self._process.start()
        sender.close()

    def wait_for_outcome(self) -> BuildOutcome:
        try:
            return self._receiver.recv()
        except EOFError:
            return BuildOutcome("The build process ended early; the terminal may show the cause.")

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()


def _build_and_send(load_report: Callable[[], Report], sender: Connection) -> None:
    from lassobook.report.execution import list_notebook_files
    from lassobook.report.publishing.build import build_report

    # The server alone handles Ctrl-C, and sends SIGTERM, on which the build stops its kernels.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    error, warnings = None, []
    data_files: set[Path] = set()
    try:
        report = load_report()
        data_files.update(list_paths(dict(report.settings)))
        warnings = build_report(report)
        data_files.update(list_notebook_files(report).data_files)
    except (LassobookError, OSError) as exception:
        error = str(exception)
    except KeyboardInterrupt:
        return
    except Exception:
        error = traceback.format_exc()
    sender.send(BuildOutcome(error, warnings, frozenset(data_files)))
