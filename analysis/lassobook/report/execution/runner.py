"""One run of one notebook, through Papermill."""

import ast
import copy
import json
import logging
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbformat import NotebookNode
from papermill.translators import Translator, papermill_translators

from lassobook.report.execution.errors import NotebookError
from lassobook.report.execution.kernel import Kernel, open_kernel
from lassobook.report.execution.kernel_main import TRACE_FILE
from lassobook.report.execution.launcher import KernelLauncher
from lassobook.report.execution.local_paths import LocalPathFilter
from lassobook.report.execution.notebooks import Notebook
from lassobook.report.execution.tracebacks import Failure, describe_failure
from lassobook.report.layout import Report, list_paths, map_paths
from lassobook.report.progress import StderrRelay, log_message
from lassobook.report.results import store

_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
_TRANSLATOR_NAME = "lassobook"
_OUTPUT_TIMEOUT_SECONDS = 3600  # to receive the queued output of a cell that has finished
_BINARY_TYPES = re.compile(r"image/(?!svg)|application/pdf|audio/|video/")

logging.getLogger("papermill").setLevel(logging.CRITICAL)  # `describe_failure` reports errors.


class _LiteralTranslator(Translator):
    """Writes each parameter as its literal. Papermill's translator for Python turns a tuple into a string."""

    @classmethod
    def translate(cls, val: Any) -> str:
        return ast.unparse(ast.Constant(val))

    @classmethod
    def comment(cls, cmt_str: str) -> str:
        return f"# {cmt_str}"


papermill_translators.register(_TRANSLATOR_NAME, _LiteralTranslator)


@dataclass(frozen=True)
class Run:
    """The outcome of a run. `trace` is what the kernel tracked, and `failure` is None on success."""

    document: NotebookNode
    trace: dict[str, Any]
    failure: Failure | None
    seconds: float


def run_notebook(
    report: Report,
    notebook: Notebook,
    launcher: KernelLauncher,
    staging_directory: Path,
    is_finished: dict[str, bool],
    thread_count: int,
) -> Run:
    """Run `notebook`, which records into `staging_directory`, and save the executed notebook there.

    `is_finished` tells, for each included notebook, whether its results may be read. `thread_count` limits
    the threads of the notebook's parallel jobs.
    """
    start_time, layout = time.perf_counter(), report.layout
    data_files = list_paths(dict(report.settings))
    request = {
        "name": notebook.name,
        "path": str(notebook.path),
        "root": str(layout.root),
        "output_directory": str(layout.output_directory),
        "staging_directory": str(staging_directory),
        "data_files": list(map(str, data_files)),
        "is_finished": is_finished,
        "thread_count": thread_count,
    }
    parameters = report.select_settings(notebook.defaults)
    with open_kernel(launcher, request) as kernel:
        cells, has_completed = _execute_cells(notebook, map_paths(parameters, str), kernel)
        crash_log = None if has_completed else _read_crash_log(kernel)
    failure = describe_failure(layout, notebook, cells, crash_log)

    store.collect_results(staging_directory, notebook.name)

    trace_path = staging_directory / TRACE_FILE
    trace = json.loads(trace_path.read_bytes()) if has_completed and trace_path.exists() else {}
    accessed = [Path(path) for table in ("read", "candidates", "written") for path in trace.get(table, ())]
    path_filter = LocalPathFilter(layout.root, [*data_files, *filter(Path.is_file, accessed)])
    public_parameters = {key: report.public_settings[key] for key in parameters}
    document = _create_public_document(cells, public_parameters, path_filter.hide_paths)
    _write_document(
        document, staging_directory / store.RUNS_PREFIX / notebook.name / f"{notebook.name}.ipynb"
    )
    return Run(document, trace, failure, time.perf_counter() - start_time)


def report_failure(report: Report, notebook: Notebook, run: Run, staging_directory: Path) -> NotebookError:
    """Log the traceback of the failed `run`, keep its output, and return the error to raise."""
    assert run.failure
    layout = report.layout
    # The caller of a run into another output directory usually removes that directory.
    directory = (
        (layout.report_cache if layout.report_cache.is_dir() else layout.cache) / "failed" / notebook.name
    )
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(staging_directory / store.FIGURES_PREFIX, directory / store.FIGURES_PREFIX)
    path = directory / f"{notebook.name}.ipynb"
    _write_document(run.document, path)
    if run.failure.traceback:
        log_message(run.failure.traceback)
    if path.is_relative_to(layout.root):
        log_message(f"{notebook.name}: its output so far is in {path.relative_to(layout.root)}")
    return run.failure.error


def _execute_cells(
    notebook: Notebook, parameters: dict[str, Any], kernel: Kernel
) -> tuple[list[NotebookNode], bool]:
    """Return the cells that have started, with their outputs, and whether the kernel survived."""
    started: list[NotebookNode] = []
    try:
        papermill.execute_notebook(
            _create_document(copy.deepcopy(notebook.cells)),
            None,
            parameters,
            km=kernel,
            kernel_name=_TRANSLATOR_NAME,
            progress_bar=False,
            stderr_file=StderrRelay(notebook.name),
            iopub_timeout=_OUTPUT_TIMEOUT_SECONDS,
            store_widget_state=False,
            on_cell_start=lambda cell, cell_index: started.append(cell),
        )
    except papermill.PapermillExecutionError:
        pass  # The error is among the outputs.
    except RuntimeError:  # includes nbclient's DeadKernelError
        return started, False
    return started, True


def _read_crash_log(kernel: Kernel) -> str:
    content = kernel.log_path.read_bytes() if kernel.log_path.exists() else b""
    return content[-4000:].decode(errors="replace").strip()


def _create_document(cells: list[dict[str, Any]]) -> NotebookNode:
    numbered = [{**cell, "id": f"cell-{number}"} for number, cell in enumerate(cells, 1)]
    content = {"cells": numbered, "metadata": {"kernelspec": _KERNELSPEC}, "nbformat": 4, "nbformat_minor": 5}
    return nbformat.from_dict(content)


def _write_document(document: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(nbformat.v4.writes(document) + "\n", encoding="utf-8", newline="\n")


def _create_public_document(
    cells: list[NotebookNode], parameters: dict[str, Any], hide_paths: Callable[[str], str]
) -> NotebookNode:
    """Return a notebook of `cells` without times, local paths, random identifiers and standard error."""

    def clean_value(value: Any) -> Any:
        match value:
            case str():
                return hide_paths(value)
            case list():
                return [clean_value(item) for item in value]
            case dict():
                return {
                    key: item if _BINARY_TYPES.match(key) else clean_value(item)
                    for key, item in value.items()
                }
        return value

    public_cells = []
    for cell in cells:
        public_cell = {**cell, "metadata": {"tags": cell.metadata.tags}}
        if "injected-parameters" in cell.metadata.tags:
            lines = (f"{key} = {value!r}" for key, value in parameters.items())
            public_cell["source"] = "\n".join(["# The settings of this run", *lines])
        if cell.cell_type == "code":
            public_cell["outputs"] = _merge_streams(cell.outputs)
        public_cells.append(clean_value(public_cell))
    return _create_document(public_cells)


def _merge_streams(outputs: list[NotebookNode]) -> list[dict[str, Any]]:
    """Drop standard error, and join adjacent chunks of standard output, whose limits depend on timing."""
    merged: list[dict[str, Any]] = []
    kept = (output for output in outputs if output.get("name") != "stderr")
    for is_stream, group in groupby(kept, lambda output: output.output_type == "stream"):
        if is_stream:
            merged.append({"output_type": "stream", "name": "stdout", "text": "".join(o.text for o in group)})
        else:
            merged += group
    return merged
