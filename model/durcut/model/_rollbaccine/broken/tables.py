"""Hash tables with one rule changed. Each has the name of the spec's variant."""

from ..core.table import HashTable


class TopPageOnly(HashTable):
    def verifies(self, page: bytes, trusted: bytes, layer: int) -> bool:
        return layer < len(self._fanouts) - 1 or super().verifies(page, trusted, layer)
