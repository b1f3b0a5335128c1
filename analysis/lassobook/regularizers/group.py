"""The group norm, for block-sparse weights."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from lassobook.errors import InputError
from lassobook.regularizers.magnitudes import TINY, Decomposition, MagnitudeNorm
from lassobook.validation import FloatArray, IndexArray, validate_integer


def _validate_group(group: ArrayLike, name: str) -> IndexArray:
    try:
        indices = np.asarray(list(group) if isinstance(group, set | frozenset) else group)
    except ValueError:
        raise InputError(f"{name} must be a flat list of integer indices") from None
    if indices.ndim != 1 or indices.size == 0 or indices.dtype.kind not in "iu":
        raise InputError(
            f"{name} must be a non-empty list of integer indices, as in groups=[[0, 1], [2]], "
            f"got {indices.dtype} of shape {indices.shape}"
        )
    return indices.astype(np.int64)


def _validate_partition(indices: IndexArray) -> None:
    ordered = np.sort(indices)
    mismatches = np.flatnonzero(ordered != np.arange(len(ordered)))
    if len(mismatches) == 0:
        return
    expected, found = mismatches[0], ordered[mismatches[0]]
    if found < 0:
        raise InputError(f"groups must hold non-negative indices, got {found}")
    if found < expected:
        raise InputError(f"groups must not overlap, but index {found} occurs more than once")
    raise InputError(f"groups must cover every index from 0, but index {expected} is in no group")


class GroupNorm(MagnitudeNorm):
    """f(w) = Σ‖w_g‖₂ over disjoint groups g. Every group has weight 1, whatever its size.

    Parameters
    ----------
    groups : int or iterable of array_like
        The size of consecutive blocks, or the indices of each group. Every index from 0 to M − 1 must occur
        exactly once.
    """

    def __init__(self, groups: int | Iterable[ArrayLike]) -> None:
        self.block_size: int | None = None
        if not np.iterable(groups) or isinstance(groups, str):
            self.block_size = validate_integer(groups, "groups (a block size or a list of index arrays)")
            return
        members = [_validate_group(group, f"groups[{index}]") for index, group in enumerate(groups)]
        if not members:
            raise InputError("groups is empty")
        self._indices = np.concatenate(members)
        _validate_partition(self._indices)
        sizes = [len(group) for group in members]
        self._offsets = np.cumsum([0, *sizes])
        self._labels = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(self._indices)]

    def validate_size(self, size: int, source: str) -> None:
        if self.block_size is None and size != len(self._indices):
            raise InputError(f"groups cover {len(self._indices)} indices, but {source}")
        if self.block_size is not None and size % self.block_size:
            raise InputError(f"groups of size {self.block_size} need a multiple of that size, but {source}")

    def get_partition(self, size: int) -> tuple[IndexArray, IndexArray]:
        """Return `indices` (M,) and `offsets` (G + 1,): group g is indices[offsets[g]:offsets[g + 1]]."""
        if self.block_size is None:
            return self._indices, self._offsets
        return np.arange(size), np.arange(0, size + 1, self.block_size)

    def decompose(self, points: FloatArray, squared_error: float = 0.0) -> Decomposition:
        if self.block_size is None:
            norms = np.sqrt(np.add.reduceat(points[:, self._indices] ** 2, self._offsets[:-1], axis=1))
            return norms, lambda new_norms: points * (new_norms / (norms + TINY))[:, self._labels]
        blocks = points.reshape(len(points), -1, self.block_size)
        norms = np.sqrt(np.einsum("bgi,bgi->bg", blocks, blocks))
        return norms, lambda new_norms: points * (new_norms / (norms + TINY)).repeat(self.block_size, axis=1)

    def __repr__(self) -> str:
        return f"GroupNorm({self.block_size or f'<{len(self._offsets) - 1} groups>'})"
