"""The paper's pending queue and invoked set (section 6.1.1).

A disk completes operations in any order, so it is given one at a time for each block.
"""

from collections import deque

from .effects import DiskRead, DiskWrite

Operation = DiskRead | DiskWrite


class ConflictQueue:
    def __init__(self) -> None:
        self._by_block: dict[int, deque[Operation]] = {}
        self._length = 0
        self.ready: dict[Operation, None] = {}  # first on their block, and not yet submitted

    def __len__(self) -> int:
        return self._length

    def enqueue(self, operation: Operation) -> None:
        self._length += 1
        if line := self._by_block.get(operation.block):
            line.append(operation)
        else:
            self._by_block[operation.block] = deque((operation,))
            self.ready[operation] = None

    def retire(self, operation: Operation) -> None:
        self._length -= 1
        line = self._by_block[operation.block]
        line.remove(operation)
        if line:
            self.ready[line[0]] = None
        else:
            del self._by_block[operation.block]

    def last_page(self, block: int) -> bytes | None:
        """What the block will hold once the queue is empty, if that is not on the disk yet."""
        for operation in reversed(self._by_block.get(block, ())):
            if isinstance(operation, DiskWrite):
                return operation.page
        return None

    def last_pages(self, blocks: range) -> dict[int, bytes]:
        pages = ((block, self.last_page(block)) for block in self._by_block if block in blocks)
        return {block: page for block, page in pages if page is not None}
