"""Errors and warnings name the Markdown file and its line before Jinja."""

import re

import pytest

from lassobook.errors import LassobookError

pytestmark = pytest.mark.slow

# Jinja removes lines here and adds lines there. The text of a test starts on line 10.
PREFIX = "# Toy\n\n{% if false %}\nRemoved.\n{% endif %}\n{% for i in range(30) %}\nAdded.\n{% endfor %}\n\n"
WIDE_TABLE = "\n".join("|" + f"{cell}|" * 30 for cell in ("a", "-", "123456"))


@pytest.fixture(scope="module")
def shared_report(make_empty_report):
    return make_empty_report()


@pytest.fixture
def write_page(shared_report):
    def write(text):
        (shared_report.book / "index.md").write_text(f"{PREFIX}{text}\n", encoding="utf-8")
        return shared_report

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\n{{ report.nome }}", "11: no such result: report.nome"),
        ("{% if tay.third %}{% endif %}", "10: no such result: 'tay' is undefined"),
        ("A\n{{ 1 / 0 }}", "11: division by zero"),
        ("A\n{% iff %}", "11: Encountered unknown tag 'iff'"),
        ("A\nB $\\val{toy.half}$", "11: no such result: toy.half"),
        ("```{result-figure} toy.wove\nCaption.\n```", "10: no such figure: toy.wove"),
        ("$$\na \\tag{1}\n$$\n\n$$\nb \\tag{1}\n$$", r"14: \tag{1} is already used at book/index.md:10"),
        ("```{html-only}\n```", "10: an empty {html-only} must follow a heading"),
        (WIDE_TABLE, "10: the table's 30 columns do not fit"),
        ("A\n$\\frac{1}{2$", "11: the formula's braces or environments are not balanced"),
        ("A\n![x](missing.png)", "11: no such image: missing.png"),
        ("$$\na\n\\nonsense b\nc\n$$\n\nA", r"12: TeX: Undefined control sequence \nonsense"),
        ("A\nB $x^1^2$\nC $y$", "11: TeX: Double superscript"),
        ("A\n张", "11: the fonts of the PDF have no glyph for 张"),
    ],
)
def test_an_error_names_the_line_and_leaves_no_pdf(write_page, build, text, message):
    report = write_page(text)
    report.pdf.parent.mkdir(parents=True, exist_ok=True)
    report.pdf.write_bytes(b"an earlier PDF")
    with pytest.raises(LassobookError, match=f"^book/index.md:{re.escape(message)}"):
        build(report, pdf=True)
    assert not report.pdf.exists()


def test_broken_references_warn_in_every_build_and_can_fail_it(write_page, build):
    roles = ["ref", "numref", "eq", "page", "doc", "cite:p", "download"]
    lines = [
        "A",
        *(f"{{{role}}}`missing`" for role in roles),
        "[B](#missing)",
        "[C](missing.md)",
        "![D](missing.png)",
    ]
    expected = list(range(11, 10 + len(lines)))
    for directive in (
        "{include} missing.md",
        "{literalinclude} missing.py",
        "{csv-table}\n:file: missing.csv",
    ):
        expected.append(11 + len(lines))
        lines += f"\n```{directive}\n```".split("\n")
    report = write_page("\n".join(lines))
    warnings = build(report)
    assert sorted(int(re.match(r"book/index.md:(\d+): ", warning)[1]) for warning in warnings) == expected
    with pytest.raises(
        LassobookError, match=rf"(?s)^book/index.md:\d+: .* \(and {len(expected) - 1} more\)$"
    ):
        build(report, require_references=True)


def test_a_missing_page_is_a_broken_reference(empty_report, build):
    (empty_report.book / "_toc.yml").write_text("format: jb-article\nroot: index\nsections: [file: lost]\n")
    with pytest.raises(LassobookError, match="nonexisting document 'lost'"):
        build(empty_report, require_references=True)


def test_other_warnings_fail_only_a_strict_build(write_page, build):
    report = write_page("A\n\n```{nonsense}\n```")
    (warning,) = build(report, require_references=True)
    assert warning.startswith("book/index.md:12: Unknown directive")
    with pytest.raises(LassobookError, match=r"^book/index.md:12: Unknown directive"):
        build(report, strict=True)
    assert build(write_page("A"), strict=True) == []


def test_an_equation_that_is_too_wide_warns(write_page, build):
    (warning,) = build(write_page(f"A\n\n$$\n{'x + ' * 60}1\n$$\n\nB"), pdf=True)
    assert re.fullmatch(r"book/index.md:12: in the PDF, a line is \d+ pt too wide", warning)


def test_a_figure_needs_alt_text(showcase_copy, build):
    showcase_copy.replace_text("book/index.md", ":alt: A wave\n", "")
    with pytest.raises(LassobookError, match=r"^book/index.md:12: figure toy.wave has no :alt: text"):
        build(showcase_copy)


@pytest.mark.parametrize("name", ["_config.yml", "_toc.yml"])
def test_invalid_yaml_names_its_file(empty_report, build, name):
    (empty_report.book / name).write_text("a: b\n c: [\n")
    with pytest.raises(LassobookError, match=f"^book/{name}:2: "):
        build(empty_report)


def test_jupyter_book_prints_an_error_in_one_line(write_page):
    log = write_page("{{ toy.name }}").run_command("build", "book", program="jupyter-book", status=2)
    assert "error: book/index.md:10: no such result: 'toy' is undefined\n" in log and "Traceback" not in log


def test_without_tex_the_html_is_written(empty_report, build, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LassobookError, match="install XeLaTeX and latexmk with: "):
        build(empty_report, pdf=True)
    assert "Text." in empty_report.read_page()
