"""Replace a tall problem by a square one with the same objective."""

import numpy as np

from lassobook.parallel import run_interruptibly
from lassobook.validation import FloatArray

# The Gram matrix's rounding error enters the gap multiplied by its condition number.
_MAX_CONDITION_NUMBER = 1e4


def compress_rows(t: FloatArray, X: FloatArray, lambda_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the columns of the Cholesky factor of [X t]ᵀ[X t], as data (M + 1,) and regressors (M + 1, M).

    The arguments are returned unchanged if X is ill-conditioned after its columns are scaled to unit norm, or
    if a path of `lambda_count` values is too short to repay the cost of XᵀX.
    """
    row_count, column_count = X.shape
    if row_count < 4 * column_count or lambda_count < max(5, column_count / 5):
        return t, X
    from scipy.linalg import lapack

    with np.errstate(all="ignore"):
        gram, t_norm = run_interruptibly(lambda: X.T @ X, X.size * column_count / 2), np.sqrt(t @ t)
    norms = np.sqrt(gram.diagonal())
    if not (1e-50 < norms.min() <= norms.max() < 1e50 and 1e-50 < t_norm < 1e50):
        return t, X
    lower, error_code = lapack.dpotrf((gram / norms[:, None] / norms).T, lower=True, overwrite_a=True)
    if error_code or lapack.dpocon(lower, 1.0, "L")[0] * _MAX_CONDITION_NUMBER < 1:
        return t, X
    projection = lapack.dtrtrs(lower, t @ X / norms, lower=True)[0]
    residual_norm = np.sqrt(max(t_norm**2 - projection @ projection, 0))
    compressed = np.zeros((column_count + 1, column_count), order="F")
    np.multiply(lower.T, norms, out=compressed[:-1])
    return np.append(projection, residual_norm), compressed
