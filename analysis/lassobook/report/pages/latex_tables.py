"""Lays out tables for the PDF: column widths, type size, and whether a table floats or spans pages."""

import math
import re
from typing import NamedTuple

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from lassobook.report.pages.diagnostics import locate_errors
from lassobook.report.publishing.pdf import PdfError

# Lengths are in TeX points. Widths are written as fractions of the real line width.
_LINE_WIDTH = 455
_MAX_FLOAT_LINES = 28


class TableStyle(NamedTuple):
    """The type size and the padding on each side of a column."""

    font_size: float
    padding: float


class ColumnWidth(NamedTuple):
    """The width in em of the longest word, and of the longest cell."""

    minimum: float
    natural: float


_STYLES = [TableStyle(10, 6), TableStyle(10, 4), TableStyle(9, 3), TableStyle(8, 2.5), TableStyle(7, 2)]


def _measure_words(cell: nodes.Element, is_header: bool) -> list[float]:
    """Estimate the width in em of each word of `cell`, in a font like Times. A formula is one word."""
    text = "".join(
        re.sub(
            r"[\s{}^_]", "", re.sub(r"\\(display|math|text|wide|hat|bar|left|right)[a-z]*", "", node)
        ).replace("=", "==")
        if isinstance(node.parent, nodes.math)
        else node
        for node in cell.findall(nodes.Text)
    )
    text = re.sub(r"\\[A-Za-z]+", "M", text)
    scale = 1.08 if is_header or cell.next_node(nodes.strong) else 1.2 if cell.next_node(nodes.literal) else 1
    return [
        scale
        * sum(0.29 if c in "ijlft.,:;'()[]/" else 0.75 if c.isupper() or c in "mw%−=+" else 0.5 for c in word)
        for word in re.split(r"[ \n]+", text)
    ]


def _join_words(words: list[float]) -> float:
    return sum(words) + 0.25 * (len(words) - 1)


def distribute_widths(columns: list[ColumnWidth], available: float) -> list[float]:
    """Return widths that sum to at most `available`, which must cover the minima.

    Each column gets its minimum, and a share of the rest in proportion to what it lacks.
    """
    spare = available - sum(column.minimum for column in columns)
    deficit = sum(column.natural - column.minimum for column in columns)
    share = min(1.0, spare / deficit) if deficit else 1.0
    return [column.minimum + share * (column.natural - column.minimum) for column in columns]


def _choose_style(columns: list[ColumnWidth]) -> tuple[TableStyle, list[float]]:
    """Return the largest style in which the columns fit, with their widths in em."""
    for style in _STYLES:
        available = (_LINE_WIDTH - 2 * style.padding * len(columns)) / style.font_size
        if sum(column.minimum for column in columns) <= available:
            return style, distribute_widths(columns, available)
    raise PdfError(
        f"the table's {len(columns)} columns do not fit the page of the PDF at {_STYLES[-1].font_size} pt; "
        "split or transpose it, show fewer digits, or put it in {html-only}"
    )


def _lay_out_columns(table: nodes.table, rows: list[nodes.row]) -> tuple[TableStyle, str, int]:
    """Return the style, the LaTeX column specification and the estimated number of lines of `table`."""
    words = [[_measure_words(cell, isinstance(row.parent, nodes.thead)) for cell in row] for row in rows]
    columns = [
        ColumnWidth(max(map(max, cells)), max(map(_join_words, cells))) for cells in zip(*words, strict=True)
    ]
    style, widths = _choose_style(columns)
    specification = ""
    for cell, column, width in zip(rows[-1], columns, widths, strict=True):
        letter, alignment = "l", "raggedright"
        if "text-right" in cell["classes"]:
            letter, alignment = "r", "raggedleft"
        elif "text-center" in cell["classes"]:
            letter, alignment = "c", "centering"
        fraction = width * style.font_size / _LINE_WIDTH
        is_wrapped = width < column.natural - 1e-6
        specification += (
            rf">{{\{alignment}\arraybackslash}}p{{{fraction:.4f}\linewidth}}" if is_wrapped else letter
        )
    line_count = sum(
        max(
            math.ceil(_join_words(cell) / max(width, 1) - 1e-6)
            for cell, width in zip(row, widths, strict=True)
        )
        for row in words
    )
    return style, specification, line_count


def _has_automatic_layout(table: nodes.table, rows: list[nodes.row]) -> bool:
    """Return whether `table` is a grid of plain cells whose widths the author has not set."""
    cells = [cell for row in rows for cell in row.children]
    return (
        "colwidths-given" not in table["classes"]
        and not isinstance(table.previous_sibling(), addnodes.tabular_col_spec)
        and all("morecols" not in cell and "morerows" not in cell and len(cell) <= 1 for cell in cells)
        and table.next_node(lambda node: isinstance(node, nodes.math_block | nodes.image)) is None
        and all(isinstance(child, nodes.paragraph) for cell in cells for child in cell.children)
    )


def lay_out_tables(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Handle `doctree-resolved`. A table with a caption floats unless it is long enough to span pages."""
    if app.builder.format != "latex":
        return
    for table in list(doctree.findall(nodes.table)):
        for display in list(table.findall(nodes.math_block)):
            if isinstance(display.parent, nodes.paragraph) and not display.get("is_numbered"):
                # The table environment that Sphinx selects for such a cell cannot hold a display.
                display.replace_self(nodes.math("", f"\\displaystyle {display.astext()}"))
        rows = list(table.findall(nodes.row))
        style, line_count, before = _STYLES[0], len(rows), []
        if rows and _has_automatic_layout(table, rows):
            with locate_errors(app.env, table):
                style, specification, line_count = _lay_out_columns(table, rows)
            before = [addnodes.tabular_col_spec(spec=specification)]
        if max(line_count, len(rows)) > _MAX_FLOAT_LINES:
            table["classes"].append("longtable")
        is_floating = (
            isinstance(table[0], nodes.title)
            and isinstance(table.parent, nodes.section)
            and "longtable" not in table["classes"]
        )
        environment = "floatingtable" if is_floating else "fixedtable"
        start = (
            rf"\begin{{{environment}}}\fontsize{{{style.font_size}}}{{{1.2 * style.font_size:g}}}\selectfont"
            rf"\setlength\tabcolsep{{{style.padding}pt}}"
        )
        index = table.parent.index(table)
        table.parent[index : index + 1] = [
            nodes.raw("", start, format="latex"),
            *before,
            table,
            nodes.raw("", rf"\end{{{environment}}}", format="latex"),
        ]
