"""The dimensions and the level of the course's data, which the default data and recordings are given too."""

POINT_COUNT, INTERPOLATED_POINT_COUNT, PAIR_COUNT = 50, 1000, 500
LOWEST_FREQUENCY, HIGHEST_FREQUENCY = 0.02, 0.48  # cycles per sample

SAMPLE_RATE = 8820
FRAME_LENGTH, AUDIO_PAIR_COUNT = 352, 1000
TRAIN_SAMPLES, TEST_SAMPLES = 19404, 24697
SAMPLE_COUNT = TRAIN_SAMPLES + TEST_SAMPLES
RMS = 0.02


def compute_training_length(sample_count: int) -> int:
    """Return how many of `sample_count` samples go to the training part, in the course's proportion."""
    return sample_count * TRAIN_SAMPLES // SAMPLE_COUNT
