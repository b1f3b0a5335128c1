"""The recordings of the denoising benchmark, in three sets.

The noise estimator was tuned on the tuning set, and some of its rules come from failures on the validation
set and on LMMS's melodic samples and loops.
The test set is only for reporting: a change that is chosen by its results needs a new test set.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

from lassobook.audio import open_audio
from lassobook.lasso import compute_rms

SPEECH_DIRECTORY = Path("/usr/share/pocketsphinx/test/data")
INSTRUMENT_DIRECTORY = Path("/usr/share/sonic-pi/samples")
TEST_SPEECH_DIRECTORY = Path("/usr/share/asterisk/sounds/en_US_f_Allison")
TEST_MUSIC_DIRECTORY = Path("/usr/share/asterisk/moh")
TEST_OTHER_PATTERNS = (  # relative to /usr/share
    "sounds/Oxygen-*.ogg",
    "hydrogen/data/drumkits/GMRockKit/*-Hard.wav",
    "lmms/samples/drums/*.ogg",
    "lmms/samples/latin/*.ogg",
)
CLIP_SECONDS, MIN_SECONDS = 5.0, 0.8


class Clip(NamedTuple):
    category: str
    name: str
    samples: np.ndarray  # mono, with unit RMS


def read_mono(path: Path, fs: int) -> np.ndarray:
    audio = open_audio(path)
    return resample_poly(np.concatenate(list(audio.read_blocks())).mean(axis=1), fs, audio.sample_rate)


def load_clips(fs: int, *, validation: bool = True) -> list[Clip]:
    """Load up to five seconds of each available recording of the validation or tuning set, at `fs` Hz."""
    clips = []
    if directory := os.environ.get("LASSOBOOK_REAL_DATA"):
        name = "goldberg-variation-1.ogg" if validation else "goldberg-excerpt.flac"
        piano = read_mono(Path(directory, name), fs)
        starts = (5, 20, 33, 45) if validation else (1, 6, 11)
        clips += [Clip("Piano", f"piano from {start} s", piano[start * fs :]) for start in starts]
    speech_paths = sorted((SPEECH_DIRECTORY / ("librivox" if validation else "cards")).glob("*.wav"))
    instrument_paths = sorted(INSTRUMENT_DIRECTORY.glob("*.flac"))[int(validation) :: 2]
    for category, paths in (("Speech", speech_paths), ("Other", instrument_paths)):
        clips += [Clip(category, path.stem, read_mono(path, fs)) for path in paths]
    return _normalise_clips(clips, fs)


def load_test_clips(fs: int) -> list[Clip]:
    """Load up to five seconds of each available recording of the test set, at `fs` Hz."""
    clips = [
        Clip("Music", path.stem, read_mono(path, fs)[60 * fs :])
        for path in sorted(TEST_MUSIC_DIRECTORY.glob("*.wav"))
    ]
    speech_paths = sorted(TEST_SPEECH_DIRECTORY.glob("*.wav"))[15::30]
    instrument_paths = [
        path
        for pattern in TEST_OTHER_PATTERNS
        for path in sorted(Path("/usr/share").glob(pattern))
        # Some .ogg files are Vorbis in WAV, which FFmpeg does not decode.
        if path.suffix == ".wav" or path.read_bytes().startswith(b"OggS")
    ]
    for category, paths in (("Speech", speech_paths), ("Other", instrument_paths)):
        clips += [Clip(category, path.stem, read_mono(path, fs)) for path in paths]
    return _normalise_clips(clips, fs)


def _normalise_clips(clips: list[Clip], fs: int) -> list[Clip]:
    """Truncate each clip to `CLIP_SECONDS` and scale it to unit RMS. Drop those under `MIN_SECONDS`."""
    excerpts = [clip._replace(samples=clip.samples[: round(CLIP_SECONDS * fs)]) for clip in clips]
    return [
        clip._replace(samples=clip.samples / compute_rms(clip.samples))
        for clip in excerpts
        if len(clip.samples) >= MIN_SECONDS * fs
    ]
