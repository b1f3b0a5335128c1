"""Every use of a dependency's private interface in notebook execution."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any


def guard_numba_compilation(
    acquire_lock: Callable[[str], AbstractContextManager[None]], helper_directory: Path
) -> None:
    """Hold `acquire_lock(function_name)` while Numba loads or compiles a function with `cache=True`.

    Numba's public events start after the cache lookup, which is too late to reuse another process's result.
    Functions below `helper_directory` are never cached, because Numba's cache misses an edit to another file.
    """
    from numba.core.caching import NullCache
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.dispatcher import Dispatcher

    original_compile = Dispatcher.compile

    def compile_function(dispatcher: Any, signature: Any) -> Any:
        function = dispatcher.py_func
        if Path(function.__code__.co_filename).is_relative_to(helper_directory):
            dispatcher._cache = NullCache()
        if dispatcher.stats.cache_path is None:
            return original_compile(dispatcher, signature)
        # Nested compilation holds the global lock already, so every thread must take that one first.
        with global_compiler_lock, acquire_lock(f"{function.__module__}.{function.__qualname__}"):
            return original_compile(dispatcher, signature)

    Dispatcher.compile = compile_function  # type: ignore[method-assign, assignment]
