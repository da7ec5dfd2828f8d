"""What the designs with trusted counters share: the counter, the log, and the host's files.

`specs/trusted-log` says the same in TLA+.
"""

from .attacker import Attacker, Snapshot
from .counter import START, Counter, Counters, Mark
from .errors import Crash, StorageError, Tampered
from .log import AuthenticatedLog, PublishedLog
from .media import Folder, Medium, Memory
from .persistent import PersistentCounters
from .sealer import OVERHEAD, Sealer
from .storage import KEEP_ALL, LINE_SIZE, LOSE_ALL, Choose, Point, Storage

__all__ = [
    "KEEP_ALL",
    "LINE_SIZE",
    "LOSE_ALL",
    "OVERHEAD",
    "START",
    "Attacker",
    "AuthenticatedLog",
    "Choose",
    "Counter",
    "Counters",
    "Crash",
    "Folder",
    "Mark",
    "Medium",
    "Memory",
    "PersistentCounters",
    "Point",
    "PublishedLog",
    "Sealer",
    "Snapshot",
    "Storage",
    "StorageError",
    "Tampered",
]
