"""BFS: a file service that trusts neither its host nor its disk. See docs/bfs.md.

The TEE is simulated, so this protects no real data.
"""

from ._bfs.client import Client
from ._bfs.devices import BlockDevice, FileDevice, MemoryDevice, NbdDevice
from ._bfs.files import Stat
from ._bfs.service import Server, format
from ._trusted import StorageError, Tampered

__all__ = [
    "BlockDevice",
    "Client",
    "FileDevice",
    "MemoryDevice",
    "NbdDevice",
    "Server",
    "Stat",
    "StorageError",
    "Tampered",
    "format",
]
