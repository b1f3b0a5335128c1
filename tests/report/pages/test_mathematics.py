import pytest

from lassobook.report.pages.equations import arrange_rows
from lassobook.report.pages.restricted_markdown import is_safe_formula


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"a \\ b", r"\begin{gathered} a \\ b \end{gathered}"),
        ("a\n\nb", r"\begin{gathered} a\\ b \end{gathered}"),
        (r"[a] &= b", r"\begin{aligned}{} [a] &= b \end{aligned}"),
        (r"\begin{cases} a & b \\ c & d \end{cases}", r"\begin{cases} a & b \\ c & d \end{cases}"),
        (r"\sum_{\substack{a \\ b}} \& % &", r"\sum_{\substack{a \\ b}} \& % &"),
    ],
)
def test_only_top_level_rows_are_wrapped(tex, expected):
    assert " ".join(arrange_rows(tex).split()) == expected


@pytest.mark.parametrize("tex", [r"\hat\lambda \approx 2 \times 10^{-3}", r"\lVert w \rVert_1 \le 5\,\%"])
def test_ordinary_formulas_are_safe(tex):
    assert is_safe_formula(tex)


@pytest.mark.parametrize("tex", [r"\input{x}", r"\def\a{}", "^^5cinput", "} {", "{", "a % b", r"\) x", "x\\"])
def test_formulas_that_reach_outside_themselves_are_unsafe(tex):
    assert not is_safe_formula(tex)
