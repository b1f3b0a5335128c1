import math

import pytest

from lassobook.report.pages.values import attach_format, format_markdown, format_tex


@pytest.mark.parametrize(
    ("value", "spec", "markdown", "tex"),
    [
        (-1.5, ".2f", "−1.50", "{-1.50}"),
        (-0.001, ".1f", "0.0", "{0.0}"),
        (1.234e-5, ".1e", r"${1.2\times10^{-5}}$", r"{1.2\times10^{-5}}"),
        (1e-10, ".3g", "${10^{-10}}$", "{10^{-10}}"),
        (1234.5, ".3g", "1230", "{1230}"),
        (0.25, ".0%", "25%", r"{25\%}"),
        (22050, ",d", "22,050", "{22{,}050}"),
        (math.inf, ".3g", r"${\infty}$", r"{\infty}"),
    ],
)
def test_numbers_are_typeset_and_still_compare(value, spec, markdown, tex):
    number = attach_format(value, spec)
    assert (format_markdown(number), format_tex(number), number) == (markdown, tex, value)
