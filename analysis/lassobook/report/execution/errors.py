"""The error of a notebook that cannot be parsed or does not run to its end."""

from pathlib import Path

from lassobook.errors import InputError


class NotebookError(InputError):
    """A failure at `line` (1-based, or None if unknown) of the source file `path`."""

    def __init__(self, path: Path, cause: str, *, line: int | None = None, cell: int | None = None) -> None:
        self.path, self.line = path, line
        location = f"analysis/notebooks/{path.name}"
        location += f", line {line}" if line else ""
        location += f" (cell {cell})" if cell else ""
        super().__init__(f"{location}: {cause}")
