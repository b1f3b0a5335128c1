"""Estimates the spectrum of stationary noise, from the noisy signal alone or from a noise sample.

Without a sample, the floor of each frequency band is an upper bound on its noise. Short frames find it
in pauses, and long frames between partials. A band is *verified* if its cell powers cluster at the floor as
those of Gaussian noise do. The spectrum of the other bands is interpolated from the verified ones.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, convolve1d, median_filter
from scipy.special import ndtri

from lassobook.lasso.denoising.cells import CLUSTER_RATIO, MIN_POWER, CellLayout
from lassobook.lasso.denoising.noise_model import NoiseSpectrum
from lassobook.lasso.denoising.stft import Stft, compute_power

LAYOUTS = (CellLayout(2, 8, 4), CellLayout(8, 4, 6), CellLayout(32, 2, 8), CellLayout(128, 4, 4))
# Band edges are bins of a frame of BAND_FRAME_MULTIPLE base frames, about 17 Hz each.
BAND_FRAME_MULTIPLE = 8
LOW_BAND_EDGES, MAX_BAND_WIDTH = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48), 32
CORNER_BIN = 2.3  # 40 Hz: below it, an extrapolated spectrum is flat
STEEPEST_SLOPE = -2.0  # of log power against log frequency, as in brown noise
MIN_SIGNIFICANT_SLOPE = -0.5  # between white and pink; weak signal explains a shallower slope

MIN_CLUSTER_FRACTION, MIN_Z_SCORE = 0.3, 2.5
OUTLIER_RATIO, MAX_OUTLIER_FRACTION = 2.5, 0.1  # noise has almost no cells this far below its mean
POOLING_CELL_COUNT = 100  # a band with fewer cells is tested together with its two neighbours
MIN_VERIFIED_BAND_COUNT = 2
MIN_ISOLATED_PURITY = 0.5  # the fraction of cells in the cluster, for a band with no verified neighbour
MAX_EXTRAPOLATION_RATIO = 1.0  # of the logarithmic frequency range over which the slope was fitted
PERIODOGRAM_MARGIN = 4.0  # the mean of noise is 1.44 times its median, and a narrow band has few bins
MAX_FLOOR_BIAS, PURE_CLUSTER_FRACTION = 1.4, 0.75
WHITE_BIAS_EXPONENT = 0.4  # a low quantile over the bands removes the rest of the bias

MODULATION_LAYOUT = CellLayout(2, 8, 2)  # short enough to fall between the strokes of a drum roll
MODULATION_CELL_COUNT, MIN_MODULATION_ROW_COUNT = 9, 33  # about 5 kHz and half a second
UNMODULATED_BAND_COUNT = 4  # the bands below 70 Hz are too narrow to be modulated that fast
MAX_MODULATION = 1.8  # a floor that fluctuates this many times as much as noise is part of the signal

LINE_RATIO = 4.0  # a bin of a noise sample this far above the smoothed spectrum is a spectral line


@dataclass(frozen=True)
class SpectrumFit:
    """The result of `fit_noise_spectrum`. Powers are in the squared unit of the signal."""

    spectrum: NoiseSpectrum | None  # None if too few bands are verified
    white_spectrum: NoiseSpectrum | None  # the lowest floor; None if no cluster confirms it
    white_variance: float  # the best estimate if the noise is known to be white
    score: float = 0.0  # in [0, 1]: the mean fraction of cells that `spectrum` explains
    verified_fraction: float = 0.0  # of the variance of `spectrum`


class _CellCounts(NamedTuple):
    """Each field is (layouts, bands)."""

    outliers: np.ndarray  # far below the floor
    cluster: np.ndarray  # at the floor
    above: np.ndarray  # in an equally wide logarithmic interval above the cluster
    total: np.ndarray


type _BandCells = dict[tuple[int, int], np.ndarray]  # cell powers by (layout index, band index)


def fit_noise_spectrum(signal: np.ndarray, base_length: int) -> SpectrumFit | None:
    """Fit the noise spectrum of a mono `signal` of about unit variance. Return None if it is too short."""
    edges = _make_band_edges(base_length)
    if not (cells := _measure_band_cells(signal, base_length, edges)):
        return None
    centres, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    frequencies = centres / (BAND_FRAME_MULTIPLE * base_length)
    floors, bounds = _estimate_band_floors(cells, len(centres))
    bounds = np.minimum(bounds, _compute_periodogram_bounds(signal, edges / edges[-1]))
    floors = np.minimum(floors, bounds)
    counts = _count_cells(cells, bounds)
    is_verified = _verify_bands(counts)
    # Weak signal in the cluster raises the floor, the more so the fewer cells the cluster holds.
    purities = np.where(counts.total > 0, counts.cluster / np.maximum(counts.total, 1), 1).min(axis=0)
    # Among many bands, a single one can pass by chance.
    is_verified &= binary_dilation(is_verified, [1, 0, 1]) | (purities > MIN_ISOLATED_PURITY)
    biases = np.interp(purities, [0, PURE_CLUSTER_FRACTION], [MAX_FLOOR_BIAS, 1])
    white_floors, floors = floors / biases**WHITE_BIAS_EXPONENT, floors / biases
    is_modulated = (
        _measure_modulation(signal, base_length, NoiseSpectrum(frequencies, bounds)) > MAX_MODULATION
    )

    # A narrow band has too few cells for a low quantile.
    wide_cells = {key: powers for key, powers in cells.items() if 2 * widths[key[1]] >= widths.max()}
    lowest_floor = min(
        float(LAYOUTS[key[0]].estimate_floor(powers, 0.05)) for key, powers in wide_cells.items()
    )
    _, cluster, above, _ = _count_cells(cells, np.full(len(centres), lowest_floor))
    has_floor = _detect_cluster(cluster, above).any() or _detect_cluster(cluster.sum(1), above.sum(1)).any()
    white = NoiseSpectrum(np.zeros(1), np.array([lowest_floor])) if has_floor and not is_modulated else None
    is_verified[UNMODULATED_BAND_COUNT:] &= not is_modulated
    if is_verified.sum() < MIN_VERIFIED_BAND_COUNT:
        return SpectrumFit(None, white, lowest_floor)

    interpolated = _interpolate_floors(centres, floors, widths, is_verified)
    interpolated = np.minimum(np.maximum(interpolated, lowest_floor if white else MIN_POWER), bounds)
    powers = np.where(is_verified, floors, interpolated)
    cluster_fractions = (counts.cluster / np.maximum(counts.total, 1)).max(axis=0)
    return SpectrumFit(
        NoiseSpectrum(frequencies, powers),
        white,
        float(np.quantile(np.repeat(white_floors, widths * is_verified), 0.35)),
        float(np.average(cluster_fractions * is_verified, weights=np.sqrt(widths))),
        float(np.average(is_verified, weights=powers * widths)),
    )


def measure_sample_spectrum(sample: np.ndarray, base_length: int) -> NoiseSpectrum:
    """Return the smoothed Welch spectrum of a mono noise `sample`, with its spectral lines preserved."""
    # At least seven frames, so that a bin of Gaussian noise is rarely taken for a line.
    stft = Stft(min(64 * base_length, len(sample) // 16 * 4), overlap=2)
    spectra = stft.compute_interior_spectra(sample - sample.mean())
    powers = np.maximum(compute_power(spectra).mean(axis=0), MIN_POWER * sample.var())
    is_line = powers > LINE_RATIO * median_filter(powers, 31, mode="mirror")
    # Each bin is averaged over ±1/8 of its frequency, and over at least its two neighbours.
    bins = np.arange(len(powers))
    half_widths = np.maximum(bins // 8, 1)
    starts, stops = np.maximum(bins - half_widths, 0), np.minimum(bins + half_widths + 1, len(bins))
    # Summing from the highest frequency preserves the precision of the low powers there.
    sums, counts = (np.cumsum(np.append(x, 0)[::-1])[::-1] for x in (powers * ~is_line, ~is_line))
    smoothed = (sums[starts] - sums[stops]) / np.maximum(counts[starts] - counts[stops], 1)
    return NoiseSpectrum(stft.frequencies, np.where(is_line | (smoothed <= 0), powers, smoothed))


def _make_band_edges(base_length: int) -> np.ndarray:
    bin_count = BAND_FRAME_MULTIPLE * base_length // 2
    return np.union1d(np.minimum(LOW_BAND_EDGES, bin_count), np.arange(0, bin_count + 1, MAX_BAND_WIDTH))


def _measure_band_cells(signal: np.ndarray, base_length: int, edges: np.ndarray) -> _BandCells:
    """Return the cell powers of each layout in each band that is at least one cell wide."""
    cells = {}
    for layout_index, layout in enumerate(LAYOUTS):
        if len(signal) < layout.compute_duration(base_length):
            continue
        powers = layout.measure_powers(signal, base_length)
        columns = edges * layout.frame_multiple / (BAND_FRAME_MULTIPLE * layout.bin_count)
        for band_index, (start, stop) in enumerate(pairwise(columns)):
            if stop - start >= 1:
                cells[layout_index, band_index] = powers[:, int(start) : int(stop)].ravel()
    return cells


def _estimate_band_floors(cells: _BandCells, band_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each band's floor, and an upper bound on its noise that allows for one standard error."""
    floors, bounds = np.full((2, len(LAYOUTS), band_count), np.nan)
    for key, powers in cells.items():
        layout = LAYOUTS[key[0]]
        floors[key] = layout.estimate_floor(powers)
        bounds[key] = floors[key] * (1 + np.sqrt(2 / (len(powers) * layout.gamma_shape)))
    # The narrow bands of a very short signal have no cells, and get the lowest floor.
    is_unmeasured = np.isnan(floors).all(axis=0)
    floors[:, is_unmeasured] = bounds[:, is_unmeasured] = np.nanmin(floors)
    return np.nanmedian(floors, axis=0), np.nanmin(bounds, axis=0)


def _compute_periodogram_bounds(signal: np.ndarray, relative_edges: np.ndarray) -> np.ndarray:
    """Bound each band's noise by its median power at the finest frequency resolution that `signal` allows.

    In a signal that is too short for the long frames, this separates a sustained tone from noise.
    """
    powers = compute_power(Stft(len(signal), overlap=1).compute_interior_spectra(signal))[0]
    indices = (relative_edges * (len(powers) - 1)).astype(int)
    medians = np.array([np.median(powers[start : stop + 1]) for start, stop in pairwise(indices)])
    return np.maximum(PERIODOGRAM_MARGIN * medians, MIN_POWER)


def _count_cells(cells: _BandCells, floors: np.ndarray) -> _CellCounts:
    ratios = np.array([1 / OUTLIER_RATIO, 1 / CLUSTER_RATIO, CLUSTER_RATIO, CLUSTER_RATIO**3, np.inf])
    cumulative = np.zeros((len(LAYOUTS), len(floors), len(ratios)))
    for key, powers in cells.items():
        cumulative[key] = (powers < floors[key[1]] * ratios[:, None]).sum(axis=1)
    outliers, below_cluster, through_cluster, through_above, total = np.moveaxis(cumulative, -1, 0)
    return _CellCounts(outliers, through_cluster - below_cluster, through_above - through_cluster, total)


def _detect_cluster(cluster: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Test whether significantly more cells are at the floor than just above it.

    Decaying sounds accumulate at a noise floor, but not at the quietest level of a clean signal. The factor
    2 in the variance accounts for the overlap of the cells.
    """
    return (cluster > 2 * above) & (cluster - above > MIN_Z_SCORE * np.sqrt(2 * (cluster + above)))


def _verify_bands(counts: _CellCounts) -> np.ndarray:
    """Return for each band whether some layout has a cluster at its floor, and none has cells far below."""
    outliers, cluster, above, total = counts
    pooled = (convolve1d(count, np.ones(3), mode="constant") for count in (cluster, above))
    # Only the longest frames separate the partials of a bass note, so pooling requires them.
    is_pooled = (total < POOLING_CELL_COUNT) & total[-1].any()
    is_significant = _detect_cluster(cluster, above) | is_pooled & _detect_cluster(*pooled)
    has_cluster = is_significant & (cluster > 2 * above) & (cluster >= MIN_CLUSTER_FRACTION * total)
    return has_cluster.any(axis=0) & (outliers <= MAX_OUTLIER_FRACTION * total).all(axis=0)


def _measure_modulation(signal: np.ndarray, base_length: int, bounds: NoiseSpectrum) -> float:
    """Return the short-time fluctuation of the floor, relative to that of Gaussian noise.

    Noise is independent between frequencies, so its sum over them is nearly constant. A drum roll is
    modulated at all frequencies at once.
    """
    layout = MODULATION_LAYOUT
    expected = layout.average_bins(bounds.interpolate_powers(layout.create_stft(base_length).frequencies))
    ratios = (layout.measure_powers(signal, base_length)[::2] / expected)[:, 1:]
    ratios = ratios[:, np.median(ratios, axis=0) < CLUSTER_RATIO][:, :MODULATION_CELL_COUNT]
    if not ratios.size or len(ratios) < MIN_MODULATION_ROW_COUNT:
        return 0.0
    log_levels = np.log(ratios.mean(axis=1) + MIN_POWER)
    # For noise, sums and differences are independent, so selecting the quiet pairs does not bias the spread.
    sums, differences = log_levels[2:] + log_levels[:-2], log_levels[2:] - log_levels[:-2]
    spread = np.median(np.abs(differences[sums <= np.quantile(sums, 0.3)])) / ndtri(0.75)
    return float(spread * np.sqrt(layout.gamma_shape * ratios.shape[1] / 2))


def _interpolate_floors(
    centres: np.ndarray, floors: np.ndarray, widths: np.ndarray, is_verified: np.ndarray
) -> np.ndarray:
    """Return the lowest plausible power of each band, given the verified floors.

    On logarithmic axes, the spectrum falls at `STEEPEST_SLOPE` from the verified band below, or continues
    the fitted slope of the verified bands above, whichever is higher. It never exceeds the line between them.
    With no verified band below, the slope is continued only over a limited range.
    """
    positions, values = np.log(np.maximum(centres, CORNER_BIN)), np.log(floors)
    verified = np.flatnonzero(is_verified)
    lines = np.interp(positions, positions[verified], values[verified], left=np.inf)
    for band in np.flatnonzero(~is_verified):
        below, above = verified[verified < band], verified[verified > band]
        candidates = []
        if below.size:
            candidates.append(values[below[-1]] + STEEPEST_SLOPE * (positions[band] - positions[below[-1]]))
        if above.size:
            slope = 0.0
            if np.ptp(positions[above]) > 0:
                slope = np.polyfit(positions[above], values[above], 1, w=np.sqrt(widths[above]))[0]
            slope = 0.0 if slope > MIN_SIGNIFICANT_SLOPE else max(slope, STEEPEST_SLOPE)
            distance = positions[band] - positions[above[0]]
            if not below.size:
                distance = max(distance, -MAX_EXTRAPOLATION_RATIO * np.ptp(positions[above]))
            candidates.append(values[above[0]] + slope * distance)
        values[band] = min(max(candidates), lines[band])
    return np.exp(values)
