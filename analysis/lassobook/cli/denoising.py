"""The subcommand that denoises an audio file."""

import argparse
from pathlib import Path

from lassobook.cli.options import Subparsers, add_command


def parse_noise_source(text: str) -> Path | tuple[float, float]:
    """Return the (start, end) of `START:END` in seconds. Any other `text` is a path."""
    try:
        start, end = map(float, text.split(":"))
    except ValueError:
        if ":" in text and not Path(text).exists():
            raise argparse.ArgumentTypeError(
                f"expected START:END in seconds or a file, got {text!r}"
            ) from None
        return Path(text)
    return start, end


def run_denoise(arguments: argparse.Namespace) -> None:
    """Remove the noise from a recording."""
    from lassobook.audio import denoise_file

    summary = denoise_file(
        arguments.input_path,
        arguments.output_path,
        noise=arguments.noise,
        overwrite=arguments.force,
        progress=not arguments.quiet,
    )
    print(summary.format_text())


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "denoise", run_denoise)
    parser.add_argument("input_path", metavar="IN", type=Path, help="a WAV, FLAC, MP3, M4A, Ogg or WebM file")
    parser.add_argument("output_path", metavar="OUT", type=Path, help="the .wav or .flac file to write")
    parser.add_argument(
        "--noise",
        metavar="START:END|FILE",
        type=parse_noise_source,
        help="a sample of the noise alone: an interval of IN in seconds, or another file",
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace OUT if it exists")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")
