"""The host before the storage node. It keeps all that it sees, and logs the block layer's steps."""

from typing import Any, NamedTuple, cast

from ..._sim import World
from ..._trusted import Crash, StorageError, Tampered
from ..broken import Parts
from ..channel import Enclave, Message, Op
from ..inodes import Inode
from ..layout import BLOCK_SIZE, MIN_SIZE, SECTOR_SIZE
from ..volume import Volume
from .choices import FILES, JUNK, OWNER, Outcome, Work
from .disk import CachingDisk
from .forgery import with_same_tag
from .judge import Body, Content, Judge

ADDRESSES = {file: address for address, file in enumerate(FILES, 1)}
OWNER_RIGHTS = 0o600
_FILES_AT = {address: file for file, address in ADDRESSES.items()}
_NOISE = b"\xa5" * BLOCK_SIZE


class Page(NamedTuple):
    address: str
    key: int
    nonce: int
    content: Content
    plain: bytes
    sealed: bytes

    def logged(self) -> dict[str, object]:
        content = self.content._asdict()
        return {"address": self.address, "key": self.key, "nonce": self.nonce, "content": content}


class Snapshot(NamedTuple):
    disk: bytes
    files: dict[str, Content]


class StorageHost:
    """The core takes it for its `Volume`. What it does not define goes to the real one."""

    def __init__(self, world: World, judge: Judge, parts: Parts, enclave: Enclave) -> None:
        self._world, self._judge, self._parts, self._enclave = world, judge, parts, enclave
        self.disk = CachingDisk(MIN_SIZE)
        self._make_files()
        self._volume = parts.load(self.disk, enclave)
        self.keys = list(self._volume.keys.values())  # the spec numbers them from 1
        self.pages = [self._initial_page(file) for file in FILES]
        self._files = dict.fromkeys(FILES, Content())
        self.snapshots = [Snapshot(bytes(self.disk.data), dict(self._files))]
        self._nonces = 0
        self.has_refused_a_write = False  # in this boot
        self.begin(OWNER, Body("read", FILES[0], 0), Work())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._volume, name)

    @property
    def failed(self) -> bool:
        return self._volume.failed

    @failed.setter
    def failed(self, value: bool) -> None:
        self._volume.failed = value

    def as_volume(self) -> Volume:
        return cast(Volume, self)

    def begin(self, client: str, request: Body, plan: Work) -> None:
        self._client, self._request, self._plan = client, request, plan

    # ---- What the core calls ---------------------------------------------------------------------

    def read(self, address: int) -> bytes:
        if not (file := _FILES_AT.get(address)):
            return self._volume.read(address)
        sealed, page = self._hand_over(address)
        outcome, fields = self._plan.fetch, page.logged() if page else {}
        try:
            with self.disk.acting(outcome, self._fuse("fetch"), sealed):
                data = self._volume.read(address)
        except (OSError, Tampered):
            self._world.log("Fetch", code=outcome.code, verified=False, **fields)
            if not outcome.fails:
                self._judge.fetched(file, is_verified=False)
            raise
        self._world.log("Fetch", code=outcome.code, verified=True, **fields)
        self._judge.fetched(file, is_verified=True)
        return data

    def write(self, address: int, data: bytes) -> None:
        if address not in _FILES_AT:
            self._volume.write(address, data)
            return
        outcome = self._plan.store
        try:
            with self.disk.acting(outcome, self._fuse("store")):
                self._volume.write(address, data)
        except OSError:
            self._stored(address, data, outcome)
            raise
        self._stored(address, data, outcome)

    def rotate(self) -> None:
        if self._fuse("rotate") is not None:
            raise Crash
        self._volume.rotate()
        self.keys.append(self._volume.keys[self._volume.newest_key])
        self._world.log("Rotate")

    def checkpoint(self) -> None:
        outcome = self._plan.checkpoint
        try:
            with self.disk.acting(outcome, self._fuse("checkpoint")):
                self._volume.checkpoint()
        except OSError:
            self._checkpointed(outcome)
            raise
        self._checkpointed(outcome)

    # ---- Crashes ---------------------------------------------------------------------------------

    def lose_power(self, luck: int) -> None:
        layout, damaged = self._volume.layout, self.disk.lose_power(luck)
        if self._on_disk() is None:  # a checkpoint that was cut short has landed all the same
            self._world.reach("checkpoint-survived-its-crash")
            self._checkpointed(Outcome())
            damaged = []
        places = ((file, slot) for file in FILES for slot in (0, 1))
        torn = {(file, s) for file, s in places if layout.slot(ADDRESSES[file], s) in damaged}
        if torn:
            self._world.reach("torn-write")
        self._world.log("Crash", torn=torn)

    def boot(self, checkpoint: int | None) -> bool:
        if checkpoint is not None and checkpoint != JUNK:
            number = checkpoint % len(self.snapshots)
            self.disk.data[:] = self.snapshots[number].disk
            self._world.say(f"The host puts the disk back as it was at checkpoint {number + 1}.")
            if number < len(self.snapshots) - 1:
                self._world.reach("offline-rollback")
        try:
            with self.disk.acting(Outcome(), None, _NOISE if checkpoint == JUNK else None):
                self._volume = self._parts.load(self.disk, self._enclave)
        except (Tampered, StorageError) as refusal:
            self._world.log("RefuseToBoot")
            self._world.say(f"The server refuses to boot: {refusal}.")
            self._judge.alarmed("the checkpoint")
            return False
        found = self._on_disk()
        assert found is not None
        self._files, self.has_refused_a_write = dict(self.snapshots[found].files), False
        self._world.log("Boot", checkpoint=found + 1)
        self._world.say(f"The server boots on checkpoint {found + 1} of {len(self.snapshots)}.")
        self._judge.booted(self._files)
        return True

    # ---- Book-keeping ----------------------------------------------------------------------------

    def _fuse(self, stage: str) -> int | None:
        return self._plan.crash_after if self._plan.crash_in == stage else None

    def _on_disk(self) -> int | None:
        header = bytes(self.disk.data[:SECTOR_SIZE])
        matches = (n for n, each in enumerate(self.snapshots) if each.disk.startswith(header))
        return next(matches, None)

    def _sealed_at(self, address: int) -> bytes:
        return self.disk.block(self._volume.layout.slot(address, self._volume.leaf(address).slot))

    def _hand_over(self, address: int) -> tuple[bytes, Page | None]:
        choice, sealed = self._plan.page, self._sealed_at(address)
        if choice == JUNK:
            self._world.say("The host hands over junk.")
            return _NOISE, None
        page = next((each for each in self.pages if each.sealed == sealed), None)
        if choice is not None and (other := self.pages[choice % len(self.pages)]) != page:
            page = other
            self._world.say(f"The host hands over a page of {page.address} with {page.content}.")
            self._world.reach("replayed" if page.address == _FILES_AT[address] else "swapped")
        if page and self._plan.forged and page.key <= self._judge.retired:
            page = self._forged(page)
        return page.sealed if page else sealed, page

    def _forged(self, page: Page) -> Page:
        self._world.say(f"The host has key {page.key}, and rewrites the page's data as 0.")
        self._world.reach("forged")
        inode = Inode.decode(page.plain)
        inode.inline = b"0"
        new = inode.encode()[:SECTOR_SIZE]
        sealed = with_same_tag(self.keys[page.key - 1], page.sealed, page.plain, new)
        return page._replace(content=page.content._replace(data=0), sealed=sealed)

    def _stored(self, address: int, data: bytes, outcome: Outcome) -> None:
        file, leaf, inode = _FILES_AT[address], self._volume.leaf(address), Inode.decode(data)
        key = self.keys.index(self._volume.keys[leaf.key]) + 1
        self._nonces += 1
        self._files[file] = Content(int(inode.inline), inode.mode - OWNER_RIGHTS)
        page = Page(file, key, self._nonces, self._files[file], data, self._sealed_at(address))
        if outcome.done:
            self.pages.append(page)
        self._tell("Store", f"the write of {file}", outcome, slot=leaf.slot, page=page.logged())
        self._judge.stored(self._client, self._request, key, not outcome.done and not outcome.fails)

    def _checkpointed(self, outcome: Outcome) -> None:
        if outcome.done:
            self.snapshots.append(Snapshot(bytes(self.disk.data), dict(self._files)))
        self._tell("Checkpoint", "the checkpoint", outcome)

    def _tell(self, action: str, what: str, outcome: Outcome, **fields: object) -> None:
        self._world.log(action, code=outcome.code, done=outcome.done, **fields)
        if outcome != Outcome():
            deed = "does" if outcome.done else "skips"
            self._world.say(f"The host {deed} {what}, and says {outcome.code}.")
        if outcome.fails:
            self._world.reach("failed-write")
            self.has_refused_a_write = True

    def _make_files(self) -> None:
        """Each ends in slot 0, as in the spec's first state."""
        self._parts.format(self.disk, self._enclave)
        core = self._parts.core(self._parts.load(self.disk, self._enclave))
        for op in (Op.CREATE, Op.WRITE):
            for file in FILES:
                core.execute(0, Message(op, file, mode=OWNER_RIGHTS + 6, data=b"1"))
            core.execute(0, Message(Op.FSYNC))

    def _initial_page(self, file: str) -> Page:
        address = ADDRESSES[file]
        return Page(file, 1, 0, Content(), self._volume.read(address), self._sealed_at(address))
