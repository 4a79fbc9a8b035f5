"""Run work that releases the interpreter lock, such as a kernel, on several cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class Threads:
    def __init__(self, count: int):
        self.count = count
        self._pool = ThreadPoolExecutor(max(count - 1, 1), "canter-engine")

    def run(self, kernel: Callable[[int, int], None], groups: int, threads: int) -> None:
        """Share the groups evenly among so many threads, of which the caller's is one."""
        edges = [groups * thread // threads for thread in range(threads + 1)]
        others = [self._pool.submit(kernel, *edges[i : i + 2]) for i in range(1, threads)]
        try:
            kernel(edges[0], edges[1])
        finally:  # also after Ctrl-C, or the next call could share a workspace with this one
            for other in others:
                other.result()

    def close(self) -> None:
        self._pool.shutdown()
