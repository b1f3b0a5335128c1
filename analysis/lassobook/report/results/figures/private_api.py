"""The uses of Matplotlib's private interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.mathtext import MathTextParser


@contextmanager
def share_mathtext_cache() -> Iterator[None]:
    """Parse each formula once for all renderers, while `rcParams` stay constant.

    Matplotlib keys its cache by parser instance, and each renderer has its own parser.
    """
    parse = MathTextParser._parse_cached  # type: ignore[attr-defined]
    cache: dict[tuple[Any, ...], Any] = {}

    def parse_cached(parser: Any, *arguments: Any) -> Any:
        key = (parser._output_type, *arguments)
        if key not in cache:
            cache[key] = parse(parser, *arguments)
        return cache[key]

    MathTextParser._parse_cached = parse_cached  # type: ignore[attr-defined]
    try:
        yield
    finally:
        MathTextParser._parse_cached = parse  # type: ignore[attr-defined]
