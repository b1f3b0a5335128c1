"""Watches a report directory and its data files, and rebuilds the HTML after each change."""

import asyncio
import math
import time
from collections.abc import Callable
from pathlib import Path

from watchfiles import Change, awatch

from lassobook.report.layout import Report, ReportLayout
from lassobook.report.progress import log_message
from lassobook.report.publishing.preview.worker import BuildOutcome, BuildProcess

_IGNORED_DIRECTORIES = {"__pycache__", "node_modules", "venv"}
_SOURCE_SUFFIXES = {".py", ".ipynb", ".yml", ".mplstyle"}
_DEBOUNCE_MILLISECONDS = 20


class Rebuilder:
    """Holds the outcome of the last build. `build_id` changes whenever a build has finished."""

    def __init__(self, layout: ReportLayout, load_report: Callable[[], Report]) -> None:
        self.outcome = BuildOutcome()
        self.build_id = ""
        self._layout, self._load_report = layout, load_report
        self._data_files: set[Path] = set()
        self._build_start, self._build_end = 0.0, 0.0
        self._changed = asyncio.Event()
        self._finished = asyncio.Event()

    async def wait_for_build(self, known_build_id: str) -> None:
        """Return once a build other than `known_build_id` has finished."""
        if self.build_id in ("", known_build_id):
            await self._finished.wait()

    async def run(self) -> None:
        """Build at once and then after each change, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch(self._layout.root, self._is_input, recursive=True))
            watched_directories: set[Path] = set()
            while True:
                self._changed.clear()
                await self._build()
                self._data_files |= self.outcome.data_files
                # The directory is watched, not the file, because editors save by replacing a file.
                for directory in {path.parent for path in self._data_files} - watched_directories:
                    if directory.is_dir() and not directory.is_relative_to(self._layout.root):
                        watched_directories.add(directory)
                        tasks.create_task(self._watch(directory, self._is_data_file, recursive=False))
                self.build_id = str(time.time_ns())
                self._finished.set()
                self._finished = asyncio.Event()
                await self._changed.wait()

    async def _build(self) -> None:
        self._build_start, self._build_end = time.time(), math.inf
        process = await asyncio.to_thread(BuildProcess, self._load_report)
        try:
            self.outcome = await asyncio.to_thread(process.wait_for_outcome)
        except asyncio.CancelledError:
            process.stop()
            raise
        self._build_end = time.time()
        duration = self._build_end - self._build_start
        log_message(f"error: {self.outcome.error}" if self.outcome.error else f"Built in {duration:.1f} s")

    async def _watch(
        self, directory: Path, is_relevant: Callable[[Change, str], bool], recursive: bool
    ) -> None:
        async for _ in awatch(
            directory, watch_filter=is_relevant, step=_DEBOUNCE_MILLISECONDS, recursive=recursive
        ):
            self._changed.set()

    def _is_data_file(self, _: Change, name: str) -> bool:
        return Path(name) in self._data_files

    def _is_input(self, change: Change, name: str) -> bool:
        path, layout = Path(name), self._layout
        if self._is_data_file(change, name):
            return True
        parts = path.relative_to(layout.root).parts
        if any(part.startswith(".") or part in _IGNORED_DIRECTORIES for part in parts):
            return False
        if path.is_relative_to(layout.build) or path.is_dir():
            return False
        if path.is_relative_to(layout.book) or path.suffix in _SOURCE_SUFFIXES:
            return True
        # Any other file may be an input too, unless the build itself wrote it: that would loop.
        try:
            return not self._build_start <= path.stat().st_ctime <= self._build_end
        except FileNotFoundError:
            return self._build_end < math.inf and not path.is_relative_to(layout.figures)
