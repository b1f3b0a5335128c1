"""Shared by the benchmarks: Markdown tables that are printed row by row, and peak memory."""

import tracemalloc
from collections.abc import Callable


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def measure_peak_memory[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `function`, and the peak of its allocations in megabytes."""
    tracemalloc.start()
    result = function()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak_bytes / 1e6
