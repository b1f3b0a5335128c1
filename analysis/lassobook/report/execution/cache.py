"""Whether a notebook is out of date, and why."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from lassobook.report.execution.cache_files import read_cache_file, write_cache_file
from lassobook.report.execution.errors import NotebookError
from lassobook.report.execution.fingerprints import FileHasher, hash_listing, read_file_type, read_signature
from lassobook.report.execution.libraries import LibraryIndex
from lassobook.report.execution.notebooks import Notebook
from lassobook.report.execution.outputs import Manifest, OutputStore
from lassobook.report.layout import PACKAGE_DIRECTORY, Report, list_paths, map_paths
from lassobook.report.results import store

# kind of input -> its name -> its fingerprint
type Inputs = dict[str, dict[str, Any]]

UPSTREAM, HELPER, FILE, WRITTEN = "upstream result", "helper", "file", "written file"
_MAX_LOGGED_NAMES = 3
_CHANGED_DURING_RUN = "changed during the run"  # differs from every fingerprint


class Stamp(TypedDict):
    """The last successful run of a notebook.

    Declared inputs are known before a run, and traced inputs after it. A path below the report directory is
    relative, so that a copy of the directory is up to date too.
    """

    declared_inputs: Inputs
    traced_inputs: Inputs
    outputs: Manifest
    preloaded_modules: list[str]
    seconds: float


def read_stamp(cache_directory: Path, name: str) -> Stamp | None:
    """Return the stamp of the notebook `name`, or None if it is missing or corrupt."""
    return read_cache_file(cache_directory / "stamps" / f"{name}.json")


class ExecutionCache:
    """Compares stamps with the current inputs, during one build.

    `notebooks` are all that exist. The scheduler adds each one that is up to date to `finished`.
    """

    def __init__(self, report: Report, notebooks: Collection[str]) -> None:
        self._report, self._layout = report, report.layout
        self._included = set(filter(report.includes_notebook, notebooks))
        self._hasher = FileHasher(self._layout.cache / "hashes.json")
        self.libraries = LibraryIndex(self._layout.report_cache / "libraries.json")
        self.outputs = OutputStore(self._layout, notebooks, self._hasher)
        self.finished: set[str] = set()
        root = self._layout.root
        self._fingerprint_functions: dict[str, Callable[[str], Any]] = {
            # Most notebooks share their package files, and no notebook writes one.
            "code": cache(lambda name: self._hasher.hash_file(PACKAGE_DIRECTORY / name)),
            HELPER: lambda name: self._hasher.hash_file(root / name),
            FILE: lambda name: self._hasher.hash_file(root / name),
            WRITTEN: lambda name: (root / name).is_file(),
            "directory": lambda name: hash_listing(root / name, self._layout),
            "path": lambda name: read_file_type(root / name),
            UPSTREAM: self._hash_upstream,
            "library": self.libraries.get_version,
            "optional module": self._has_module,
        }

    def compute_declared_inputs(self, notebook: Notebook) -> Inputs:
        """Return the fingerprints of the source and the settings of `notebook`."""
        settings = self._report.select_settings(notebook.defaults)
        paths = {key: list_paths(value) for key, value in settings.items()}
        return {
            "source": {notebook.path.name: store.hash_content(notebook.cells)},
            "setting": {key: repr(map_paths(value, self._format_path)) for key, value in settings.items()},
            "data file": {
                key: list(map(self._hasher.hash_file, items)) for key, items in paths.items() if items
            },
        }

    def find_reasons(self, notebook: Notebook, stamp: Stamp | None) -> list[str]:
        """Return why `notebook` must run. The list is empty if it is up to date."""
        if stamp is None:
            return ["no earlier run"]
        current = self.compute_declared_inputs(notebook) | {
            kind: {name: self._fingerprint_functions[kind](name) for name in names}
            for kind, names in stamp["traced_inputs"].items()
        }
        reasons = []
        for kind, before in (stamp["declared_inputs"] | stamp["traced_inputs"]).items():
            after = current.get(kind, {})
            if changed := sorted(name for name in before | after if before.get(name) != after.get(name)):
                reasons.append(f"{kind} changed: {_abbreviate_names(changed)}")
        if altered := [
            address
            for address, sha in stamp["outputs"].items()
            if self._hasher.hash_file(self._layout.resolve_address(address)) != sha
            or not self.outputs.is_owner(notebook.name, address)
        ]:
            reasons.append(f"output changed or missing: {_abbreviate_names(altered)}")
        return reasons

    def compute_traced_inputs(self, notebook: Notebook, trace: dict[str, Any]) -> Inputs:
        """Return the fingerprints of the inputs that the kernel of `notebook` reported in `trace`.

        Raises
        ------
        NotebookError
            If it read an output of a notebook that is not upstream, which may not exist in a clean build.
        """
        inputs: Inputs = {kind: {} for kind in self._fingerprint_functions}

        def add_input(kind: str, name: str) -> None:
            inputs[kind][name] = self._fingerprint_functions[kind](name)

        upstream, written = trace.get("upstream", ()), trace.get("written", {})
        signatures = trace.get("modules", {}) | trace.get("read", {})
        declared_files = list_paths(self._report.select_settings(notebook.defaults))
        for key in signatures | trace.get("candidates", {}):
            path = Path(key)
            if owner := self.outputs.get_owner(path):
                if owner not in upstream and key in signatures:
                    raise _create_order_error(notebook, self._format_path(path), owner)
                if owner not in upstream or path.name == store.RESULTS_FILE:
                    continue
            if path in (notebook.path, *declared_files) or path.is_dir():
                continue
            kind = HELPER if key in trace["modules"] else FILE
            name = self._format_path(path)
            if path.is_relative_to(PACKAGE_DIRECTORY):
                kind, name = "code", path.relative_to(PACKAGE_DIRECTORY).as_posix()
            inputs[kind][name] = self._hasher.hash_file(path)
            if key in signatures and key not in written and read_signature(path) != signatures[key]:
                inputs[kind][name] = _CHANGED_DURING_RUN
        # The modules that prepare and clean a run are loaded outside the kernel.
        for path in Path(__file__).parent.glob("*.py"):
            inputs["code"].setdefault(
                path.relative_to(PACKAGE_DIRECTORY).as_posix(), self._hasher.hash_file(path)
            )
        for path in map(Path, written):
            if path.is_relative_to(self._layout.root) and path.is_file():
                add_input(WRITTEN, self._format_path(path))
        for kind, table in (("directory", "listings"), ("path", "file_types")):
            for key, fingerprint in trace.get(table, {}).items():
                path = Path(key)
                is_hashed = self._format_path(path) in inputs[FILE] or path.is_relative_to(PACKAGE_DIRECTORY)
                if not is_hashed and not self.outputs.get_owner(path):
                    inputs[kind][self._format_path(path)] = fingerprint
        for name in upstream:
            add_input(UPSTREAM, name)
        packages = {module.partition(".")[0] for module in trace.get("imported_modules", ())}
        for name in {"python", *self.libraries.find_distributions(packages - {PACKAGE_DIRECTORY.name})}:
            add_input("library", name)
        for name in trace.get("missing_modules", ()):
            add_input("optional module", name)
        return inputs

    def validate_shared_files(self, notebooks: Mapping[str, Notebook], inputs: Mapping[str, Inputs]) -> None:
        """Validate the order of finished notebooks that pass data through a file of their own.

        `inputs` has the traced inputs of each finished notebook.

        Raises
        ------
        NotebookError
            If one reads a file that another writes without depending on it, and so may read an old version.
        """
        writers: dict[str, set[str]] = {}
        for name in self.finished:
            # A file that was read first, such as a database, is an input of that notebook.
            for address in inputs[name][WRITTEN].keys() - inputs[name][FILE].keys():
                writers.setdefault(address, set()).add(name)
        for name in sorted(self.finished) if writers else ():
            ancestors, pending = set(), [name]
            while pending:
                if (other := pending.pop()) in self.finished and other not in ancestors:
                    ancestors.add(other)
                    pending += inputs[other][UPSTREAM]
            declared_files = list_paths(self._report.select_settings(notebooks[name].defaults))
            for address in (*inputs[name][FILE], *map(self._format_path, declared_files)):
                if address in writers and not writers[address] & ancestors:
                    raise _create_order_error(notebooks[name], address, min(writers[address]))

    def write_stamp(self, name: str, stamp: Stamp) -> None:
        write_cache_file(self._layout.cache / "stamps" / f"{name}.json", stamp)

    def remove_stamp(self, name: str) -> None:
        (self._layout.cache / "stamps" / f"{name}.json").unlink(missing_ok=True)

    def _hash_upstream(self, name: str) -> str | None:
        if name not in self._included:
            return None
        if name not in self.finished:
            return "not finished"
        return store.hash_content(store.get_scalars(store.read_results(self._layout, name)))

    def _has_module(self, name: str) -> bool:
        helper = self._layout.notebooks / name
        return self.libraries.has_module(name) or helper.is_dir() or helper.with_suffix(".py").is_file()

    def _format_path(self, path: Path) -> str:
        root = self._layout.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _create_order_error(reader: Notebook, address: str, writer: str) -> NotebookError:
    cause = f"it reads {address}, an output of {writer}, without calling out.upstream({writer!r}) first"
    return NotebookError(reader.path, cause)


def _abbreviate_names(names: list[str]) -> str:
    omitted_count = len(names) - _MAX_LOGGED_NAMES
    return ", ".join(names[:_MAX_LOGGED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
