"""A set of block numbers, kept as ranges so that a terabyte costs no more than a block."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator


class RangeSet:
    def __init__(self) -> None:
        # Start, stop, start, stop: a block is inside if an odd number of edges are at or below it.
        self._edges: list[int] = []

    def add(self, blocks: range) -> None:
        if blocks:
            low = bisect_left(self._edges, blocks.start)
            high = bisect_right(self._edges, blocks.stop)
            self._edges[low:high] = [blocks.start] * (1 - low % 2) + [blocks.stop] * (1 - high % 2)

    def update(self, ranges: Iterable[range]) -> None:
        for blocks in ranges:
            self.add(blocks)

    def overlaps(self, blocks: range) -> bool:
        low = bisect_right(self._edges, blocks.start)
        return bool(blocks) and (low % 2 == 1 or low < bisect_left(self._edges, blocks.stop))

    def __iter__(self) -> Iterator[range]:
        return map(range, self._edges[::2], self._edges[1::2])

    def __bool__(self) -> bool:
        return bool(self._edges)
