"""What a simulated deployment is made of. The defaults are the product's own classes."""

from dataclasses import dataclass

from ..core.audit import Auditor
from ..core.observer import Observer
from ..core.records import MemoryStore
from .messages import Wire


@dataclass(frozen=True)
class Parts:
    observer: type[Observer] = Observer
    auditor: type[Auditor] = Auditor
    store: type[MemoryStore] = MemoryStore
    requests: type[Wire] = Wire
    responses: type[Wire] = Wire
