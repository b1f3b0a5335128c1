"""The problems on which the LASSO solvers are timed."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from peers import FloatArray, Problem

from lassobook import lasso_ccd, lasso_cv, lasso_path, multiframe_lasso_cv
from lassobook.data import load_music, load_sinusoids
from lassobook.lasso import lambda_max, make_folds, split_frames


class Workload(NamedTuple):
    name: str
    problems: list[Problem]  # one for each path
    lambdas: FloatArray  # decreasing
    run_lassobook: Callable[[], object]  # the public function that a user would call
    targets: tuple[float, float]  # speed-up over the fastest exact and the fastest default peer


def _list_fold_problems(frames: FloatArray, X: FloatArray, fold_count: int) -> list[Problem]:
    folds = make_folds(len(X), fold_count)
    matrices = [np.asfortranarray(np.delete(X, fold, axis=0)) for fold in folds]
    return [
        (matrix, np.delete(t, fold)) for t in frames for matrix, fold in zip(matrices, folds, strict=True)
    ]


def make_task6_workload(archive: Path | None) -> Workload:
    music = load_music(archive)
    frames = split_frames(music.Ttrain, len(music.Xaudio))
    lambdas = np.geomspace(lambda_max(frames, music.Xaudio), 1e-4, 50)
    run_lassobook = partial(multiframe_lasso_cv, music.Ttrain, music.Xaudio, lambdas, 5)
    return Workload("Task 6", _list_fold_problems(frames, music.Xaudio, 5), lambdas, run_lassobook, (50, 5))


def make_task5_workload(archive: Path | None) -> Workload:
    data = load_sinusoids(archive, 0)
    lambdas = np.geomspace(lambda_max(data.t, data.X), 0.01, 100)
    run_lassobook = partial(lasso_cv, data.t, data.X, lambdas, 10)
    return Workload("Task 5", _list_fold_problems(data.t[None], data.X, 10), lambdas, run_lassobook, (15, 5))


def _draw_regression(row_count: int, column_count: int, correlation: float, seed: int) -> Problem:
    """Draw Gaussian columns, each correlated with the previous one. t is 20 of them in noise at 10 dB SNR."""
    rng = np.random.default_rng([seed, row_count, column_count])
    columns = rng.standard_normal((column_count, row_count))
    for j in range(1, column_count if correlation else 0):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    signal = rng.standard_normal(20) @ columns[rng.choice(column_count, 20, replace=False)]
    return columns.T, signal + signal.std() / np.sqrt(10) * rng.standard_normal(row_count)


def _make_path_workload(name: str, X: FloatArray, t: FloatArray, targets: tuple[float, float]) -> Workload:
    lambdas = lambda_max(t, X) * np.geomspace(1, 0.01, 100)
    return Workload(f"{name}, path", [(X, t)], lambdas, partial(lasso_path, t, X, lambdas), targets)


def generate_workloads(archive: Path | None, seed: int) -> Iterator[Workload]:
    yield make_task6_workload(archive)
    yield make_task5_workload(archive)
    yield _make_path_workload("Gaussian 500 × 5000", *_draw_regression(500, 5000, 0, seed), (25, 2))
    for kind, row_count, column_count, correlation in [
        ("Small", 50, 1000, 0),
        ("Tall", 5000, 200, 0),
        ("Wide", 200, 50_000, 0),
        ("Correlated", 300, 3000, 0.95),
    ]:
        name = f"{kind} {row_count} × {column_count}"
        X, t = _draw_regression(row_count, column_count, correlation, seed)
        for divisor in (2, 100):
            lam = lambda_max(t, X) / divisor
            yield Workload(
                f"{name}, λmax/{divisor}", [(X, t)], np.array([lam]), partial(lasso_ccd, t, X, lam), (2, 1)
            )
        yield _make_path_workload(name, X, t, (2, 1))
