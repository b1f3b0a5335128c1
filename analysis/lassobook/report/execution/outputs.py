"""Ownership of the files in figures/: a build replaces or removes only those that a build has written."""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from lassobook.errors import InputError
from lassobook.report.execution.cache_files import read_cache_file, write_cache_file
from lassobook.report.execution.fingerprints import FileHasher
from lassobook.report.layout import ReportLayout
from lassobook.report.progress import log_message
from lassobook.report.results import store

# address -> SHA-256
type Manifest = dict[str, str | None]


class OutputStore:
    """The published files of each notebook, listed in one manifest per notebook.

    Where the cache has no manifest, as in a directory that an earlier version built, the notebook's
    results.json serves as one.
    """

    def __init__(self, layout: ReportLayout, notebook_names: Collection[str], hasher: FileHasher) -> None:
        self._layout, self._hasher = layout, hasher
        self._directory = layout.cache / "manifests"
        self._manifests: dict[str, Manifest] = {}
        self._owners: dict[str, str] = {}
        for path in self._directory.glob("*.json"):
            if content := read_cache_file(path):
                # After an interrupted publication, a pending file is owned only if it was moved into place.
                moved = {key: sha for key, sha in content["pending"].items() if self._hash_output(key) == sha}
                self._set_manifest(path.stem, content["files"] | moved)
        for path in sorted(layout.figures.glob(f"*/{store.RESULTS_FILE}")):
            if (name := path.parent.name) not in self._manifests:
                recorded = self._read_recorded_files(name)
                if recorded and (name in notebook_names or self._was_notebook(name, recorded)):
                    self._set_manifest(name, recorded)

    def list_notebooks(self) -> list[str]:
        """Return the names of the notebooks that own files, removed notebooks included."""
        return list(self._manifests)

    def get_owner(self, path: Path) -> str | None:
        """Return the notebook that wrote `path` into the report's figures/, if any."""
        root = self._layout.root
        return self._owners.get(path.relative_to(root).as_posix()) if path.is_relative_to(root) else None

    def is_owner(self, name: str, address: str) -> bool:
        """Return whether `address` is in the cache or in the manifest of the notebook `name`."""
        return address.startswith(f"{store.RUNS_PREFIX}/") or self._owners.get(address) == name

    def publish_files(self, name: str, staging_directory: Path, finished: Collection[str]) -> Manifest:
        """Replace the files of the notebook `name` with the staged ones, and return their hashes.

        A file passes from another notebook to this one, unless that notebook is in `finished`.

        Raises
        ------
        InputError
            If a staged file would replace the author's or a finished notebook's. Nothing is changed.
        """
        staged = {
            path.relative_to(staging_directory).as_posix(): path
            for prefix in (store.FIGURES_PREFIX, store.RUNS_PREFIX)
            for path in sorted((staging_directory / prefix).rglob("*"))
            if path.is_file()
        }
        hashes: Manifest = {address: store.hash_file(path) for address, path in staged.items()}
        new = {key: sha for key, sha in hashes.items() if key.startswith(f"{store.FIGURES_PREFIX}/")}
        old = self._read_recorded_files(name) | self._manifests.get(name, {})
        self._check_collisions(name, new, old, finished)

        for address in new:
            if (owner := self._owners.get(address, name)) != name:
                remaining = dict(self._manifests[owner])
                old[address] = remaining.pop(address)
                self._write_manifest(owner, remaining)
        self._write_manifest(name, old, pending=new)
        self._remove_files(name, {address: sha for address, sha in old.items() if address not in new})
        shutil.rmtree(self._layout.runs / name, ignore_errors=True)
        for address, path in staged.items():
            self._back_up_edited_file(address, old.get(address), hashes[address])
            target = self._layout.resolve_address(address)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)  # Across file systems, a move would write through a link.
            shutil.move(path, target)
        self._write_manifest(name, new)
        return hashes

    def remove_notebook(self, name: str) -> None:
        """Remove the files of the notebook `name`, and its directory if that is then empty."""
        self._write_manifest(name, self._manifests[name])
        self._remove_files(name, self._manifests[name])
        with suppress(OSError):
            (self._layout.figures / name).rmdir()
        shutil.rmtree(self._layout.runs / name, ignore_errors=True)
        self._set_manifest(name, {})
        del self._manifests[name]
        (self._directory / f"{name}.json").unlink()

    def _check_collisions(self, name: str, new: Manifest, old: Manifest, finished: Collection[str]) -> None:
        collisions = set()
        for address, sha in new.items():
            path, owner = self._layout.resolve_address(address), self._owners.get(address)
            if address.startswith(f"{store.FIGURES_PREFIX}/baseline/"):
                raise InputError(f"notebook {name} must not write {address}, which is in the baseline")
            if owner not in (None, name) and owner in finished:
                raise InputError(f"notebooks {' and '.join(sorted([name, owner]))} both write {address}")
            is_owned = (owner or address in old) and not path.is_dir()
            if path.exists(follow_symlinks=False) and not is_owned and self._hash_output(address) != sha:
                collisions.add(address)
            if path.parent.exists(follow_symlinks=False) and not path.parent.is_dir():
                collisions.add(address.rpartition("/")[0])
        if collisions:
            raise InputError(
                f"notebook {name} would replace {', '.join(sorted(collisions))}, which no build recorded as"
                " its output; move it, or rename the result"
            )

    def _remove_files(self, name: str, manifest: Manifest) -> None:
        """Remove the files of `manifest`. One that was edited stays, as the author's, except results.json."""
        for address, sha in manifest.items():
            path = self._layout.resolve_address(address)
            if address == _get_results_address(name) and path.is_file():
                self._back_up_edited_file(address, sha)
                path.unlink()
            elif sha and self._hash_output(address) == sha:
                path.unlink()

    def _back_up_edited_file(self, address: str, *generated_hashes: str | None) -> None:
        if (sha := self._hash_output(address)) and sha not in generated_hashes:
            backup = self._layout.cache / "replaced" / f"{sha[:8]}-{address.rpartition('/')[2]}"
            backup.parent.mkdir(exist_ok=True)
            shutil.copyfile(self._layout.resolve_address(address), backup)
            shown = backup.relative_to(self._layout.output_directory)
            log_message(f"{address} was edited after it was generated; the edited version is now {shown}")

    def _read_recorded_files(self, name: str) -> Manifest:
        """Return the unclaimed files that results.json lists, with itself. Any other JSON file lists none."""
        results_address = _get_results_address(name)
        if not self._layout.resolve_address(results_address).is_file():
            return {}
        try:
            listed = store.get_file_hashes(store.read_results(self._layout, name))
        except store.CorruptResultsError:
            return {}
        pattern = re.compile(rf"{store.FIGURES_PREFIX}/({re.escape(name)}/)?[^/\\]+")
        return {results_address: self._hash_output(results_address)} | {
            address: sha
            for address, sha in listed.items()
            if pattern.fullmatch(address) and self._owners.get(address, name) == name
        }

    def _was_notebook(self, name: str, recorded: Manifest) -> bool:
        """Return whether figures/`name` is a removed notebook's, as opposed to the author's copy of one."""
        own_files = [address for address in recorded if address.startswith(f"{store.FIGURES_PREFIX}/{name}/")]
        traces = (
            self._layout.runs / name,
            self._layout.build / "runs" / name,
            self._layout.baseline / f"{name}.json",
        )
        return len(own_files) > 1 or any(path.exists() for path in traces)

    def _hash_output(self, address: str) -> str | None:
        return self._hasher.hash_file(self._layout.resolve_address(address))

    def _set_manifest(self, name: str, manifest: Manifest) -> None:
        for address in self._manifests.get(name, ()):
            self._owners.pop(address, None)
        self._manifests[name] = manifest
        self._owners |= dict.fromkeys(manifest, name)

    def _write_manifest(self, name: str, files: Manifest, pending: Manifest | None = None) -> None:
        write_cache_file(self._directory / f"{name}.json", {"files": files, "pending": pending or {}})
        self._set_manifest(name, files)


def _get_results_address(name: str) -> str:
    return f"{store.FIGURES_PREFIX}/{name}/{store.RESULTS_FILE}"
