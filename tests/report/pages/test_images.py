import subprocess

import pytest

from lassobook.report.pages.images import convert_image
from lassobook.report.publishing.pdf import PdfError


def test_svg_text_survives_in_any_font_and_encoding(tmp_path):
    attributes = [
        "",
        'font-family="Absent"',
        "style=\"font: 9px 'Absent'\"",
        'style="font-family:Absent;fill:red"',
        'class="a"',
    ]
    texts = "".join(
        f'<text y="{20 * i + 20}" {attribute}>Åsa{i}</text>' for i, attribute in enumerate(attributes)
    )
    source = tmp_path / "labels.svg"
    source.write_text(
        '<?xml version="1.0" encoding="ISO-8859-1"?>'
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 99 200">'
        f"<style>.a {{ font-family: Absent }}</style>{texts}</svg>",
        encoding="latin-1",
    )
    text = subprocess.check_output(["pdftotext", convert_image(source, tmp_path), "-"], encoding="utf-8")
    assert text.split() == [f"Åsa{i}" for i in range(len(attributes))]


@pytest.mark.parametrize("name", ["broken.svg", "broken.gif"])
def test_a_damaged_image_is_refused_by_name(tmp_path, name):
    (tmp_path / name).write_text("<svg")
    with pytest.raises(PdfError, match=f"cannot convert {name}"):
        convert_image(tmp_path / name, tmp_path)
