"""Tracks the noise level over time, from the floor across frequency of the whitened spectrogram."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import grey_opening, median_filter

from lassobook.lasso.denoising.cells import CLUSTER_RATIO, MIN_POWER, CellLayout
from lassobook.lasso.denoising.noise_model import CONSTANT_LEVEL, NoiseLevel, NoiseSpectrum

LAYOUT = CellLayout(8, 8, 4)  # one row of cells every 58 ms
MAX_COLUMN_COUNT = 58  # 8 kHz; above it, a codec or a filter has often removed the noise
MIN_CLUSTER_FRACTION = 0.5  # of the cells of a row whose floor is taken for noise
OPENING_ROW_COUNT = 27  # 1.6 s: a shorter burst is part of the signal
# Somewhere the level must stay within a factor of 3 for a second, which the decay of a cymbal does not.
PLATEAU_ROW_COUNT, MAX_PLATEAU_RATIO, MIN_PLATEAU_NOISE_FRACTION = 17, 3.0, 0.2
CONSTANT_RATIO = 2.0  # a level that varies by less than this factor is treated as constant


class LevelTracker:
    """Estimates the noise level of a mono signal that has about unit variance and no digital silence."""

    def __init__(self, signal: np.ndarray, base_length: int) -> None:
        self._stft = LAYOUT.create_stft(base_length)
        self._powers = np.zeros((0, MAX_COLUMN_COUNT))
        if len(signal) >= LAYOUT.compute_duration(base_length):
            self._powers = LAYOUT.measure_powers(signal, base_length)[:, :MAX_COLUMN_COUNT] + MIN_POWER
        self._times = LAYOUT.compute_centres(len(self._powers), base_length)

    def track_unknown_spectrum(self) -> NoiseLevel | None:
        """Return the level up to a factor, or None if it is constant or cannot be tracked."""
        if len(self._times) < PLATEAU_ROW_COUNT:
            return None
        factors = self._track_factors(np.quantile(self._powers, 0.25, axis=0))
        if factors is None or factors.max() < CONSTANT_RATIO * factors.min():
            return None
        refined = self._track_factors(LAYOUT.estimate_floor((self._powers / factors[:, None]).T))
        return NoiseLevel(self._times, factors if refined is None else refined)

    def track_known_spectrum(self, spectrum: NoiseSpectrum) -> NoiseLevel:
        """Return the level relative to the `spectrum` of a noise sample.

        A floor that never falls to the level of the sample is part of the signal, and is not tracked.
        """
        if len(self._times) >= PLATEAU_ROW_COUNT:
            factors = self._track_factors(self._compute_expected_powers(spectrum))
            if (
                factors is not None
                and factors.min() < CLUSTER_RATIO
                and factors.max() > CONSTANT_RATIO * factors.min()
            ):
                return NoiseLevel(self._times, factors)
        return self.track_fades(spectrum)

    def track_fades(self, spectrum: NoiseSpectrum) -> NoiseLevel:
        """Return a level of 1, reduced wherever the signal is quieter than `spectrum`."""
        ratios = self._powers / self._compute_expected_powers(spectrum)
        factors = np.minimum(CONSTANT_RATIO * LAYOUT.estimate_floor(ratios), 1)
        return NoiseLevel(self._times, factors) if (factors < 1).any() else CONSTANT_LEVEL

    def _compute_expected_powers(self, spectrum: NoiseSpectrum) -> np.ndarray:
        expected = LAYOUT.average_bins(spectrum.compute_bin_variances(self._stft))
        return np.resize(expected, self._powers.shape[1])

    def _track_factors(self, expected_powers: np.ndarray) -> np.ndarray | None:
        ratios = self._powers / expected_powers
        floors = LAYOUT.estimate_floor(ratios)
        is_in_cluster = np.abs(np.log(ratios / floors[:, None])) < np.log(CLUSTER_RATIO)
        is_noise = is_in_cluster.mean(axis=1) >= MIN_CLUSTER_FRACTION
        if not is_noise.any():
            return None
        bounds = median_filter(np.log(floors), 3)
        levels = np.minimum(np.interp(self._times, self._times[is_noise], bounds[is_noise]), bounds)
        windows = sliding_window_view(levels, PLATEAU_ROW_COUNT)
        is_plateau = np.ptp(windows, axis=1) < np.log(MAX_PLATEAU_RATIO)
        is_plateau &= (
            sliding_window_view(is_noise, PLATEAU_ROW_COUNT).mean(axis=1) > MIN_PLATEAU_NOISE_FRACTION
        )
        if not is_plateau.any():
            return None
        highest_level = np.median(windows[is_plateau], axis=1).max() + 0.2
        # A morphological opening removes bursts, and preserves ramps, steps and fades.
        return np.exp(np.minimum(grey_opening(levels, OPENING_ROW_COUNT, mode="nearest"), highest_level))
