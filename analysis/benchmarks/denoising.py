"""Quality, speed and memory of `denoise` beside its peers, on real recordings. Prints Markdown tables.

Usage: python analysis/benchmarks/denoising.py [quality] [harm] [speed]     (all by default)

`quality` needs LASSOBOOK_REAL_DATA, and Debian's pocketsphinx-testdata and sonic-pi-samples.
`harm` needs Debian's asterisk-core-sounds-en-wav, asterisk-moh-opsound-wav, hydrogen-data, lmms-common
and oxygen-sounds.
"""

import itertools
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import noisereduce
import numpy as np
import soundfile
from denoising_clips import Clip, load_clips, load_test_clips
from reporting import measure_peak_memory, print_header, print_row
from scipy.signal import resample_poly

from lassobook import denoise, lasso_denoise
from lassobook.audio import denoise_file
from lassobook.data import NOISE_KINDS, course, load_music, synthesise_noise, synthesise_piano
from lassobook.lasso.denoising import (
    NoiseModel,
    apply_garrote,
    compute_base_frame_length,
    make_garrote_grid,
    measure_sample_spectrum,
    snr_gain,
)
from lassobook.parallel import get_thread_count, map_jobs

FS = course.SAMPLE_RATE
BASE_LENGTH = compute_base_frame_length(FS)
QUALITY_SNR_DB, MIN_QUALITY_SECONDS, SAMPLE_SECONDS = 10, 2.9, 2
HARM_SNRS_DB = (0, 10, 20, 30, 40)
MAX_LOSS_DB, MIN_UNCHANGED_DB = 0.3, 40
NOISE_LABELS = {"hum": "White with hum", "changing": "White, level changing sixfold"}


def measure_method_gains(job: tuple[str, int, Clip]) -> list[float]:
    """Return the SNR gain of each method of the quality table, for one kind of noise and one clip."""
    kind, seed, (_, _, clean) = job
    sample_length = SAMPLE_SECONDS * FS
    if kind == "changing":  # the sample has the mean power of the noise
        noise, sample = (
            synthesise_noise(kind, len(clean), FS, seed),
            synthesise_noise("white", sample_length, FS, seed),
        )
    else:
        sample, noise = np.split(
            synthesise_noise(kind, sample_length + len(clean), FS, seed), [sample_length]
        )
    noise_std = 10 ** (-QUALITY_SNR_DB / 20)
    noisy, sample = clean + noise_std * noise, noise_std * sample
    model = NoiseModel(measure_sample_spectrum(sample, BASE_LENGTH))
    spectral_gate = partial(
        noisereduce.reduce_noise, noisy, FS, True, sample, freq_mask_smooth_hz=None, time_mask_smooth_ms=None
    )
    candidates = [
        [denoise(noisy, FS)],
        [noisereduce.reduce_noise(noisy, FS)],
        [denoise(noisy, FS, noise_sample=sample)],
        [
            spectral_gate(
                n_fft=length, n_std_thresh_stationary=threshold, prop_decrease=decrease, padding=length
            )
            for length, threshold, decrease in itertools.product((512, 2048), (1.0, 1.5), (0.7, 0.9))
        ],
        [apply_garrote(noisy, model, *parameters) for parameters in make_garrote_grid(BASE_LENGTH)],
    ]
    return [max(snr_gain(clean, noisy, output) for output in outputs) for outputs in candidates]


def print_quality_table() -> None:
    clips = [clip for clip in load_clips(FS) if len(clip.samples) >= MIN_QUALITY_SECONDS * FS]
    categories = np.array([clip.category for clip in clips])
    counts = ", ".join(f"{name} {count}" for name, count in zip(*np.unique_counts(categories), strict=True))
    print(
        f"\nMean SNR gain in dB at {QUALITY_SNR_DB} dB, with equal weight for each category. Clips: {counts}."
    )
    print_header(
        "Noise",
        "`denoise`",
        "Worst clip",
        "noisereduce",
        "`denoise`, sample",
        "noisereduce, sample, tuned",
        "Garrote, sample, tuned",
    )
    for kind in NOISE_KINDS if clips else ():
        gains = np.array(map_jobs(measure_method_gains, [(kind, *pair) for pair in enumerate(clips)]))
        first, *others = np.mean([gains[categories == name].mean(axis=0) for name in set(categories)], axis=0)
        print_row(
            NOISE_LABELS.get(kind, kind.title()), *(f"{x:.1f}" for x in (first, gains[:, 0].min(), *others))
        )


def measure_gains_by_snr(clip: Clip, fs: int) -> list[float]:
    """Return the gain in white noise at each input SNR, and the signal-to-change ratio of the clean clip."""
    clean, gains = clip.samples, []
    for snr in HARM_SNRS_DB:
        noisy = clean + 10 ** (-snr / 20) * synthesise_noise("white", len(clean), fs, snr)
        gains.append(snr_gain(clean, noisy, denoise(noisy, fs)))
    return [*gains, -10 * np.log10(np.mean((denoise(clean, fs) - clean) ** 2) + 1e-20)]


def print_harm_table() -> None:
    print("\nMedian (worst) SNR gain in dB in white noise, and how far below a clean input its change is.")
    print_header("Clips", "Rate", *(f"{snr} dB" for snr in HARM_SNRS_DB), "Clean, worst", "Clean, changed")
    harmed_clips = []
    for fs in (FS, 22050):
        clips = load_test_clips(fs)
        results = np.array(map_jobs(partial(measure_gains_by_snr, fs=fs), clips))
        for category in dict.fromkeys(clip.category for clip in clips):
            *gains, ratios = results[[clip.category == category for clip in clips]].T
            cells = [f"{np.median(column):.1f} ({column.min():.1f})" for column in gains]
            worst = f"{ratios.min():.0f}" if ratios.min() < 100 else "unchanged"
            print_row(category, fs, *cells, worst, f"{np.sum(ratios < MIN_UNCHANGED_DB)} of {len(ratios)}")
        harmed_clips += [
            f"{clip.name} at {fs} Hz ({min(row[:-1]):.1f})"
            for clip, row in zip(clips, results, strict=True)
            if min(row[:-1]) < -MAX_LOSS_DB
        ]
    print(f"\nClips that lose over {MAX_LOSS_DB} dB: {', '.join(harmed_clips) or 'none'}.")


def print_cost_row(label: str, fs: int, seconds: int, work: Callable[[], object]) -> None:
    start_time = time.perf_counter()
    work()
    speed = seconds / (time.perf_counter() - start_time)
    print_row(label, fs, seconds, f"{speed:.0f}", f"{measure_peak_memory(work)[1]:.0f}")


def print_speed_table() -> None:
    print(f"\nSynthetic piano in pink noise, mono, on {get_thread_count()} thread(s).")
    print_header("Method", "Rate", "Length (s)", "Times real time", "Peak memory (MB)")
    music = load_music()
    lasso_denoise(music.Ttest, music.Xaudio, 0.0035)  # loads the kernels
    noisy = np.tile(np.concatenate([music.Ttrain, music.Ttest]), 6)
    print_cost_row(
        "`lasso_denoise`, white noise", FS, 30, partial(lasso_denoise, noisy, music.Xaudio, 0.0035)
    )
    with TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "noisy.wav"), Path(directory, "denoised.wav")
        for fs, seconds in ((FS, 60), (44100, 60), (44100, 180)):
            clean = np.resize(resample_poly(synthesise_piano(), fs, FS), seconds * fs)
            noisy = clean + 0.3 * course.RMS * synthesise_noise("pink", len(clean), fs)
            soundfile.write(input_path, noisy, fs)
            print_cost_row(
                "`lassobook denoise`",
                fs,
                seconds,
                partial(denoise_file, input_path, output_path, overwrite=True),
            )
            if seconds == 60:
                print_cost_row(
                    "noisereduce, in memory", fs, seconds, partial(noisereduce.reduce_noise, noisy, fs)
                )


if __name__ == "__main__":
    tables = {"quality": print_quality_table, "harm": print_harm_table, "speed": print_speed_table}
    if set(sys.argv[1:]) - set(tables):
        sys.exit(__doc__)
    for name in sys.argv[1:] or tables:
        tables[name]()
