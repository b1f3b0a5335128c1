"""Cells of a spectrogram, and the noise floor among their powers.

A cell is a rectangle of adjacent bins and frames. The mean power of a cell of Gaussian noise is approximately
gamma-distributed, so the cells that contain only noise form the lowest cluster of cell powers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammainc, gammaincinv

from lassobook.lasso.denoising.stft import Stft, compute_power

CLUSTER_RATIO = 1.5  # about 90% of the cells of pure noise are within this factor of their mean
TRUNCATION_RATIO = 1.3  # cells above this multiple of the floor are excluded from its mean
SILENCE_RATIO = 1e-7  # a frame with this fraction of the highest variance is digital silence or dither
MIN_POWER = 1e-20  # for a signal of unit variance; keeps logarithms finite


@dataclass(frozen=True)
class CellLayout:
    """Cells of `bin_count` bins by `frame_count` half-overlapping Hann frames, without the bin at 0 Hz.

    The frame length is `frame_multiple` base frames. Consecutive cells share half of their frames.
    """

    frame_multiple: int
    bin_count: int
    frame_count: int

    @property
    def gamma_shape(self) -> float:
        """The shape parameter of a noise cell's power, given the correlations of the Hann window."""
        bins, frames = self.bin_count, self.frame_count
        frequency_correlation = 1 + 2 * (4 / 9 * (bins - 1) + 1 / 36 * (bins - 2)) / bins
        time_correlation = 1 + 2 / 36 * (frames - 1) / frames
        return bins * frames / (frequency_correlation * time_correlation)

    def create_stft(self, base_length: int) -> Stft:
        """Return the transform whose coefficients the cells average."""
        return Stft(self.frame_multiple * base_length, overlap=2)

    def compute_duration(self, base_length: int) -> int:
        """Return the number of samples that one cell spans."""
        return (self.frame_count + 1) * self.frame_multiple * base_length // 2

    def compute_centres(self, time_count: int, base_length: int) -> np.ndarray:
        """Return the sample index at the centre of each row of `measure_powers`."""
        step = self.frame_count // 2 * self.create_stft(base_length).hop
        return np.arange(time_count) * step + self.compute_duration(base_length) / 2

    def average_bins(self, bin_powers: np.ndarray) -> np.ndarray:
        """Reduce the last axis of `bin_powers` from bins to cells."""
        grouped = bin_powers[..., 1:].reshape(*bin_powers.shape[:-1], -1, self.bin_count)
        return grouped @ np.full(self.bin_count, 1 / self.bin_count)

    def measure_powers(self, signal: np.ndarray, base_length: int) -> np.ndarray:
        """Return the (times, frequencies) cell powers of a signal of at least `compute_duration` samples."""
        powers = self.average_bins(
            compute_power(self.create_stft(base_length).compute_interior_spectra(signal))
        )
        return sliding_window_view(powers, self.frame_count, axis=0)[:: self.frame_count // 2].mean(axis=-1)

    def estimate_floor(self, powers: np.ndarray, quantile: float = 0.3) -> np.ndarray:
        """Estimate the mean of the lowest cluster along the last axis of `powers`.

        The estimate starts from `quantile`, and is refined by bias-corrected truncated means.
        """
        shape, rank = self.gamma_shape, int(quantile * powers.shape[-1])
        floor = np.partition(powers, rank)[..., rank] * shape / gammaincinv(shape, quantile)
        bias = gammainc(shape + 1, TRUNCATION_RATIO * shape) / gammainc(shape, TRUNCATION_RATIO * shape)
        for _ in range(3):
            is_included = powers <= TRUNCATION_RATIO * floor[..., None]
            floor = (powers * is_included).sum(axis=-1) / is_included.sum(axis=-1) / bias
        return np.maximum(floor, MIN_POWER)
