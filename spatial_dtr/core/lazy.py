"""Values that are worked out on first use, safely among threads."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached_property(Generic[T]):
    """As that of functools, but with a lock for each instance.

    On Python 3.11 all instances of a class share one lock, so threads wait on each other. From
    3.12 there is none, so two threads can do the same long work.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        kept = vars(instance)
        with kept.setdefault(f"_lock_of_{self.name}", _Lock()).held:
            if self.name not in kept:
                kept[self.name] = self.compute(instance)
        return kept[self.name]


class Kept:
    """The results for the last `size` keys that were asked for. A copy starts empty."""

    def __init__(self, size: int) -> None:
        self.size, self._lock = size, RLock()
        self._results: dict[Hashable, tuple[RLock, list]] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Only threads that want the same key wait. If `make` raises, nothing is kept."""
        with self._lock:
            lock, found = self._results[key] = self._results.pop(key, (RLock(), []))
            if len(self._results) > self.size:
                del self._results[next(iter(self._results))]
        with lock:
            if not found:
                found.append(make())
        return found[0]

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Kept, (self.size,)


class _Lock:
    """Copies and pickles get a lock of their own."""

    def __init__(self) -> None:
        self.held = RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Lock, ()
