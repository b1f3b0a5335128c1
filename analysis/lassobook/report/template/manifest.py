"""The manifest of a report directory: its format, and the template files that it started from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from lassobook.errors import InputError

FORMAT = 2
MANIFEST_NAME = ".lassobook-template.json"
CONFLICT_MARKER = b"<<<<<<< your version"
# A directory without a manifest has format 1. This file is the manifest that it would have had.
_FORMAT_1_MANIFEST = Path(__file__).with_name("format-1.json")

type TemplateName = Literal["assignment", "blank"]


@dataclass(frozen=True)
class Manifest:
    format: int
    template: TemplateName
    # The version of lassobook that supplied `files`.
    version: str = ""
    # The template's text by relative path: the common ancestor in the next three-way merge.
    files: dict[str, str] = field(default_factory=dict)
    # The relative paths in which the last upgrade wrote conflict markers.
    conflicts: list[str] = field(default_factory=list)

    def serialize(self) -> bytes:
        return f"{json.dumps(asdict(self), indent=1)}\n".encode()

    def find_unresolved_conflicts(self, root: Path) -> list[str]:
        paths = {name: root / name for name in self.conflicts}
        return [
            name for name, path in paths.items() if path.is_file() and CONFLICT_MARKER in path.read_bytes()
        ]


def read_manifest(root: Path) -> Manifest:
    """Return the manifest of the report directory `root`. Raise `InputError` if it is corrupt or too new."""
    path = root / MANIFEST_NAME if (root / MANIFEST_NAME).exists() else _FORMAT_1_MANIFEST
    try:
        content = json.loads(path.read_bytes())
        is_too_new = content["format"] > FORMAT
        if not is_too_new:
            return Manifest(**content)
    except ValueError, TypeError, KeyError:
        raise InputError(f"{MANIFEST_NAME} is corrupt; restore it from version control or a backup") from None
    raise InputError(f"this report directory has format {content['format']}; install a newer lassobook")
