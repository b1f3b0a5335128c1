"""Decodes an audio file from start to end, a block at a time, with PyAV."""

import logging
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from lassobook import limits
from lassobook.audio.truncation import has_missing_mp3_bytes, validate_file_size
from lassobook.errors import InputError

BLOCK_LENGTH = 1 << 16
# Playlists and other formats that refer to further files or to URLs are excluded.
CONTAINER_FORMATS = "aac,aiff,amr,ape,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv"
# These describe the source's container or encoder, and would be false in another file.
TECHNICAL_TAGS = frozenset({"compatible_brands", "encoder", "itunsmpb", "major_brand", "minor_version"})
MAX_MISSING_SECONDS = 0.2  # of a declared duration, which may include the encoder's delay and padding


@dataclass(frozen=True)
class AudioFile:
    """The header of an audio file. `open_audio` creates it.

    Attributes
    ----------
    layout : str
        FFmpeg's name of the channel layout. Channels are in the order of WAV files.
    bit_depth : int
        The bits per sample; 16 for a lossy codec, which has none.
    is_float : bool
        Whether the samples are stored in floating point.
    estimated_length : int or None
        The number of samples per channel according to the header, which may be inexact.
    """

    path: Path
    sample_rate: int
    channel_count: int
    layout: str
    bit_depth: int
    is_float: bool
    estimated_length: int | None
    tags: Mapping[str, str]

    def read_blocks(self, sample_rate: int | None = None) -> Iterator[np.ndarray]:
        """Decode the file.

        Parameters
        ----------
        sample_rate : int, optional
            The rate in Hz to resample to. By default, the rate at the start of the file.

        Yields
        ------
        ndarray of shape (samples, channel_count)
            Consecutive float64 blocks of about `BLOCK_LENGTH` samples, with full scale at 1.

        Raises
        ------
        InputError
            If the file is truncated, damaged or too long, or contains NaN or infinity.
        """
        sample_rate = sample_rate or self.sample_rate
        pending: list[np.ndarray] = []
        length = yielded_length = 0
        with _open_container(self.path) as container:
            for frame in _resample_frames(_decode_frames(container, self.path), self.layout, sample_rate):
                pending.append(frame.to_ndarray().reshape(-1, self.channel_count))
                length += frame.samples
                if length >= yielded_length + BLOCK_LENGTH:
                    _validate_duration(self.path, length / sample_rate)
                    yield self._join_frames(pending)
                    pending, yielded_length = [], length
            format_name = container.format.name
        # FFmpeg estimates the duration of other MP3 files from the bit rate, which may give too much.
        has_exact_length = format_name.startswith(("flac", "mov")) or (
            format_name == "mp3" and has_missing_mp3_bytes(self.path)
        )
        declared_seconds = (self.estimated_length or 0) / self.sample_rate
        if has_exact_length and length / sample_rate < declared_seconds - MAX_MISSING_SECONDS:
            raise InputError(
                f"{self.path.name}: truncated: its header declares {declared_seconds:.2f} s, "
                f"but it contains {length / sample_rate:.2f} s"
            )
        if pending:
            yield self._join_frames(pending)

    def _join_frames(self, frames: list[np.ndarray]) -> np.ndarray:
        block = np.concatenate(frames)
        if not np.isfinite(block).all():
            raise InputError(f"{self.path.name}: contains NaN or infinity")
        return block


def open_audio(path: Path) -> AudioFile:
    """Read and validate the header of the first audio stream in `path`.

    Raises
    ------
    InputError
        If the file is missing, is not audio, has no samples, is shorter than its header declares, or is past
        a limit of `lassobook.limits`.
    """
    if not path.is_file():
        raise InputError(f"audio: there is no file {path}")
    validate_file_size(path)
    with _open_container(path) as container:
        stream = container.streams.audio[0]
        codec = stream.codec_context
        if not codec.sample_rate:  # FFmpeg chose the format by the file's suffix alone
            raise InputError(f"{path.name}: not a readable audio file")
        if not limits.MIN_RATE <= codec.sample_rate <= limits.MAX_RATE:
            raise InputError(
                f"{path.name}: the sample rate must be in [{limits.MIN_RATE}, {limits.MAX_RATE}] Hz, "
                f"got {codec.sample_rate}"
            )
        if codec.channels > limits.MAX_CHANNELS:
            raise InputError(
                f"{path.name}: {codec.channels} channels, past the limit of {limits.MAX_CHANNELS}"
            )
        seconds = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else None
        _validate_duration(path, seconds or 0)
        if (frame := next(_decode_frames(container, path), None)) is None:
            raise InputError(f"{path.name}: contains no samples")
        is_float = codec.name.startswith("pcm_f")
        is_lossy = frame.format.name.startswith("flt") and not is_float
        tags = container.metadata | (stream.metadata if container.format.name == "ogg" else {})
        return AudioFile(
            path,
            frame.sample_rate,
            frame.layout.nb_channels,
            frame.layout.name,
            16 if is_lossy else codec.bits_per_raw_sample or frame.format.bits,
            is_float,
            round(seconds * frame.sample_rate) if seconds else None,
            {key.lower(): value for key, value in tags.items() if key.lower() not in TECHNICAL_TAGS},
        )


def read_interval(blocks: Iterable[np.ndarray], start: int, stop: int) -> np.ndarray:
    """Return the samples `start` to `stop` − 1 of consecutive `blocks`, or as many of them as exist."""
    pieces, offset = [], 0
    for block in blocks:
        pieces.append(block[max(start - offset, 0) : stop - offset].copy())
        offset += len(block)
        if offset >= stop:
            break
    return np.concatenate(pieces)


@contextmanager
def _open_container(path: Path) -> Iterator[InputContainer]:
    # FFmpeg opens the file itself: an interrupt inside a Python read callback would look like its end.
    options = {"format_whitelist": CONTAINER_FORMATS, "protocol_whitelist": "file"}
    try:
        container = av.open(str(path.absolute()), container_options=options)
    except av.FFmpegError as error:
        raise InputError(f"{path.name}: not a readable audio file, or truncated before its index") from error
    with container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError(f"{path.name}: contains no audio stream that can be decoded")
        try:
            yield container
        except av.FFmpegError as error:
            raise InputError(f"{path.name}: truncated or damaged ({error.strerror})") from error


def _decode_frames(container: InputContainer, path: Path) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    skipped_count = 0
    for packet in container.demux(stream):
        if stream.codec_context.name == "vorbis":
            _correct_end_padding(packet, stream.duration)
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            # An MP3 file is a bare sequence of frames, with tags between them where files were concatenated.
            if container.format.name != "mp3":
                raise
            skipped_count += not any(marker in bytes(packet) for marker in (b"ID3", b"TAG"))
    if skipped_count:
        logging.getLogger(__name__).warning("%s: skipped %d invalid MP3 frames.", path.name, skipped_count)


def _correct_end_padding(packet: av.Packet, stream_length: int | None) -> None:
    """Keep the samples that FFmpeg would discard in excess at the end of a single-page Ogg Vorbis stream."""
    if not (stream_length and packet.pts and packet.duration and packet.has_sidedata("skip_samples")):
        return
    side_data = packet.get_sidedata("skip_samples")
    start_padding, end_padding = struct.unpack_from("<II", side_data)
    if 0 <= (true_padding := packet.pts + packet.duration - stream_length) < end_padding:
        side_data.update(struct.pack("<IIxx", start_padding, true_padding))
        packet.set_sidedata(side_data)


def _resample_frames(
    frames: Iterator[av.AudioFrame], layout: str, sample_rate: int
) -> Iterator[av.AudioFrame]:
    """Convert to interleaved float64. The parts of a concatenated file may differ in format."""
    for _, part in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler("dbl", layout, sample_rate)
        for frame in chain(part, [None]):
            yield from resampler.resample(frame)


def _validate_duration(path: Path, seconds: float) -> None:
    if seconds > 3600 * limits.MAX_HOURS:
        raise InputError(f"{path.name}: longer than the limit of {limits.MAX_HOURS} hours")
