"""The data that a figure plots, as a page of tables and as CSV files."""

import csv
import io
import json
import re
from pathlib import Path

from lassobook.report.pages.urls import FigureLink, get_plotted_data_path
from lassobook.report.templating import render_template

_MAX_SHOWN_ROWS = 1000


def _convert_label(label: str) -> str:
    """Convert the mathematics in a Matplotlib label to the delimiters and the stricter syntax of MathJax."""
    label = re.sub(r"\\math(default|regular)\b", r"\\mathrm", label)
    label = re.sub(r"(\\(?:hat|widehat|bar|tilde|vec|dot))\s*(\\math[a-z]+\{[^{}]*\})", r"\1{\2}", label)
    return re.sub(r"(?<!\\)\$(.+?)(?<!\\)\$", r"\\(\1\\)", label)


def render_plotted_data_files(source: Path, reference: str, link: FigureLink) -> dict[str, bytes]:
    """Return the page and one CSV file for each table, by their paths in the site.

    Parameters
    ----------
    source
        The JSON file of the tables that `Recorder.figure` wrote.
    reference
        The figure, as "notebook.name".
    link
        The figure's position in the report.
    """
    page_path = get_plotted_data_path(reference)
    files, tables = {}, []
    for number, table in enumerate(json.loads(source.read_bytes())["tables"], 1):
        header = [column["name"] for column in table["columns"]]
        rows = list(zip(*(column["values"] for column in table["columns"]), strict=True))
        content = io.StringIO()
        csv.writer(content).writerows([header, *rows])
        csv_path = f"{page_path.removesuffix('.html')}-{number}.csv"
        # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
        files[csv_path] = content.getvalue().encode("utf-8" if content.getvalue().isascii() else "utf-8-sig")
        tables.append(
            {
                "title": _convert_label(table["title"]),
                "header": [_convert_label(name) for name in header],
                "rows": rows[:_MAX_SHOWN_ROWS],
                "row_count": len(rows),
                "csv_name": csv_path.rpartition("/")[2],
            }
        )
    page = render_template("plotted_data.html", figure=link, tables=tables, back_url=link.url)
    return files | {page_path: page.encode()}
