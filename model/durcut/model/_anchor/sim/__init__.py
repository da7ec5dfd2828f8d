"""The pool under the shared simulator."""

from ..._sim import Core, HardState, System
from ..broken import BROKEN
from ..core import Enclave
from .world import PoolWorld

SYSTEM = System(
    name="anchor",
    properties={
        "Atomic": "Reads show a state that whole transactions made.",
        "Fresh": "Neither a stable commit nor what a recovery opened with is taken back.",
        "FreshIndex": "The same of the index, even if no read can match it.",
        "DetectsForgedObjects": "A read returns only the version that the index names.",
        "DetectsForgedLogs": "Recovery accepts only the entries that became stable.",
        "NoFalseAlarm": "Without an attack, nothing is reported as tampering.",
        "Linearizable": "The checker accepts the clients' history.",
    },
    cores=[
        Core("repaired", Enclave),
        *(Core(name, core, flaw=core.__doc__ or "") for name, core in BROKEN.items()),
    ],
    hard_states={
        "torn-object": HardState("A crash leaves an object neither old nor new"),
        "undone": HardState("Recovery undoes a transaction that had reached the heap"),
        "redone": HardState("Recovery redoes a transaction"),
        "counters-apart": HardState("A crash finds TX_COMMIT stable, and the undo log not"),
        "value-reused": HardState("Two different entries of a log carry one counter value"),
        "crash-in-repair": HardState("A crash interrupts recovery's undo or redo"),
        "crash-in-compaction": HardState("A crash interrupts a compaction"),
        "commit-in-compaction": HardState("A transaction reaches the heap during a compaction"),
        "second-compaction": HardState("A compaction ends in a manifest that was used before"),
        "attack-detected": HardState("Tampering is reported", lambda s: s["attacks"] > 0),
        "serves-after-attack": HardState(
            "A recovery opens the pool after an attack", lambda s: s["attacks"] > 0
        ),
    },
    settings={"attacks": (0, 2, 6), "medium": ("memory", "folder")},
    world=PoolWorld,
)
