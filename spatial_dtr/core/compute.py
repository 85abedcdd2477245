"""Run JAX work in double precision and on every core, and leave every setting as it was found."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from threading import Event, Lock
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from spatial_dtr.core.progress import Progress

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

Array = jax.Array | np.ndarray

# Of the pool that runs this thread, and of every pool that it is nested in.
_STOP_SIGNALS: ContextVar[tuple[Event, ...]] = ContextVar("stop_signals", default=())
# Of this thread alone: asks whoever started the work whether it is still wanted.
_ASK_CALLER: ContextVar[Callable[[], None]] = ContextVar("ask_caller", default=lambda: None)
REPEAT_SECONDS = 0.2

# For outermost functions only. On a CPU this compiles in half the time.
compiled = partial(
    jax.jit,
    compiler_options={"xla_cpu_use_fusion_emitters": False, "xla_cpu_multi_thread_eigen": False},
)


def namespace(*values: object) -> Any:
    """JAX's NumPy if any of `values` is JAX's, and else NumPy, which needs no compiling."""
    return jax.numpy if any(isinstance(each, jax.Array) for each in values) else np


def double_precision(function: Callable[P, R]) -> Callable[P, R]:
    """Let `function` use 64-bit arrays, and keep a GPU from rounding 32-bit products to 19.

    The settings are local to the call and its thread.
    """

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with jax.enable_x64(), jax.default_matmul_precision("highest"):
            return function(*args, **kwargs)

    return wrapped


class _SerialBlas:
    """The setting is the whole process's, so the first thread in sets it and the last resets it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limits = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


_SERIAL_BLAS = _SerialBlas()


def with_serial_blas(function: Callable[P, R]) -> Callable[P, R]:
    """For work that has its own threads. Those of BLAS would only spin, and take the cores."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with _SERIAL_BLAS:
            return function(*args, **kwargs)

    return wrapped


@contextmanager
def thread_pool() -> Iterator[Callable[..., Future]]:
    """Yield `submit(function, *args)`, which starts a job in double precision, one to a core.

    Leaving the block stops the unfinished jobs, and those of any pool that they opened: waiting
    jobs never start, and running ones end at their next `stop_if_abandoned`.
    """

    @double_precision
    def run(function: Callable[..., object], *args: object) -> object:
        stop_if_abandoned()
        return function(*args)

    stop = Event()
    signals = (*_STOP_SIGNALS.get(), stop)
    pool = ThreadPoolExecutor(os.cpu_count(), initializer=_STOP_SIGNALS.set, initargs=(signals,))
    try:
        yield lambda function, *args: pool.submit(run, function, *args)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Raise `CancelledError` if this job's pool was left. Long jobs call it often, for Ctrl-C."""
    if any(signal.is_set() for signal in _STOP_SIGNALS.get()):
        raise CancelledError
    _ASK_CALLER.get()()


@contextmanager
def cancellable(progress: Progress) -> Iterator[Progress]:
    """Yield a `progress` whose last report is repeated during the block's long steps.

    So it can stop the work soon, by raising. Only the thread that opened the block repeats it.
    """
    latest: tuple[tuple[str, int, int], float] | None = None

    def report(stage: str, done: int, total: int) -> None:
        nonlocal latest
        progress(stage, done, total)
        latest = (stage, done, total), time.monotonic()

    def repeat() -> None:
        if latest and time.monotonic() - latest[1] >= REPEAT_SECONDS:
            report(*latest[0])

    token = _ASK_CALLER.set(repeat)
    try:
        yield report
    finally:
        _ASK_CALLER.reset(token)


def _awaited(job: "Future[R]") -> R:
    while not job.done() and wait([job], REPEAT_SECONDS).not_done:
        stop_if_abandoned()
    return job.result()


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. Compiled JAX calls overlap, as they release the GIL."""
    with thread_pool() as submit:
        jobs = [submit(function, item) for item in items]
        return [_awaited(job) for job in jobs]


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Do `work` in another thread while the block runs, and wait for it at the block's end."""
    with thread_pool() as submit:
        job = submit(work)
        yield
        _awaited(job)


def single_precision(tree: T) -> T:
    """Put a tree of arrays on the device, its floats in 32 bits, which simulate twice as fast."""

    def narrow(leaf: Array | float) -> np.ndarray:
        values = np.asarray(leaf)
        return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values

    return jax.device_put(jax.tree.map(narrow, tree))
