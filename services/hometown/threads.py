"""Using a second core. Threads are enough, since kernels, NumPy and Polars let go of the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_parallel(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int = 2
) -> list[_Result]:
    """Two threads by default: most work here waits on memory, and each holds an item's worth."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def overlapped(
    work: Callable[[_Item], _Result], items: Iterable[_Item], most_waiting: int = 1
) -> Iterator[_Result]:
    """`map`, with the work done in order by another thread while the next items are made."""
    with ThreadPoolExecutor(1) as pool:
        waiting: deque[Future[_Result]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > most_waiting:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
