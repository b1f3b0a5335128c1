"""JSON files of the cache. Each holds a checksum, so that a corrupt one is detected and rebuilt."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def read_cache_file(path: Path) -> Any:
    """Return the content of `path`, or None if the file is missing or corrupt."""
    try:
        checksum, _, body = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return json.loads(body) if checksum == _compute_checksum(body) else None


def write_cache_file(path: Path, content: Any) -> None:
    """Replace `path` atomically."""
    body = json.dumps(content).encode()
    path.parent.mkdir(exist_ok=True)
    temporary_path = path.with_suffix(f".{os.getpid()}.tmp")
    temporary_path.write_bytes(_compute_checksum(body) + b"\n" + body)
    temporary_path.replace(path)


def _compute_checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
