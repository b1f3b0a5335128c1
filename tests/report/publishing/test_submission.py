"""The hand-in of a small report with an author's own files."""

import zipfile

import pytest
from PIL import Image

from lassobook.project import open_report

pytestmark = pytest.mark.slow

PAGE = """\
# Toy

The sum is {{ first.total }}, from {{ report.settings.table }}.

![A photo](photo.jpeg)

```{csv-table}
:file: shown.csv
```
"""
NOTEBOOK = """
    from pathlib import Path
    from helpers import parse_number
    total = parse_number(Path(table).read_text()) + parse_number(Path("data/direct.csv").read_text())
    out.number("total", total, "d")
    out.mat("result.mat", total=total)
    print(table)
"""
PRIVATE_FILES = [
    "book/notes.md",
    "book/unused.png",
    "book/venv/lib/a.html",
    "analysis/notebooks/b.csv",
    "diary.txt",
]


def read_archive(report):
    with zipfile.ZipFile(report.submission) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def submitted(make_empty_report, tmp_path_factory):
    report = make_empty_report()
    table = tmp_path_factory.mktemp("confidential-directory") / "input.csv"
    table.write_text("40")
    files = {
        **dict.fromkeys(PRIVATE_FILES, "private-content"),
        "book/index.md": PAGE,
        "book/shown.csv": "before,1\n",
        "data/direct.csv": "2",
        "analysis/notebooks/helpers.py": "def parse_number(text):\n    return int(text)\n",
        "analysis/params.yml": f"author: [A, B]\ncourse: '007'\ntable: {table}  # {table.parent}/b\n",
        "requirements.txt": "./vendor/lassobook.whl\npandas==3.0  # tables\n",
    }
    for name, text in files.items():
        (report.root / name).parent.mkdir(parents=True, exist_ok=True)
        (report.root / name).write_text(text)
    Image.new("RGB", (8, 8), "red").save(report.book / "photo.jpeg")
    report.write_notebook("first", NOTEBOOK, "table = None")
    report.log = report.run_command("submit")
    return report


@pytest.fixture
def report(submitted, tmp_path):
    return submitted.copy_to(tmp_path / "copy")


def test_the_archive_holds_what_the_report_uses_and_nothing_else(submitted):
    archive = read_archive(submitted)
    used = {"report.pdf", "result.mat", "book/photo.jpeg", "book/shown.csv", "analysis/notebooks/helpers.py"}
    assert used | {"Makefile", ".python-version", "analysis/lassobook/__init__.pyi"} <= archive.keys()
    assert archive.keys().isdisjoint([*PRIVATE_FILES, "data/direct.csv", "input.csv"])
    assert b"  data/direct.csv\n  input.csv\n" in archive["README.txt"]
    assert archive["requirements-notebooks.txt"] == b"pandas==3.0\n"

    outputs = (
        archive | submitted.read_files("book/_build/html") | {"PDF text": submitted.read_pdf_text().encode()}
    )
    for secret in (b"private-content", b"confidential-directory", bytes(submitted.root.parent)):
        assert [name for name, content in outputs.items() if secret in content] == []

    packed, omitted = submitted.log.split("Packed:")[1].split("Left out:")
    assert "book/photo.jpeg" in packed and "book/notes.md" not in packed
    assert all(f"  {name}\n" in omitted for name in ("book/notes.md", "book/venv/", "diary.txt", "data/"))
    assert "Reminder: Task 7 asks you to listen" in submitted.log


def test_the_unpacked_archive_has_the_same_settings(submitted, tmp_path):
    with zipfile.ZipFile(submitted.submission) as archive:
        archive.extractall(tmp_path)
    (tmp_path / "input.csv").touch()
    unpacked = open_report(tmp_path)
    assert (unpacked.authors, unpacked.page_settings["course"]) == (("A", "B"), "007")
    assert unpacked.settings == {"table": tmp_path / "input.csv"}


def test_a_separate_pdf_is_current_and_never_replaces_an_authors_file(report):
    pdf = report.root / "report.pdf"
    pdf.write_bytes(b"mine")
    assert "move or rename it" in report.run_command("submit", "--separate-pdf", status=2)
    assert pdf.read_bytes() == b"mine"
    pdf.unlink()
    (report.book / "shown.csv").write_text("afterwards,1\n")
    log = report.run_command("submit", "--separate-pdf", "-p", "listening_notes=Less hiss.")
    assert "Reminder" not in log
    assert "report.pdf" not in read_archive(report)
    assert pdf.read_bytes() == report.pdf.read_bytes() and "afterwards" in report.read_pdf_text()
    report.run_command("submit", "-p", "listening_notes=Less hiss.")
    assert "report.pdf" in read_archive(report) and not pdf.exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [("See {ref}`nowhere`.", "nowhere"), ("% {root}/drafts", "book/index.md:1: the local")],
)
def test_a_refused_submission_leaves_the_previous_archive(report, line, message):
    previous = report.submission.read_bytes()
    (report.book / "index.md").write_text(f"{line.replace('{root}', str(report.root))}\n\n{PAGE}")
    assert message in report.run_command("submit", status=2)
    assert report.submission.read_bytes() == previous


def test_data_files_of_one_name_get_different_paths(report):
    for name, text in {"first/input.csv": "40", "second/input.csv": "1"}.items():
        (report.root / name).parent.mkdir()
        (report.root / name).write_text(text)
    report.write_notebook("second", "out.text('content', open(other).read())", "other = None")
    report.params.write_text("table: first/input.csv\nother: second/input.csv\n")
    report.run_command("submit")
    archive = read_archive(report)
    assert b"table: data-1/input.csv\nother: data-2/input.csv\n" in archive["analysis/params.yml"]
    assert b"  data-1/input.csv\n  data-2/input.csv\n" in archive["README.txt"]
