"""Jinja expansion, without Sphinx."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lassobook.report.pages.rendering import expand_template
from lassobook.report.pages.values import attach_format

VALUES = {
    "toy": {"k": attach_format(12, "d"), "tiny": attach_format(-1e-5, ".0e"), "flag": True},
    "report": {},
}
INPUTS = SimpleNamespace(
    context=SimpleNamespace(values=VALUES),
    add_dependency=lambda key: None,
    get_value=lambda reference: VALUES["toy"][reference.removeprefix("toy.")],
)


@pytest.mark.parametrize(
    "source",
    [
        r"$10^{{-3}}$ and $x^{{(j)}}$ and $\frac{{a}}{{ b }}$ and ${{{x}}}$",
        "$$\n\\frac{%\na}{b} + {{\\bf x}^{2}}\n$$",
        "```{math}\nx^{{2}}\n```",
        "{math}`x^{{2}}`",
        "\\begin{align*}\na &= b^{{2}}\n\\end{align*}",
        "```{raw} latex\n\\def\\a{\\def\\b##1{##1}}{{x}}\n```",
        "```{note}\nIt costs \\$5, or `$` and $x^{{2}}$.\n```",
        "$a^{{2}} +\nb^{{2}}$",
        r"$x^{{\val{toy.k}}}$",
    ],
)
def test_tex_is_unchanged(source):
    assert expand_template(source, INPUTS)[0] == source


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["{", "}", "{{", "}}", "{%\n", "{##", "x", "-3", "^", r"\a", " 1"]), min_size=1)
)
def test_any_formula_without_results_is_unchanged(tokens):
    formula = f"${''.join(tokens)}x$"
    assert expand_template(f"{formula} {{{{ toy.k }}}}", INPUTS)[0] == f"{formula} 12"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("$k = {{ toy.k }}$, {{toy.k}}", "$k = {12}$, 12"),
        ("$x^{{toy.k}} y^{{{ toy.k }}}$", "$x^{12} y^{{12}}$"),
        ("${{ toy.tiny }}$", "${-10^{-5}}$"),
        ('$a {{ "<" if toy.flag else ">" }} b^{{2}}$', "$a < b^{{2}}$"),
        ("$a{% if toy.flag %} + 1{% else %} - 1{% endif %}$", "$a + 1$"),
        ("{% for j in [1, 2] %}$x^{{j}} = {{ j }}$ {% endfor %}", "$x^{{j}} = 1$ $x^{{j}} = 2$ "),
        ('{{ "$" }} {{ 1 + 1 }} {{ "$" }}', "$ 2 $"),
        ("{% raw %}${{ toy.k }}${% endraw %}", "${{ toy.k }}$"),
        ("{% set word %}\n a\n{% endset %}{{ word | trim | length }}", "1"),
    ],
)
def test_jinja_works_in_and_around_mathematics(source, expected):
    assert expand_template(source, INPUTS)[0] == expected


def test_each_output_line_maps_to_its_source_line():
    source = (
        "1\n{% if not toy.flag %}\n3\n4\n{% else %}\n6\n{% endif %}\n"
        "{% for i in [1, 2] %}\n{{ 9 }}\n{% endfor %}\n{## a\ncomment ##}12\n{{- '' }}\n14"
    )
    output, source_lines = expand_template(source, INPUTS)
    assert output.split("\n") == list(map(str, source_lines)) == ["1", "6", "9", "9", "12", "14"]
