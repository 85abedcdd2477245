"""Where torch computes, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # finding them takes longer than a small rule's advice


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold torch and BLAS to one thread, and then put their settings back.

    A rule is thousands of small operations. Between them idle threads spin, and when the cores are
    shared, each operation waits for a thread that is not running.
    """
    before = torch.get_num_threads()
    with _libraries().select(user_api="blas").limit(limits=1):
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(before)
