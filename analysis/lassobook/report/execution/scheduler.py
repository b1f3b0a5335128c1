"""Brings figures/ up to date: runs the outdated notebooks concurrently, and publishes each on success."""

import heapq
import math
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lassobook.errors import InputError
from lassobook.report.execution.cache import UPSTREAM, ExecutionCache, Inputs, read_stamp
from lassobook.report.execution.graph import NotebookGraph
from lassobook.report.execution.notebooks import Notebook, read_notebooks
from lassobook.report.layout import Report
from lassobook.report.progress import log_message

if TYPE_CHECKING:
    from lassobook.report.execution.launcher import KernelLauncher
    from lassobook.report.execution.runner import Run

_POLL_SECONDS = 0.2
# With this many notebooks that have never run, preloading every library costs less than it saves.
_MIN_NEW_NOTEBOOKS_TO_PRELOAD = 6


def update_results(report: Report, *, force: bool = False, names: Iterable[str] | None = None) -> list[str]:
    """Run the notebooks that are out of date, and remove the results of notebooks that no longer exist.

    Parameters
    ----------
    force
        Also run the notebooks that are up to date.
    names
        Consider only these notebooks and those upstream of them. The default is all included notebooks.

    Returns
    -------
    list of str
        The notebooks that ran, in the order in which they finished.

    Raises
    ------
    NotebookError
        If a notebook fails. Its earlier results are kept.
    InputError
        If a name is unknown, if notebooks form a cycle, or if an output would replace the author's file.
    """
    with report.layout.acquire_lock():
        notebooks = read_notebooks(report.layout)
        included = {name: notebook for name, notebook in notebooks.items() if report.includes_notebook(name)}
        selected = list(included if names is None else names)
        for name in selected:
            if name not in included:
                raise InputError(
                    f"the report includes no notebook {name}; expected one of {', '.join(included)}"
                )
        cache = ExecutionCache(report, notebooks)
        scheduler = _Scheduler(report, included, selected, cache, force)
        executed = scheduler.run_notebooks()
        cache.validate_shared_files(included, scheduler.traced_inputs)
        for name in cache.outputs.list_notebooks():
            if name not in notebooks:
                cache.remove_stamp(name)
                cache.outputs.remove_notebook(name)
        return executed


class _Job(NamedTuple):
    notebook: Notebook
    declared_inputs: Inputs
    staging_directory: Path
    is_finished: dict[str, bool]


class _Scheduler:
    def __init__(
        self,
        report: Report,
        notebooks: dict[str, Notebook],
        selected: list[str],
        cache: ExecutionCache,
        force: bool,
    ) -> None:
        self._report, self._notebooks, self._cache, self._force = report, notebooks, cache, force
        layout = report.layout
        # A run into another output directory has no stamps, but can plan by those of the report directory.
        self._history = {
            name: stamp for name in notebooks if (stamp := read_stamp(layout.report_cache, name))
        }
        self._stamps = self._history if layout.cache == layout.report_cache else {}
        self._new_count = sum(name not in self._history for name in selected)
        predicted: dict[str, Iterable[str]] = dict.fromkeys(notebooks, ())
        seconds = {name: report.costs.get(name, 1.0) for name in notebooks}
        for name, stamp in self._history.items():
            predicted[name], seconds[name] = stamp["traced_inputs"][UPSTREAM], stamp["seconds"]
        required = {name: notebook.upstream for name, notebook in notebooks.items()}
        self._graph = NotebookGraph(required, predicted, seconds, selected)
        self._staging_root = layout.cache / "staging"
        self._queue: list[tuple[float, str, list[str]]] = []
        self._jobs: dict[Future[Run], _Job] = {}
        self._executed: list[str] = []
        self.traced_inputs = {name: stamp["traced_inputs"] for name, stamp in self._stamps.items()}

    def run_notebooks(self) -> list[str]:
        self._enqueue_outdated()
        if not self._queue:
            return []
        # These imports are deferred so that a build with nothing to run does not wait for them.
        from lassobook.report.execution.launcher import KernelLauncher

        launcher = KernelLauncher(self._report, self._cache.libraries.installation_hash)
        self._preload_modules(launcher, self._queue[0][1])

        from lassobook.parallel import get_thread_count

        worker_count = get_thread_count()
        self._report.preflight()
        shutil.rmtree(self._staging_root, ignore_errors=True)
        self._staging_root.mkdir(exist_ok=True)
        # A kernel that waits for another's compilation uses no core, so an extra notebook may run.
        max_job_count = 2 * worker_count
        try:
            with ThreadPoolExecutor(max_job_count) as pool:
                try:
                    while self._queue or self._jobs:
                        while self._queue and len(self._jobs) < min(
                            worker_count + self._count_blocked(), max_job_count
                        ):
                            self._start_job(pool, launcher, worker_count)
                        self._cache.libraries.load_metadata()  # while the first kernels run
                        for future in wait(self._jobs, _POLL_SECONDS, FIRST_COMPLETED).done:
                            self._finish_job(self._jobs[future], future.result())
                            del self._jobs[future]
                        self._enqueue_outdated()
                finally:
                    launcher.cancel_kernels()
        except KeyboardInterrupt:
            names = ", ".join(job.notebook.name for job in self._jobs.values())
            raise KeyboardInterrupt(f"while running {names}" if names else "") from None
        finally:
            shutil.rmtree(self._staging_root, ignore_errors=True)
        return self._executed

    def _enqueue_outdated(self) -> None:
        while ready := self._graph.pop_ready():
            for name in ready:
                notebook, stamp = self._notebooks[name], self._stamps.get(name)
                if reasons := ["forced"] if self._force else self._cache.find_reasons(notebook, stamp):
                    heapq.heappush(self._queue, (-self._graph.get_priority(name), name, reasons))
                else:
                    self._mark_finished(name)

    def _mark_finished(self, name: str) -> None:
        self._cache.finished.add(name)
        self._graph.mark_finished(name)

    def _count_blocked(self) -> int:
        from lassobook.report.execution.kernel_main import BLOCKED_FILE

        return sum((job.staging_directory / BLOCKED_FILE).exists() for job in self._jobs.values())

    def _preload_modules(self, launcher: KernelLauncher, name: str) -> None:
        from lassobook.report.execution.launcher import PRELOADABLE_MODULES

        if stamp := self._history.get(name):
            launcher.preload_modules(stamp["preloaded_modules"])
        else:
            launcher.preload_modules(
                PRELOADABLE_MODULES if self._new_count >= _MIN_NEW_NOTEBOOKS_TO_PRELOAD else ()
            )

    def _start_job(self, pool: ThreadPoolExecutor, launcher: KernelLauncher, worker_count: int) -> None:
        from lassobook.report.execution.runner import run_notebook

        _, name, reasons = heapq.heappop(self._queue)
        log_message(f"{name}: running ({'; '.join(reasons)})")
        self._preload_modules(launcher, name)
        notebook = self._notebooks[name]
        job = _Job(
            notebook,
            self._cache.compute_declared_inputs(notebook),
            Path(tempfile.mkdtemp(dir=self._staging_root)),
            {other: other in self._cache.finished for other in self._notebooks},
        )
        # Threads that wait for both a core and the GIL cost more than they gain, so concurrent notebooks
        # get half of the cores each.
        thread_count = math.ceil(worker_count / 2) if self._queue or self._jobs else worker_count
        future = pool.submit(
            run_notebook,
            self._report,
            notebook,
            launcher,
            job.staging_directory,
            job.is_finished,
            thread_count,
        )
        self._jobs[future] = job

    def _finish_job(self, job: _Job, run: Run) -> None:
        from lassobook.report.execution.launcher import PRELOADABLE_MODULES
        from lassobook.report.execution.runner import report_failure

        name, cache = job.notebook.name, self._cache
        if pending := [
            other for other in run.trace.get("upstream", ()) if job.is_finished.get(other) is False
        ]:
            log_message(f"{name}: stopped until {', '.join(pending)} has finished")
            self._graph.defer_notebook(name, pending)
            return
        if run.failure:
            raise report_failure(self._report, job.notebook, run, job.staging_directory)
        traced_inputs = self.traced_inputs[name] = cache.compute_traced_inputs(job.notebook, run.trace)
        # No stamp exists while files move, so after an interruption here the notebook runs again.
        cache.remove_stamp(name)
        outputs = cache.outputs.publish_files(name, job.staging_directory, cache.finished)
        imported_modules = set(run.trace.get("imported_modules", ()))
        cache.write_stamp(
            name,
            {
                "declared_inputs": job.declared_inputs,
                "traced_inputs": traced_inputs,
                "outputs": outputs,
                "preloaded_modules": [module for module in PRELOADABLE_MODULES if module in imported_modules],
                "seconds": run.seconds,
            },
        )
        shutil.rmtree(self._report.layout.cache / "failed" / name, ignore_errors=True)
        log_message(f"{name}: done in {run.seconds:.1f} s")
        self._executed.append(name)
        self._mark_finished(name)
