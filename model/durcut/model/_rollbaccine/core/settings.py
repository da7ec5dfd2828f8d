"""What every node of a device agrees on, and the limits that keep its memory bounded."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Settings:
    blocks: int
    block_size: int = 4096
    f: int = 1
    synchronous: bool = False  # treat every write as FUA
    fenced_reads: bool = True  # if not, clients must leave a primary once a newer one serves

    window: int = 2048  # writes that may await a backup, and operations that may await the disk
    backlog: int = 16384  # writes kept for a backup that the others have outrun
    batch: int = 256  # writes in a message, pages in a scan, and pages asked for at once
    hash_batch: int = 32768  # hashes in a message
    aside: int = 65536  # pages that a node holding a copy may fetch
    patience: int = 10  # ticks of silence before a node is no longer waited for
