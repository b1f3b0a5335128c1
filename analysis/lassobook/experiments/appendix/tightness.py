"""Appendix B: which step of the chapter's derivation loses most."""

import numpy as np

from lassobook.validation import FloatArray


def is_first_step_looser(chain_ratios: dict[str, FloatArray]) -> bool:
    """Return whether step (4.51) loses a larger factor than step (4.52) at every point of the ratios."""
    return bool(np.all(chain_ratios["first"] > chain_ratios["second"] / chain_ratios["first"]))
