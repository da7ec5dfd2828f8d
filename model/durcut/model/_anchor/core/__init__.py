"""What runs in the enclave. It has no clock, thread or randomness, and is handed its storage.

It never blocks. It offers one `Step` at a time, which is one action of `specs/anchor/Anchor.tla`,
and names the counters that must be stable before that runs. A crash discards the `Enclave`.
"""

from .enclave import Enclave
from .entries import Geometry
from .state import LOGS, MANIFESTS, ROOT, Phase, Step
from .transactions import PoolFull

__all__ = ["LOGS", "MANIFESTS", "ROOT", "Enclave", "Geometry", "Phase", "PoolFull", "Step"]
