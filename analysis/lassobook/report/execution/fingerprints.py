"""Values that change when a file or a directory changes."""

import hashlib
import os
import stat
import time
from pathlib import Path

from lassobook.report.execution.cache_files import read_cache_file, write_cache_file
from lassobook.report.layout import ReportLayout

type Signature = list[int] | None

_LARGE_FILE_BYTES = 2**20
# The coarsest timestamps in use. A younger file could change again and keep its signature.
_TIMESTAMP_RESOLUTION_NS = 2 * 10**9


def read_signature(path: str | Path) -> Signature:
    """Return the size, times and inode of the regular file `path`, or None if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError, ValueError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def read_file_type(path: Path) -> int | None:
    """Return the type bits of the mode of `path`, or None if it does not exist."""
    try:
        return stat.S_IFMT(path.stat().st_mode)
    except OSError, ValueError:
        return None


def hash_listing(directory: Path, layout: ReportLayout) -> str | None:
    """Return the hash of the entry names in `directory`, without hidden and generated entries."""
    generated = (layout.root / "figures", layout.build, layout.submission, directory / "__pycache__")
    try:
        names = sorted(path.name for path in directory.iterdir() if path not in generated)
    except OSError:
        return None
    return hashlib.sha256(repr([name for name in names if not name.startswith(".")]).encode()).hexdigest()


class FileHasher:
    """Hashes each version of a file once. The hashes of large files persist in `cache_path`."""

    def __init__(self, cache_path: Path) -> None:
        self._cache_path = cache_path
        self._persistent: dict[str, tuple[Signature, str]] = read_cache_file(cache_path) or {}
        self._hashes = dict(self._persistent)

    def hash_file(self, path: Path) -> str | None:
        """Return the SHA-256 of `path`, or None if it is not a readable regular file."""
        key, signature = str(path), read_signature(path)
        if signature is None:
            return None
        if key in self._hashes and self._hashes[key][0] == signature:
            return self._hashes[key][1]
        size, _, change_time, _ = signature
        is_settled = time.time_ns() - change_time > _TIMESTAMP_RESOLUTION_NS
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None
        if is_settled:
            self._hashes[key] = signature, digest
            if size >= _LARGE_FILE_BYTES:
                self._persistent[key] = signature, digest
                write_cache_file(self._cache_path, self._persistent)
        return digest
