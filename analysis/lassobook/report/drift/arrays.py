"""The form in which the baseline stores an array, and its comparison with a new array.

Both forms detect every change above the tolerance, in any element and at any length.

*Values.* A short array is quantised to 1/16 of the tolerance, and stored as differences of neighbours.

*Fingerprint.* A long or confidential array is quantised to integers m with step u = tolerance / 2.5. The
baseline holds only m mod 4, which is two bits per element, and SHA-256 digests of m div 4. For a new element
y, round((y/u - m mod 4) / 4) equals m div 4 if y is within 1.5 u of the old element, and differs from it
beyond 2.5 u. A change is thus missed only by a collision of 128-bit digests. This is a code-offset secure
sketch on a one-dimensional lattice.
"""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lassobook.report.results.precision import compute_peak
from lassobook.report.results.snapshot import Component, FloatArray

type EncodedArray = dict[str, Any]

_VALUE_STEPS_PER_TOLERANCE = 16
_FINGERPRINT_STEPS_PER_TOLERANCE = 2.5
_MIN_BLOCK_LENGTH, _MAX_BLOCK_COUNT = 1000, 32
_BIT_SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_MIN_RTOL = 1e-14  # Keeps quantised values below 2**53.
_TINY = 1e-290
_LAYOUT_RTOL = 0.02
# Quantised finite values are clipped to this magnitude. NaN, +inf and -inf are 2, 3 and -3 times it.
_MAX_CODE = 2.0**58


class ArrayChange(NamedTuple):
    """The elements that differ.

    For stored values, `first_index` and `last_index` are both the flat index of the largest change. For a
    fingerprint, they enclose the blocks that differ, and `old` and `change_count` are None.
    """

    first_index: int
    last_index: int
    old: float | None
    change_count: int | None
    tolerance: float


def hash_array(array: NDArray[Any]) -> str:
    """Return 128 bits of the SHA-256 digest of `array` in little-endian order, in hexadecimal."""
    return hashlib.sha256(array.astype(array.dtype.newbyteorder("<")).tobytes()).hexdigest()[:32]


def encode_array(component: Component, max_value_count: int) -> EncodedArray:
    """Return the array of `component` as JSON data: values up to `max_value_count`, else a fingerprint."""
    array = np.asarray(component.value, dtype=float)
    rtol = max(component.rtol, _LAYOUT_RTOL) if component.is_layout_dependent else component.rtol
    log_offset = max(component.atol / rtol, _TINY) if component.is_logarithmic and rtol else None
    values = _transform_values(array.ravel(), log_offset)
    peak = compute_peak(values)
    tolerance = math.log1p(rtol) if log_offset else component.atol + rtol * peak
    tolerance = max(tolerance, _MIN_RTOL * peak, _TINY)
    encoded = {"shape": list(array.shape), "tolerance": tolerance, "log_offset": log_offset}
    if values.size <= max_value_count:
        codes = _quantise_values(values, tolerance / _VALUE_STEPS_PER_TOLERANCE)
        return encoded | {"deltas": np.diff(codes, prepend=0).tolist()}
    step = tolerance / _FINGERPRINT_STEPS_PER_TOLERANCE
    if tolerance < 0.5 and np.array_equal(values, np.round(values)):
        step = 2.0 ** math.floor(math.log2(step))  # The residues of integers, such as pixels, are then zero.
    quotients, residues = np.divmod(_quantise_values(values, step), 4)
    quadruples = np.pad(residues, (0, -residues.size % 4)).astype(np.uint8).reshape(-1, 4)
    packed = np.bitwise_or.reduce(quadruples << _BIT_SHIFTS, axis=1)
    return encoded | {"step": step, "residues": packed.tobytes().hex(), "digests": _hash_blocks(quotients)}


def compare_array(encoded: EncodedArray, array: FloatArray, min_tolerance: float = 0) -> ArrayChange | None:
    """Return how `array` differs from `encoded`, which has the same shape, or None if within tolerance.

    `min_tolerance` widens the tolerance of stored values on a linear scale.
    """
    values = _transform_values(array.ravel(), encoded["log_offset"])
    if "deltas" in encoded:
        return _compare_values(encoded, values, max(encoded["tolerance"], min_tolerance))
    return _compare_fingerprint(encoded, values)


def _compare_values(encoded: EncodedArray, values: FloatArray, tolerance: float) -> ArrayChange | None:
    step = encoded["tolerance"] / _VALUE_STEPS_PER_TOLERANCE
    codes = np.cumsum(np.array(encoded["deltas"], dtype=np.int64))
    errors = np.abs(_scale_values(values, step) - codes)
    is_changed = errors > tolerance / step - 0.5
    if not is_changed.any():
        return None
    index = int(errors.argmax())
    code = float(codes[index])
    old = {2 * _MAX_CODE: math.nan, 3 * _MAX_CODE: math.inf, -3 * _MAX_CODE: -math.inf}.get(code, code * step)
    if (offset := encoded["log_offset"]) and math.isfinite(old):
        magnitude = math.exp(abs(old) + math.log(offset))
        old, tolerance = (
            math.copysign(magnitude - offset, old) if old else 0.0,
            magnitude * math.expm1(tolerance),
        )
    return ArrayChange(index, index, old, int(is_changed.sum()), tolerance)


def _compare_fingerprint(encoded: EncodedArray, values: FloatArray) -> ArrayChange | None:
    packed = np.frombuffer(bytes.fromhex(encoded["residues"]), np.uint8)
    residues = ((packed[:, None] >> _BIT_SHIFTS) & 3).ravel()[: values.size]
    quotients = np.rint((_scale_values(values, encoded["step"]) - residues) / 4).astype(np.int64)
    blocks = np.flatnonzero(np.not_equal(_hash_blocks(quotients), encoded["digests"]))
    if not blocks.size:
        return None
    length = _get_block_length(values.size)
    last_index = min((int(blocks[-1]) + 1) * length, values.size) - 1
    return ArrayChange(int(blocks[0]) * length, last_index, None, None, encoded["tolerance"])


def _transform_values(values: FloatArray, log_offset: float | None) -> FloatArray:
    """With `log_offset` = atol / rtol, map a change of atol + rtol·|x| in x to about log(1 + rtol)."""
    if log_offset is None:
        return values
    return np.sign(values) * (np.log(np.abs(values) + log_offset) - math.log(log_offset))


def _scale_values(values: FloatArray, step: float) -> FloatArray:
    with np.errstate(over="ignore"):
        scaled = np.where(np.isinf(values), values, np.clip(values / step, -_MAX_CODE, _MAX_CODE))
    return np.nan_to_num(scaled, nan=2 * _MAX_CODE, posinf=3 * _MAX_CODE, neginf=-3 * _MAX_CODE)


def _quantise_values(values: FloatArray, step: float) -> NDArray[np.int64]:
    return np.rint(_scale_values(values, step)).astype(np.int64)


def _get_block_length(size: int) -> int:
    return math.ceil(size / min(max(size // _MIN_BLOCK_LENGTH, 1), _MAX_BLOCK_COUNT))


def _hash_blocks(quotients: NDArray[np.int64]) -> list[str]:
    length = _get_block_length(quotients.size)
    return [hash_array(quotients[start : start + length]) for start in range(0, quotients.size, length)]
