"""The notebooks of a report directory, read without running them."""

import ast
import hashlib
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lassobook.report.execution import parsing
from lassobook.report.execution.cache_files import read_cache_file, write_cache_file
from lassobook.report.execution.errors import NotebookError
from lassobook.report.layout import ReportLayout

_RESERVED_NAMES = ("baseline", "report")
# A .py file without a cell marker and without a top-level Recorder is a helper module.
_NOTEBOOK_SYNTAX = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:# ?%%|# In\[|# <codecell>|# \+(?:\r?$| \w+=| [\[{])"
    rb"|\w[\w: ]*= *[\w.]*Recorder\()",
    re.M,
)


@dataclass(frozen=True)
class Notebook:
    """A parsed notebook. `upstream` has the literal names only; a run can add others."""

    name: str
    path: Path
    cells: list[parsing.Cell]
    defaults: dict[str, Any]
    upstream: tuple[str, ...]


def read_notebooks(layout: ReportLayout) -> dict[str, Notebook]:
    """Return the notebooks in `layout.notebooks`, sorted by name.

    Of a .py and an .ipynb file that Jupytext pairs, the .py file is the notebook.

    Raises
    ------
    NotebookError
        If a notebook has an invalid name, cannot be parsed, or has the name of another.
    """
    notebooks: dict[str, Notebook] = {}
    for path in (*sorted(layout.notebooks.glob("[!.]*.py")), *sorted(layout.notebooks.glob("[!.]*.ipynb"))):
        content = path.read_bytes()
        if path.suffix == ".py" and not _NOTEBOOK_SYNTAX.search(content):
            continue
        if not path.stem.isidentifier() or path.stem in _RESERVED_NAMES:
            cause = f"the name must be a Python identifier other than {' and '.join(_RESERVED_NAMES)}"
            raise NotebookError(path, cause)
        parsed = _read_parsed_notebook(layout, path, content)
        if script := notebooks.get(path.stem):
            if not parsed["is_paired"] and parsed["cells"] != script.cells:
                cause = f"it differs from {script.path.name}; remove one of them, or pair them with Jupytext"
                raise NotebookError(path, cause)
            continue
        defaults = {key: ast.literal_eval(source) for key, source in parsed["defaults"].items()}
        notebooks[path.stem] = Notebook(path.stem, path, parsed["cells"], defaults, tuple(parsed["upstream"]))
    return dict(sorted(notebooks.items()))


def _read_parsed_notebook(layout: ReportLayout, path: Path, content: bytes) -> dict[str, Any]:
    """Cache the parse, because importing Jupytext takes longer than the whole up-to-date check."""
    cache_path = layout.report_cache / "parsed" / path.name
    key = hashlib.sha256(_read_parser_source() + content).hexdigest()
    entry = read_cache_file(cache_path)
    if entry is None or entry["key"] != key:
        entry = {"key": key, **_parse_notebook(path, content)}
        # Only a build creates the cache directory. Reading a template must not.
        if layout.report_cache.is_dir():
            write_cache_file(cache_path, entry)
    return entry


_parse_notebook = lru_cache(maxsize=1024)(parsing.parse_notebook)


@cache
def _read_parser_source() -> bytes:
    return Path(parsing.__file__).read_bytes()
