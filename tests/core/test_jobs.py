"""Jobs on a small cluster inside this process."""

import time

import pytest
from distributed import Client, LocalCluster

from spatial_dtr import ConvergenceError, InputError
from spatial_dtr.core import jobs
from spatial_dtr.core.progress import silent


def slowly(number):
    time.sleep(0.2)
    if number < 0:
        raise InputError("It is negative.")
    return number**2


@pytest.fixture
def cluster():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        yield cluster


def run_until(cluster, mishap, kept):
    def keep(item, result):
        kept[item] = result
        if len(kept) == 2:
            mishap()

    return jobs.run_jobs(slowly, range(6), "Squaring", silent, cluster.scheduler_address, keep)


def lose_workers(cluster):
    cluster.scale(0)
    while cluster.scheduler.workers:
        time.sleep(0.01)


def test_without_its_last_worker_a_run_says_so_and_stops(cluster, monkeypatch, caplog):
    monkeypatch.setattr(jobs, "WORKER_WAIT_SECONDS", 0.3)
    kept = {}
    with pytest.raises(ConvergenceError, match=r"had no workers for 0\.3 s"):
        run_until(cluster, lambda: lose_workers(cluster), kept)
    assert caplog.text.count("has lost its last worker. Waiting 0.3 s") == 1
    assert 2 <= len(kept) < 6 and all(result == item**2 for item, result in kept.items())


def test_a_worker_that_comes_in_time_finishes_the_run(cluster, caplog):
    def replace_worker():
        lose_workers(cluster)
        cluster.loop.add_callback(cluster.loop.call_later, 0.6, cluster.scale, 1)

    assert run_until(cluster, replace_worker, {}) == [0, 1, 4, 9, 16, 25]
    assert "has lost its last worker" in caplog.text


def test_a_run_stops_when_its_scheduler_no_longer_answers(cluster, monkeypatch):
    def refuse(client):
        raise OSError("Timed out trying to connect")

    with pytest.raises(ConvergenceError, match="no longer answers"):
        run_until(cluster, lambda: monkeypatch.setattr(Client, "nthreads", refuse), {})


def test_the_error_of_a_job_reaches_the_caller(cluster):
    with pytest.raises(InputError, match="negative"):
        jobs.run_jobs(slowly, [-1], "Squaring", silent, cluster.scheduler_address)
