import re

import pytest
from PIL import Image

pytestmark = pytest.mark.slow

SECTION_COUNT = 24


def test_a_float_stays_in_its_section_and_outside_proofs_and_leaves_no_empty_page(empty_report, build):
    """Sections of different lengths put the figure and the proof at many positions on the page."""
    report, filler = empty_report, "Filler text that takes up some room on the line. " * 2
    Image.new("RGB", (400, 130), "teal").save(report.book / "plot.png")
    (report.book / "_toc.yml").write_text("format: jb-article\nroot: index\nsections: [glob: 'part*']\n")
    for index in range(SECTION_COUNT):
        figure = f"```{{figure}} plot.png\nCaption{index}\n```\n\n{filler * (index % 5)}\n\n"
        proof = f":::{{proof}}\nStart{index} {filler * 6} End{index}\n:::\n\n"
        body = figure + proof if index % 2 else proof + figure
        (report.book / f"part{index:02}.md").write_text(f"# Title{index}\n\n{filler * (index % 7)}\n\n{body}")
    build(report, pdf=True)
    text = report.read_pdf_text("-layout")
    expected = [
        f"{word}{index}"
        for index in range(SECTION_COUNT)
        for word in (
            ("Title", "Caption", "Start", "End") if index % 2 else ("Title", "Start", "End", "Caption")
        )
    ]
    assert re.findall(r"(?:Title|Caption|Start|End)\d+", text) == expected
    assert min(len(page.split()) for page in text.split("\f")[:-2]) > 150
