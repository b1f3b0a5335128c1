"""An executed notebook as a page that needs no network, and as a file to download."""

import re
from base64 import b64encode
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from lassobook.report.pages.urls import FigureLink, get_notebook_path
from lassobook.report.templating import render_template

_PYGMENTS_STYLES = {"light": "default", "dark": "github-dark"}


def _format_mathematics(tex: str, options: Mapping[str, bool]) -> str:
    return (r"\[%s\]" if options["display_mode"] else r"\(%s\)") % escape(tex)


_MARKDOWN = MarkdownIt("js-default").use(dollarmath_plugin, renderer=_format_mathematics, double_inline=True)


def render_notebook_files(
    source: Path, page_url: str, figure_links: Mapping[str, FigureLink]
) -> dict[str, bytes]:
    """Return the page and the download of an executed notebook, by their paths in the site.

    Parameters
    ----------
    source
        The executed .ipynb file, which names no local directory.
    page_url
        A page that links to the notebook, relative to the site's root.
    figure_links
        The figures that pages show, by "notebook.name".
    """
    name = source.stem
    notebook = nbformat.read(source, as_version=4)
    links = {reference.partition(".")[2]: link for reference, link in figure_links.items()}
    cells = [_render_cell(cell, links) for cell in notebook.cells]
    styles = "\n".join(
        HtmlFormatter(style=style).get_style_defs(f'[data-theme="{theme}"] .highlight')
        for theme, style in _PYGMENTS_STYLES.items()
    )
    page = render_template("notebook.html", name=name, cells=cells, styles=styles, back_url=page_url)
    path = get_notebook_path(name)
    return {path: page.encode(), f"{path.removesuffix('html')}ipynb": source.read_bytes()}


def _render_cell(cell: nbformat.NotebookNode, links: Mapping[str, FigureLink]) -> dict[str, Any]:
    """Return the template's context for `cell`. `links` is by figure name."""
    if cell.cell_type != "code":
        return {"html": _MARKDOWN.render(cell.source), "outputs": [], "figures": {}}
    names = [_get_figure_name(output) for output in cell.outputs]
    return {
        "html": highlight(cell.source, PythonLexer(), HtmlFormatter()),
        "outputs": [
            {"html": _render_output(output), "link": links.get(name)}
            for output, name in zip(cell.outputs, names, strict=True)
        ],
        "figures": {name: links[name] for name in names if name in links},
    }


def _get_figure_name(output: nbformat.NotebookNode) -> str:
    """Return the name of the figure that `Recorder.figure` displayed as `output`, or an empty string."""
    match = re.fullmatch(r"Figure (\w+)", output.get("data", {}).get("text/plain", ""))
    return match[1] if match else ""


def _render_output(output: nbformat.NotebookNode) -> str:
    data = output.get("data", {})
    text = escape(data.get("text/plain", output.get("text", output.get("evalue", ""))))
    if "image/svg+xml" in data:
        svg = b64encode(data["image/svg+xml"].encode()).decode()
        return f'<img alt="{text}" src="data:image/svg+xml;base64,{svg}">'
    if media_type := min(data.keys() & {"image/png", "image/jpeg"}, default=None):
        return f'<img alt="{text}" src="data:{media_type};base64,{escape(data[media_type])}">'
    if "text/latex" in data:
        formula = _format_mathematics(data["text/latex"].strip("$"), {"display_mode": True})
        return f'<div class="math">{formula}</div>'
    if "text/markdown" in data:
        return f'<div class="scroll">{_MARKDOWN.render(data["text/markdown"])}</div>'
    return f"<pre>{text}</pre>"
