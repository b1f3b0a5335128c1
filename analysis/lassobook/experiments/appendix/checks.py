"""What the appendix's experiments share: sampling conventions, and the hypothesis tests behind its checks."""

from functools import partial

from lassobook.theory import compare_errors, compare_means, compare_medians

# The smallest level at which the minimum of 20 trials gives finite intervals for 50 medians.
CHECK_SIGNIFICANCE_LEVEL = 1e-4
BAND_QUANTILES = (0.1, 0.5, 0.9)  # the summary of a set of trials, in figures and in the text
DRAW_MULTIPLIER = 32  # a model whose projection is not iterative gets this many times the draws

check_errors = partial(compare_errors, significance_level=CHECK_SIGNIFICANCE_LEVEL)
check_means = partial(compare_means, significance_level=CHECK_SIGNIFICANCE_LEVEL)
check_medians = partial(compare_medians, significance_level=CHECK_SIGNIFICANCE_LEVEL)
