"""Wiener filters that take the clean spectrum from a pilot estimate, which removes the pilot's bias."""

import numpy as np
from scipy.ndimage import uniform_filter

from lassobook.lasso.denoising.noise_model import NoiseModel
from lassobook.lasso.denoising.stft import Stft, compute_power

FRAME_MULTIPLES = (1, 4, 8, 16, 64)  # of the base frame length
BLEND_MULTIPLE = 4  # the frame length of the transform in which the filters are blended
# The half-widths of the box filter that is applied twice to each expected error, in base frames and in bins
# of the blending transform.
SMOOTHING_FRAME_COUNT, SMOOTHING_BIN_COUNT = 12, 2
ERROR_OFFSET, WEIGHT_EXPONENT = 0.01, -16  # a filter's weight is (expected error + offset) ** exponent


def apply_wiener_filter(
    signal: np.ndarray, pilot: np.ndarray, noise: NoiseModel, stft: Stft
) -> tuple[np.ndarray, np.ndarray]:
    """Return the filtered signal and the (frames, bins) gains.

    A gain is also the expected squared error of its coefficient, in units of the noise variance.
    """
    gains = compute_power(stft.compute_spectra(pilot))
    gains /= gains + noise.compute_variances(stft, len(gains))
    spectra = stft.compute_spectra(signal)
    spectra *= gains
    return stft.reconstruct_signal(spectra, len(signal)), gains


def blend_wiener_filters(
    signal: np.ndarray, pilot: np.ndarray, noise: NoiseModel, base_length: int
) -> np.ndarray:
    """Return a weighted mean of filters at several frame lengths, by their local expected error."""
    blend_stft = Stft(BLEND_MULTIPLE * base_length, overlap=2, window_power=1)
    weighted_sum: np.ndarray | float = 0.0
    weight_sum: np.ndarray | float = 0.0
    for multiple in FRAME_MULTIPLES:
        stft = Stft(multiple * base_length, window_power=3)
        filtered, errors = apply_wiener_filter(signal, pilot, noise, stft)
        spectra = blend_stft.compute_spectra(filtered)
        half_widths = (
            SMOOTHING_FRAME_COUNT * base_length // stft.hop,
            SMOOTHING_BIN_COUNT * multiple // BLEND_MULTIPLE,
        )
        box = [2 * half_width + 1 for half_width in half_widths]
        errors = uniform_filter(uniform_filter(errors, box), box)
        errors = _interpolate_rows(errors.T, stft.frequencies, blend_stft.frequencies).T
        errors = _interpolate_rows(
            errors, stft.compute_frame_centres(len(errors)), blend_stft.compute_frame_centres(len(spectra))
        )
        weights = (errors + ERROR_OFFSET) ** WEIGHT_EXPONENT
        spectra *= weights
        weighted_sum += spectra
        weight_sum += weights
    return blend_stft.reconstruct_signal(np.divide(weighted_sum, weight_sum), len(signal))


def _interpolate_rows(rows: np.ndarray, positions: np.ndarray, new_positions: np.ndarray) -> np.ndarray:
    fractional_indices = np.interp(new_positions, positions, np.arange(len(positions)))
    indices = np.minimum(fractional_indices.astype(int), len(positions) - 2)
    fractions = (fractional_indices - indices)[:, None]
    rows = np.ascontiguousarray(rows)
    return rows[indices] + np.diff(rows, axis=0)[indices] * fractions
