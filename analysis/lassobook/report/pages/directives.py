"""The directives that insert recorded figures, tables, audio and widget data in a page."""

import math
import os
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

from lassobook.errors import InputError
from lassobook.report.pages import urls
from lassobook.report.pages.context import Asset, PageInputs, find_address
from lassobook.report.pages.diagnostics import locate_errors
from lassobook.report.pages.values import attach_format, decode_verbatim_roles, format_markdown

_MISSING_CELL = "–"


class _ResultDirective(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        with locate_errors(self.env, self.get_source_info()):
            return [self.create_node(PageInputs(self.env))]

    def create_node(self, inputs: PageInputs) -> nodes.Node:
        raise NotImplementedError

    def parse_markdown(self, markdown: str) -> list[nodes.Node]:
        parsed, messages = self.state.inline_text(markdown, self.lineno + self.content_offset)
        return [*parsed, *messages]

    def parse_caption[T: nodes.TextElement](self, node_class: type[T]) -> T:
        if not any(self.content):
            raise InputError(f"{self.arguments[0]} has no caption")
        caption = node_class("", "", *self.parse_markdown("\n".join(self.content).strip()))
        caption.source, caption.line = self.get_source_info()[0], self.lineno + self.content_offset + 1
        return caption

    def add_label(self, node: nodes.Element, prefix: str) -> None:
        self.options["name"] = urls.format_label(prefix, self.arguments[0])
        self.set_source_info(node)
        self.add_name(node)


class ResultFigureDirective(_ResultDirective):
    """The figure "notebook.name", with the content as its caption."""

    required_arguments = 1
    option_spec: ClassVar[dict[str, Any]] = {"alt": directives.unchanged_required}

    def create_node(self, inputs: PageInputs) -> nodes.Node:
        reference = self.arguments[0]
        notebook, _, name = reference.partition(".")
        entry = inputs.get_entry("figure", reference)
        if "alt" not in self.options:
            raise InputError(f"figure {reference} has no :alt: text")
        svg, pdf = (
            Path(os.path.relpath(inputs.context.layout.resolve_address(address), self.env.srcdir)).as_posix()
            for address in (find_address(entry, ".svg"), find_address(entry, ".pdf"))
        )
        image = nodes.image(uri=f"/{svg}", pdf_path=pdf, alt=decode_verbatim_roles(self.options["alt"]))
        inputs.record.assets |= {Asset("notebook", notebook), Asset("figure", reference)}
        links = urls.create_html(
            f'<p class="sources"><a href="{urls.format_url(urls.get_notebook_path(notebook))}#figure-{name}">'
            f'Notebook</a> · <a href="{urls.format_url(urls.get_plotted_data_path(reference))}">'
            "Plotted data</a></p>"
        )
        figure = nodes.figure("", image, self.parse_caption(nodes.caption), links, classes=["result"])
        self.add_label(figure, "fig")
        return figure


class ResultTableDirective(_ResultDirective):
    """The table "notebook.name", with the content as its caption."""

    required_arguments = 1

    def create_node(self, inputs: PageInputs) -> nodes.Node:
        entry = inputs.get_entry("table", self.arguments[0])
        header, rows, specs = entry["value"]["header"], entry["value"]["rows"], entry["format"]
        is_numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]

        def create_row(cells: list[Any]) -> nodes.row:
            row = nodes.row()
            for cell, spec, is_right_aligned in zip(cells, specs, is_numeric, strict=True):
                paragraph = nodes.paragraph("", "", *self._parse_cell(cell, spec))
                row += nodes.entry("", paragraph, classes=["text-right" if is_right_aligned else "text-left"])
            return row

        group = nodes.tgroup("", *(nodes.colspec(colwidth=1) for _ in header), cols=len(header))
        group += [nodes.thead("", create_row(header)), nodes.tbody("", *map(create_row, rows))]
        table = nodes.table("", self.parse_caption(nodes.title), group, classes=["colwidths-auto"])
        self.add_label(table, "tab")
        return table

    def _parse_cell(self, cell: Any, spec: str) -> list[nodes.Node]:
        if isinstance(cell, str):
            return self.parse_markdown(cell)
        if cell is None or math.isnan(cell):
            return [nodes.Text(_MISSING_CELL)]
        markdown = format_markdown(attach_format(cell, spec))
        return self.parse_markdown(markdown) if "$" in markdown else [nodes.Text(markdown)]


class PlayersDirective(_ResultDirective):
    """One line `notebook.name: Label` for each version of a recording. players.js joins the players."""

    def create_node(self, inputs: PageInputs) -> nodes.Node:
        versions = []
        for line in filter(None, self.content):
            reference, _, label = (part.strip() for part in line.partition(":"))
            address = find_address(inputs.get_entry("audio", reference))
            inputs.record.assets.add(Asset("file", address))
            versions.append(
                f'<div class="version"><span>{escape(decode_verbatim_roles(label or reference))}</span>'
                f'<audio controls preload="none" src="{urls.format_url(urls.get_result_path(address))}">'
                "</audio></div>"
            )
        return urls.create_html(f'<div class="players">{"".join(versions)}</div>')


class WidgetDirective(_ResultDirective):
    """An element for a script in book/_static/, with the recorded data `:data:` as JSON."""

    required_arguments = 1
    option_spec: ClassVar[dict[str, Any]] = {"data": directives.unchanged_required}

    def create_node(self, inputs: PageInputs) -> nodes.Node:
        address = find_address(inputs.get_entry("data", self.options.get("data", "")))
        # The data is inline, because a page that is opened from file:// cannot fetch it.
        data = inputs.context.layout.resolve_address(address).read_text(encoding="utf-8")
        script = f'<script type="application/json">{data.replace("<", r"\u003c")}</script>'
        return urls.create_html(
            f'<div class="widget" data-widget="{escape(self.arguments[0])}">{script}</div>'
        )
