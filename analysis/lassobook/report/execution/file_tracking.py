"""Inside a kernel: the files and directories that a notebook reads and writes."""

import inspect
import os
import re
import site
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial, wraps
from importlib.util import source_from_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from lassobook.report.execution.fingerprints import Signature, hash_listing, read_file_type, read_signature
from lassobook.report.execution.subprocess_site import sitecustomize
from lassobook.report.layout import PACKAGE_DIRECTORY, ReportLayout

# Functions that pass a path to a C library, which raises no audit event: the class that has the function
# (or None for the module), the function, and its path parameter.
NATIVE_OPENERS = {
    "av": (None, "open", "file"),
    "h5py": ("File", "__init__", "name"),
    "soundfile": ("SoundFile", "__init__", "file"),
}
_CACHE_SUFFIXES = (".pyc", ".nbi", ".nbc")
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_MONITORING_TOOL_ID = 4  # not reserved by Python
_MAX_MISSES_PER_CALL_SITE = 50
_MAX_PATH_LENGTH = 1024


class FileTracker:
    """Collects absolute paths, from four sources.

    An audit hook sees what Python opens, a log lists what Python subprocesses open, and wrappers see what
    `NATIVE_OPENERS` open. For any other native library, a file is a *candidate* input if a string in the
    author's code, or the first argument of a call there, names it.
    """

    def __init__(self, layout: ReportLayout, temporary_directory: Path) -> None:
        self._layout = layout
        self._cell_prefix = os.path.join(temporary_directory, "")  # noqa: PTH118
        self._subprocess_log = temporary_directory / "opened-files"
        self._subprocess_log_offset = 0
        self._ignored_prefixes: tuple[str, ...] = ()
        libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
        self.ignore_directories([*libraries, "/proc", "/sys", layout.cache, temporary_directory])
        self._thread_state = threading.local()
        self._miss_counts: Counter[tuple[int, int]] = Counter()
        # Each signature is taken at the first access, to detect an edit during the run.
        self._read: dict[str, Signature] = {}
        self._modules: dict[str, Signature] = {}
        self._candidates: set[str] = set()
        self._written: set[str] = set()
        self._listings: dict[str, str | None] = {}
        self._file_types: dict[str, int | None] = {}
        self._handlers: dict[str, Callable[..., None]] = {
            "open": lambda path, _, flags: self.add_file(path, is_written=bool(flags & _WRITE_FLAGS)),
            "sqlite3.connect": self._add_database,
            "os.mkdir": lambda path, *_: self.add_file(path, is_written=True),
            "os.rename": lambda _, path, *__: self.add_file(path, is_written=True),
            "os.listdir": self._add_listing,
            "os.scandir": self._add_listing,
            "subprocess.Popen": lambda _, command, *__: self._add_command(command),
            "exec": self._add_code,
        }

    def ignore_directories(self, directories: Iterable[str | Path]) -> None:
        """Leave out all paths below `directories`, except those of this package."""
        variants = {path for item in directories for path in (Path(item), Path(item).resolve())}
        self._ignored_prefixes += tuple(f"{path}{os.sep}" for path in variants)

    def install_hooks(self) -> None:
        """Start tracking, for the rest of the process."""
        for name, module in list(sys.modules.items()):
            if name != "__main__" and (
                path := self._resolve_path(getattr(module, "__dict__", {}).get("__file__"))
            ):
                self._modules[path] = read_signature(path)
        for name in ("exists", "isfile", "isdir"):
            setattr(os.path, name, self._wrap_predicate(getattr(os.path, name)))
        sys.monitoring.use_tool_id(_MONITORING_TOOL_ID, "lassobook")
        sys.monitoring.register_callback(_MONITORING_TOOL_ID, sys.monitoring.events.CALL, self._inspect_call)
        sys.addaudithook(self._handle_event)

        self._subprocess_log.touch()
        search_path = (str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH"))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
        os.environ["LASSOBOOK_OPEN_LOG"] = log_path = str(self._subprocess_log)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=partial(sitecustomize.log_opened_files, log_path))

    def wrap_native_opener(self, module: ModuleType) -> None:
        """Track the function of `module` that `NATIVE_OPENERS` lists."""
        class_name, function_name, path_parameter = NATIVE_OPENERS[module.__name__]
        owner = getattr(module, class_name) if class_name else module
        original = getattr(owner, function_name)

        @wraps(original)
        def open_file(*arguments: Any, **keywords: Any) -> Any:
            positional = arguments[1:] if class_name else arguments
            values = dict(zip((path_parameter, "mode"), positional, strict=False)) | keywords
            self.add_file(values.get(path_parameter), is_written=str(values.get("mode"))[:1] in ("w", "x"))
            return original(*arguments, **keywords)

        setattr(owner, function_name, open_file)

    def collect_accesses(self) -> dict[str, Any]:
        """Return the accesses so far, as JSON-serializable tables keyed by absolute path."""
        self._read_subprocess_log()
        tables: dict[str, dict[str, Any]] = {
            "read": self._read,
            "modules": self._modules,
            "candidates": dict.fromkeys(self._candidates - self._written),
            "written": dict.fromkeys(self._written),
            "listings": self._listings,
            "file_types": self._file_types,
        }
        return {
            name: {path: value for path, value in table.copy().items() if self._resolve_path(path)}
            for name, table in tables.items()
        }

    def _read_subprocess_log(self) -> None:
        with self._subprocess_log.open("rb") as log:
            log.seek(self._subprocess_log_offset)
            *records, partial_record = log.read().split(b"\0")
            self._subprocess_log_offset = log.tell() - len(partial_record)
        for flags, _, name in (os.fsdecode(record).partition(" ") for record in records):
            with suppress(ValueError):  # not a bytecode file
                name = source_from_cache(name)
            if name.endswith(".py") and (path := self._resolve_path(name)):
                self._modules.setdefault(path, read_signature(path))
            else:
                self.add_file(name, is_written=bool(int(flags) & _WRITE_FLAGS))

    def _handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        # A handler's own file accesses raise events too.
        if event in self._handlers and not getattr(self._thread_state, "is_handling", False):
            self._thread_state.is_handling = True
            try:
                self._handlers[event](*arguments)
            finally:
                self._thread_state.is_handling = False

    def _resolve_path(self, value: object) -> str | None:
        """Return `value` as an absolute path, or None if it is not a path or is ignored."""
        if not isinstance(value, str | bytes | os.PathLike):
            return None
        path = os.path.abspath(os.fsdecode(value))  # noqa: PTH100
        if path.endswith(_CACHE_SUFFIXES) or "__pycache__" in path:
            return None
        is_ignored = f"{path}{os.sep}".startswith(self._ignored_prefixes)
        return path if not is_ignored or path.startswith(f"{PACKAGE_DIRECTORY}{os.sep}") else None

    def add_file(self, value: object, *, is_written: bool = False) -> None:
        """Record an access to the path `value`, which need not exist. Any other value is ignored."""
        if not (path := self._resolve_path(value)):
            return
        if is_written:
            self._written.add(path)
            self._file_types.pop(path, None)
        elif path not in self._written and path not in self._read:
            self._read[path] = read_signature(path)

    def _add_database(self, value: object) -> None:
        """A connection can both read and write its file."""
        self.add_file(value)
        self.add_file(value, is_written=True)

    def _add_listing(self, value: object) -> None:
        path = self._resolve_path("." if value is None else value)
        if not path or path in self._listings or path in self._written:
            return
        frame = inspect.currentframe()
        while frame and frame.f_globals is globals():
            frame = frame.f_back
        # The import system lists each directory of sys.path.
        if not (frame and "importlib" in frame.f_globals.get("__name__", "")):
            self._listings[path] = hash_listing(Path(path), self._layout)

    def _wrap_predicate(self, predicate: Callable[..., bool]) -> Callable[..., bool]:
        """Track a test for existence, which raises no audit event."""

        @wraps(predicate)
        def test_path(path: Any) -> bool:
            resolved = self._resolve_path(path)
            if (
                resolved
                and resolved not in self._written
                and Path(resolved).is_relative_to(self._layout.root)
            ):
                self._file_types.setdefault(resolved, read_file_type(Path(resolved)))
            return predicate(path)

        test_path.__module__ = os.path.__name__  # where pickle looks for it
        return test_path

    def _add_code(self, code: object) -> None:
        if not isinstance(code, CodeType) or code.co_filename.startswith("<"):
            return
        if path := self._resolve_path(code.co_filename):
            self._modules.setdefault(path, read_signature(path))
        is_helper = path and not Path(path).is_relative_to(PACKAGE_DIRECTORY)
        if is_helper or code.co_filename.startswith(self._cell_prefix):
            self._monitor_code(code)

    def _monitor_code(self, code: CodeType) -> None:
        sys.monitoring.set_local_events(_MONITORING_TOOL_ID, code, sys.monitoring.events.CALL)
        pending = list(code.co_consts)
        while pending:
            match constant := pending.pop():
                case CodeType():
                    self._monitor_code(constant)
                case tuple() | frozenset():
                    pending += constant
                case str() if len(constant) < _MAX_PATH_LENGTH:
                    self._add_command(constant)

    def _add_command(self, command: object) -> None:
        """Add the files that a shell command, an argument list or a query names."""
        for argument in command if isinstance(command, list | tuple) else [command]:
            for word in {argument, *re.split(r"[\s'\"]+", str(argument))}:
                self._add_candidate(word)

    def _inspect_call(self, code: CodeType, offset: int, _: object, argument: object) -> object:
        if not self._add_candidate(argument):
            self._miss_counts[id(code), offset] += 1
            if self._miss_counts[id(code), offset] > _MAX_MISSES_PER_CALL_SITE:
                return sys.monitoring.DISABLE
        return None

    def _add_candidate(self, value: object) -> bool:
        if not issubclass(type(value), str | Path) or len(str(value)) >= _MAX_PATH_LENGTH:
            return False
        if (path := self._resolve_path(value)) and read_signature(path):
            self._candidates.add(path)
            return True
        return False
