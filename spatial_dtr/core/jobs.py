"""Run independent jobs here or on a Dask cluster, with the same results."""

import logging
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, as_completed
from contextlib import closing
from typing import Any, TypeVar

from spatial_dtr.core.compute import double_precision, thread_pool
from spatial_dtr.core.errors import ConvergenceError, InputError, needing_extras
from spatial_dtr.core.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

Finished = Generator[tuple[int, R], None, None]  # each job's number and result

WAIT_SECONDS = 15  # for a scheduler to answer
WORKER_WAIT_SECONDS = 60
_POLL_SECONDS = 0.1


def run_jobs(
    function: Callable[[T], R],
    items: Sequence[T],
    stage: str,
    progress: Progress,
    scheduler: str | None = None,
    keep: Callable[[T, R], None] | None = None,
) -> list[R]:
    """`function` of each item, in order. `keep` is handed each result as soon as it is there.

    For a `scheduler`, the function and the items must pickle. The function is sent once.
    """
    results: dict[int, R] = {}
    if items:
        progress(stage, 0, len(items))
        done = _on_cluster(function, items, scheduler) if scheduler else _locally(function, items)
        with closing(done):
            for number, result in done:
                results[number] = result
                if keep:
                    keep(items[number], result)
                progress(stage, len(results), len(items))
    return [results[number] for number in range(len(items))]


def _locally(function: Callable[[T], R], items: Sequence[T]) -> Finished[R]:
    with thread_pool() as submit:
        numbers = {submit(function, item): number for number, item in enumerate(items)}
        yield from ((numbers[job], job.result()) for job in as_completed(numbers))


class _Sealed:
    """Dask looks inside tuples, lists and dataclasses for tasks, but not inside this."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unsealed(sealed: _Sealed) -> Any:
    return sealed.content


def _call_sealed(function: Callable[[Any], R], item: _Sealed) -> R:
    return double_precision(function)(item.content)


def _on_cluster(function: Callable[[T], R], items: Sequence[T], address: str) -> Finished[R]:
    with connect(address) as client:
        import distributed

        # As a task, unlike scattered data, the function outlives any worker that holds it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            sent = client.submit(_unsealed, _Sealed(function), pure=False)
        jobs = [client.submit(_call_sealed, sent, _Sealed(item), pure=False) for item in items]
        # Results are fetched in the background, since a fetch from a lost worker never returns.
        done = distributed.as_completed(jobs, loop=client.loop, with_results=True)
        try:
            for _ in jobs:
                while not done.has_ready():
                    _await_worker(client, address)
                    time.sleep(_POLL_SECONDS)
                job, result = next(done)
                if isinstance(result, CancelledError):
                    raise result
                yield jobs.index(job), result
        except (distributed.KilledWorker, CancelledError) as error:
            raise ConvergenceError(
                f"The cluster at {address} lost a job ({type(error).__name__}). Check its "
                "scheduler and its workers' memory, and run the command again."
            ) from error


def _await_worker(client: Any, address: str) -> None:
    """If the cluster has no worker left, say so, and wait a while for one."""
    try:
        if not client.nthreads():
            logging.getLogger(__name__).warning(
                f"The cluster at {address} has lost its last worker. "
                f"Waiting {WORKER_WAIT_SECONDS} s for another."
            )
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError as error:
        raise ConvergenceError(
            f"The cluster at {address} had no workers for {WORKER_WAIT_SECONDS} s. Start some, or "
            "leave out --scheduler, and run the command again. A comparison of scenarios resumes "
            "where it stopped."
        ) from error
    except Exception as error:  # Dask has several errors for a scheduler that is gone
        raise ConvergenceError(
            f"The scheduler at {address} no longer answers. Start it, or leave out --scheduler, "
            "and run the command again."
        ) from error


def connect(address: str) -> Any:
    """A Dask client, once the scheduler has a worker."""
    with needing_extras():
        from distributed import Client
    try:
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or leave out --scheduler."
        ) from error
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"The scheduler at {address} has no workers. Start some.") from error
    return client


def require_cluster(address: str | None) -> None:
    """Find a wrong address before the long work, not after it."""
    if address:
        connect(address).close()
