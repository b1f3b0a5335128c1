"""Changes to the HTML of a page: the title block, the link to the PDF and line breaks after formulas."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from lassobook.report.pages import private_api
from lassobook.report.pages.context import CONTEXTS
from lassobook.report.pages.provenance import list_title_details
from lassobook.report.pages.roles import create_verbatim
from lassobook.report.pages.site import SITES
from lassobook.report.pages.urls import PDF_PATH

_PDF_LINK_TEXT = "This report as a PDF"


def add_title_block(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Handle `doctree-resolved`: insert the authors and the other fields below the report's title."""
    title = doctree.next_node(nodes.title)
    if app.builder.format != "html" or docname != app.config.root_doc or title is None:
        return
    report = CONTEXTS[app].report
    byline = nodes.paragraph("", "", create_verbatim(report.author), classes=["byline"])
    for text in list_title_details(report):
        byline += [nodes.Text(" · "), create_verbatim(text)]
    if SITES[app].has_pdf:
        url = "../" * app.builder.get_target_uri(docname).partition("#")[0].count("/") + PDF_PATH
        byline += [nodes.Text(" · "), nodes.reference("", _PDF_LINK_TEXT, refuri=url)]
    title.parent.insert(title.parent.index(title) + 1, byline)


def bind_punctuation(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Handle `doctree-resolved`: prevent a line break between a formula and the punctuation after it."""
    if app.builder.format != "html":
        return
    for formula in list(doctree.findall(nodes.math)):
        parent = formula.parent
        index = parent.index(formula)
        following = next(iter(parent.children[index + 1 :]), None)
        if isinstance(following, nodes.Text) and (match := re.match(r"[.,;:)]+", following)):
            group = nodes.inline("", "", formula, nodes.Text(match[0]), classes=["unbroken"])
            parent[index : index + 2] = [group, nodes.Text(following[match.end() :])]


def extend_page_context(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Handle `html-page-context`: add the PDF button, and the defaults that the theme lacks."""
    if SITES[app].has_pdf:
        url = context["pathto"](PDF_PATH, 1)
        private_api.add_header_button(
            context, url=url, tooltip=_PDF_LINK_TEXT, icon="fas fa-file-pdf", label="pdf"
        )
    # sphinx-book-theme sets no default, which makes the theme's script log an error on a first visit.
    context["default_mode"] = context.get("default_mode") or "auto"
    if app.builder.name == "singlehtml":  # this builder writes no search page
        private_api.hide_search(context)
    if not app.config.html_favicon:
        # Without an icon, browsers request /favicon.ico and log the failure.
        context["metatags"] = context.get("metatags", "") + '<link rel="icon" href="data:,">\n'
