"""Fetching a copy (section 6.2): its hashes, then the pages that fail a scan against them."""

from collections.abc import Callable

from .cipher import HASH_SIZE, Cipher
from .effects import DiskScan
from .messages import BLANK, Copy, GetHashes, GetPage, Hashes, Message
from .settings import Settings
from .table import root_of


class Transfer:
    """The hashes come from `source`, or with a `root` from any disk whose saved ones match it.

    A hash vouches for its page, so any of `suppliers` may give one (R8).
    """

    def __init__(
        self,
        settings: Settings,
        cipher: Cipher,
        send: Callable[[str, Message], None],
        copy: Copy,
        source: str | None,
        suppliers: list[str],
        root: bytes = b"",
    ) -> None:
        self._settings = settings
        self._cipher = cipher
        self._send = send
        self._suppliers = suppliers
        self._root = root
        self._hash_sources = [source] if source else list(suppliers)
        self._untried: dict[int, list[str]] = {}  # for each lacking block, who is yet to be asked
        self._scan: DiskScan | None = None
        self._moved = True

        self.copy = copy
        self.source = source
        self.hashes = bytearray(settings.blocks * HASH_SIZE if copy == BLANK else 0)
        self.aside: dict[int, bytes] = {}
        self.scanned = 0
        self.repaired = 0
        self.silent_ticks = 0
        self._ask_for_hashes()

    @property
    def has_hashes(self) -> bool:
        return len(self.hashes) == self._settings.blocks * HASH_SIZE

    @property
    def lacking(self) -> list[int]:
        return list(self._untried)

    @property
    def synchronized(self) -> bool:
        return self.scanned == self._settings.blocks and not self._untried

    @property
    def hopeless(self) -> bool:
        """Each silent tick moves on by one supplier, and every one must have had its turn."""
        turns = len(self._suppliers) if self.has_hashes or self._root else 0
        return self.silent_ticks >= self._settings.patience + turns

    def hash_of(self, block: int) -> bytes:
        return bytes(self.hashes[block * HASH_SIZE : (block + 1) * HASH_SIZE])

    def wanted(self, block: int, page: bytes) -> bool:
        return self._cipher.open(block, self.hash_of(block), page) is not None

    def tick(self) -> None:
        """Asks again, and asks others, if nothing has come since the last tick."""
        stuck = not self._moved and self._scan is None
        self._moved = False
        self.silent_ticks = self.silent_ticks + 1 if stuck else 0
        if stuck:
            if not self.has_hashes:
                self._change_hash_source()
            self._ask_for_hashes()
            for block, untried in self._untried.items():
                untried[:] = untried or self._suppliers
                self._ask_for_page(block)

    # ---- Hashes ----------------------------------------------------------------------------------

    def take_hashes(self, sender: str, message: Hashes) -> None:
        expected = (self._hash_sources[0], self.copy, len(self.hashes) // HASH_SIZE)
        if self.has_hashes or (sender, message.copy, message.first) != expected:
            return
        self.hashes += message.hashes
        if message.hashes and not self.has_hashes:
            self._moved = True
            self._ask_for_hashes()
        elif self.has_hashes and self.is_under_root():
            self._moved = True
        elif self._root:
            self.hashes.clear()
            if self._change_hash_source() != self._suppliers[0]:
                self._ask_for_hashes()

    def is_under_root(self) -> bool:
        return not self._root or root_of(self.hashes) == self._root

    def _change_hash_source(self) -> str:
        if self._root:
            self.hashes.clear()
            self._hash_sources.append(self._hash_sources.pop(0))
        return self._hash_sources[0]

    def _ask_for_hashes(self) -> None:
        if not self.has_hashes:
            request = GetHashes(self.copy, len(self.hashes) // HASH_SIZE, saved=bool(self._root))
            self._send(self._hash_sources[0], request)

    # ---- Pages -----------------------------------------------------------------------------------

    def next_scan(self) -> range:
        """The blocks to scan now, if any. The caller answers with `begin_scan`."""
        busy = self._scan or not self.has_hashes or len(self._untried) >= self._settings.batch
        end = min(self.scanned + self._settings.batch, self._settings.blocks)
        return range(0) if busy else range(self.scanned, end)

    def begin_scan(self, scan: DiskScan) -> None:
        self._scan = scan

    def take_scan(self, scan: DiskScan, pages: bytes) -> list[int]:
        """Asks for the pages that fail. Returns the blocks among them that should be blank."""
        if scan is not self._scan:
            return []
        self._scan, self._moved = None, True
        self.scanned += scan.count
        size, blank = self._settings.block_size, []
        for i, block in enumerate(range(scan.block, scan.block + scan.count)):
            if not self.wanted(block, scan.queued.get(block) or pages[i * size : (i + 1) * size]):
                self._untried[block] = list(self._suppliers)
                if self.wanted(block, self._cipher.zeroes):
                    blank.append(block)
                else:
                    self._ask_for_page(block)
        return blank

    def take_page(self, sender: str | None, block: int, page: bytes) -> bool:
        """Whether the page is one that was lacking."""
        if block not in self._untried:
            return False
        if not self.wanted(block, page):
            self._ask_for_page(block)
            return False
        del self._untried[block]
        self._moved = True
        self.repaired += 1
        if sender in self._suppliers[1:]:  # ask it first from now on
            self._suppliers.sort(key=lambda supplier: supplier != sender)
        return True

    def _ask_for_page(self, block: int) -> None:
        if untried := self._untried[block]:
            supplier = untried.pop(0)
            self._send(supplier, GetPage(block, vouch=supplier == self.source))
