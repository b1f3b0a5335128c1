"""Sparse, non-negative and block-sparse vectors. The support is the leading entries, with positive signs."""

import math

import numpy as np
from numpy.polynomial.legendre import leggauss

from lassobook.regularizers import GroupNorm, L1Norm, NonNegativeL1
from lassobook.regularizers.magnitudes import MagnitudeNorm
from lassobook.theory.decomposable import DecomposableModel
from lassobook.validation import FloatArray, validate_integer

_NODES, _WEIGHTS = leggauss(80)
_MAX_BLOCK_SIZE = 10**6


def compute_chi_excess_moment(size: int, lam: float, power: int) -> float:
    """Return E(‖g‖ − λ)₊^power for g standard normal in `size` dimensions.

    The closed forms, such as (4.50), subtract nearly equal terms at large λ. Quadrature adds positive ones.
    """
    mode = math.sqrt(size - 1)
    start = max(mode - 9 - lam, 0.0)
    end = max(mode - lam, 0.0) + 50 / max(lam - mode, 5.0)
    excess = start + (end - start) * (_NODES + 1) / 2
    norm = lam + excess
    log_scale = (size / 2 - 1) * math.log(2) + math.lgamma(size / 2)
    density = np.exp((size - 1) * np.log(norm) - norm**2 / 2 - log_scale)
    return float((end - start) / 2 * _WEIGHTS @ (excess**power * density))


class Sparse(DecomposableModel):
    """k non-zeros among n entries, with f = ‖w‖₁."""

    def __init__(self, n: int, k: int) -> None:
        self.dimension = validate_integer(n, "n")
        self.k = self.degrees_of_freedom = validate_integer(k, "k", self._min_k, self.dimension)

    @property
    def signal(self) -> FloatArray:
        return (np.arange(self.dimension) < self.k).astype(float)

    def compute_magnitudes(self, h: FloatArray) -> FloatArray:
        return np.abs(h[:, self.k :])

    @property
    def regularizer(self) -> MagnitudeNorm:
        return L1Norm()

    def _get_complement(self, h: FloatArray) -> FloatArray:
        return h[:, self.k :]

    def _make_complement_norm(self) -> MagnitudeNorm:
        return self.regularizer

    def compute_excess_moment(self, lam: float, power: int) -> float:
        return (self.dimension - self.k) * compute_chi_excess_moment(1, lam, power)


class NonNegative(Sparse):
    """k positive entries among n, with f = Σwᵢ on w ≥ 0 and infinite elsewhere.

    λ = 0 means the limit from above, which is the constraint w ≥ 0 alone: D(0) = (n + k)/2.
    """

    @property
    def regularizer(self) -> MagnitudeNorm:
        return NonNegativeL1()

    def compute_magnitudes(self, h: FloatArray) -> FloatArray:
        return h[:, self.k :]

    def compute_excess_moment(self, lam: float, power: int) -> float:
        return super().compute_excess_moment(lam, power) / 2


class BlockSparse(DecomposableModel):
    """k non-zero blocks among `blocks`, with f the sum of the blocks' Euclidean norms."""

    def __init__(self, blocks: int, block_size: int, k: int) -> None:
        self.blocks = validate_integer(blocks, "blocks")
        self.block_size = validate_integer(block_size, "block_size", maximum=_MAX_BLOCK_SIZE)
        self.k = validate_integer(k, "k", maximum=self.blocks)
        self.dimension = self.blocks * self.block_size
        self.degrees_of_freedom = self.k * self.block_size

    @property
    def signal(self) -> FloatArray:
        return (np.arange(self.dimension) < self.degrees_of_freedom) / np.sqrt(self.block_size)

    def compute_magnitudes(self, h: FloatArray) -> FloatArray:
        inactive = h.reshape(len(h), self.blocks, self.block_size)[:, self.k :]
        return np.sqrt(np.einsum("ijk,ijk->ij", inactive, inactive))

    @property
    def regularizer(self) -> MagnitudeNorm:
        return GroupNorm(self.block_size)

    def _get_complement(self, h: FloatArray) -> FloatArray:
        return h[:, self.degrees_of_freedom :]

    def _make_complement_norm(self) -> MagnitudeNorm:
        return self.regularizer

    def compute_excess_moment(self, lam: float, power: int) -> float:
        return (self.blocks - self.k) * compute_chi_excess_moment(self.block_size, lam, power)
