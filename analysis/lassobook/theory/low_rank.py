"""Low-rank matrices. The signal is the identity in the leading rank × rank corner."""

import numpy as np

from lassobook.regularizers import NuclearNorm
from lassobook.theory import singular_values
from lassobook.theory.decomposable import DecomposableModel
from lassobook.validation import FloatArray, validate_integer

_MAX_SIDE = 10**8


class LowRank(DecomposableModel):
    """A rows × cols matrix of the given rank, with f the nuclear norm."""

    def __init__(self, rows: int, cols: int, rank: int) -> None:
        self.rows = validate_integer(rows, "rows", maximum=_MAX_SIDE)
        self.cols = validate_integer(cols, "cols", maximum=_MAX_SIDE)
        self.k = validate_integer(rank, "rank", self._min_k, min(self.rows, self.cols))
        self.dimension = self.rows * self.cols
        self.degrees_of_freedom = self.k * (self.rows + self.cols - self.k)

    @property
    def signal(self) -> FloatArray:
        matrix = np.zeros((self.rows, self.cols))
        matrix[: self.k, : self.k] = np.eye(self.k)
        return matrix.ravel()

    @property
    def regularizer(self) -> NuclearNorm:
        return NuclearNorm((self.rows, self.cols))

    def compute_magnitudes(self, h: FloatArray) -> FloatArray:
        block = self._get_complement(h)
        return np.sqrt(
            np.abs(np.linalg.eigvalsh(block @ block.mT if self.rows <= self.cols else block.mT @ block))
        )

    def compute_excess_moment(self, lam: float, power: int) -> float:
        short, long = sorted((self.rows - self.k, self.cols - self.k))
        return singular_values.compute_excess_moment(short, long, lam, power)

    def _get_complement(self, h: FloatArray) -> FloatArray:
        return h.reshape(len(h), self.rows, self.cols)[:, self.k :, self.k :]

    def _make_complement_norm(self) -> NuclearNorm:
        return NuclearNorm((self.rows - self.k, self.cols - self.k))
