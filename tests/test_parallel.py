import os
import threading
from functools import partial

import numpy as np
import pytest

from lassobook import multiframe_lasso_cv, parallel
from lassobook.errors import InputError
from lassobook.parallel import get_thread_count, map_jobs, run_interruptibly

RNG = np.random.default_rng(0)
cross_validate = partial(
    multiframe_lasso_cv, RNG.standard_normal(6000), RNG.standard_normal((60, 400)), np.geomspace(1, 30, 20), 5
)


def test_jobs_run_concurrently_and_return_in_order(monkeypatch):
    monkeypatch.setenv("LASSOBOOK_THREADS", "2")
    barrier = threading.Barrier(2, timeout=30)

    def wait_for_other_job(number):
        barrier.wait()
        return number, set(map_jobs(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}

    assert map_jobs(wait_for_other_job, range(6)) == [(number, True) for number in range(6)]


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    results = []
    for threads in "12":
        monkeypatch.setenv("LASSOBOOK_THREADS", threads)
        results.append(cross_validate())
    assert all(map(np.array_equal, *results, strict=False))


@pytest.mark.parametrize("setting", ["0", "-1", "two"])
def test_an_invalid_thread_count_is_refused(monkeypatch, setting):
    monkeypatch.setenv("LASSOBOOK_THREADS", setting)
    with pytest.raises(InputError, match="LASSOBOOK_THREADS"):
        get_thread_count()


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_when_a_worker_dies(cluster, monkeypatch, tmp_path):
    expected = cross_validate()
    monkeypatch.setenv("LASSOBOOK_SCHEDULER", cluster.scheduler_address)
    assert all(map(np.array_equal, cross_validate(), expected, strict=False))

    def exit_once(marker, number):
        if number == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return os.getpid(), cross_validate().rmse_val

    processes, curves = zip(*map_jobs(partial(exit_once, tmp_path / "died"), range(8)), strict=True)
    assert (tmp_path / "died").exists() and os.getpid() not in processes
    np.testing.assert_array_equal(curves, [expected.rmse_val] * 8)


@pytest.mark.slow
def test_a_scheduler_without_workers_is_reported(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(parallel, "WORKER_TIMEOUT", 0.2)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        monkeypatch.setenv("LASSOBOOK_SCHEDULER", local.scheduler_address)
        with pytest.raises(InputError, match=r"has no workers after 0.2 s; start one with `dask worker"):
            map_jobs(abs, range(3))


def test_an_interruptible_call_returns_its_result_or_raises_its_error():
    assert run_interruptibly(lambda: 7, operation_count=1e12) == 7
    with pytest.raises(ZeroDivisionError):
        run_interruptibly(lambda: 1 / 0, operation_count=1e12)
