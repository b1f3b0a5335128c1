"""Removal of local directory names from text that is published."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from lassobook.report.layout import PACKAGE_DIRECTORY

_SEPARATOR = r"[/\\]{1,2}"  # repr() doubles a backslash


class LocalPathFilter:
    """Shortens a path below `root` to a relative path, and any other local path to its file name.

    The local directories are the home directory, the installation, those of `files`, and their ancestors.
    """

    def __init__(self, root: Path, files: Iterable[Path] = ()) -> None:
        parents = {file.parent for file in files if not file.is_relative_to(root)}
        known = {root, PACKAGE_DIRECTORY, Path(sys.prefix), Path(sys.base_prefix), *parents}
        # A top-level directory such as /usr is the same on every machine.
        directories = {path for item in known for path in (item, *item.parents) if len(path.parts) > 2}
        directories |= {path for path in (*parents, Path("~").expanduser()) if len(path.parts) > 1}
        others = "|".join(map(_escape_path, sorted(directories, reverse=True))) or "(?!)"
        start, end = r"(?<![\w.-])", rf"(?:(?P<separator>{_SEPARATOR})|(?![\w-]|\.\w))"
        self._patterns = (
            re.compile(f"{start}{_escape_path(root)}{end}"),
            re.compile(rf"{start}(?:{others})(?:{_SEPARATOR}[^\s/\\'\"]+(?={_SEPARATOR}))*{end}"),
        )

    def hide_paths(self, text: str) -> str:
        """Return `text` without local directory names. A directory on its own becomes "."."""
        for pattern in self._patterns:
            text = pattern.sub(lambda match: "" if match["separator"] else ".", text)
        return text


def _escape_path(path: Path) -> str:
    return _SEPARATOR.join(map(re.escape, path.as_posix().split("/")))
