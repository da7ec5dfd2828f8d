"""BFS under the shared simulator: two files, three clients, and the host."""

from ..._sim import Core, HardState, Settings, System
from .. import broken
from ..broken import Parts
from .world import BfsWorld, Variant

_HONEST, _HOSTILE = {"storage": "honest"}, {"storage": "hostile"}


def _is_hostile(settings: Settings) -> bool:
    return bool(settings["storage"] == "hostile")


def _core(name: str, parts: Parts, flaw: str, settings: Settings | None = None) -> Core:
    return Core(name, Variant(parts), flaw, settings or {})


SYSTEM = System(
    name="bfs",
    properties={
        "CorrectOrError": "Within one boot, a client gets the correct answer or EIO.",
        "OnlyWhatWasCalled": "The server runs only what a client is waiting for, and once.",
        "NoAccessWithoutRight": "Nobody reads or writes a file against its mode.",
        "PretenceIsDetected": "A write that the host only pretended fails the block's next read.",
        "WritesStaySecret": "Nothing is written under a key that a rotation has replaced.",
        "FsyncLasts": "Over an honest disk, what was fsynced survives a crash.",
        "RevocationLasts": "Over an honest disk, no crash brings back a revoked right.",
        "NoFalseAlarm": "Over an honest disk, nothing fails unless the host has said so.",
    },
    cores=[
        Core("repaired", Variant()),
        Core(
            "b1-plain-disk",
            Variant(trusts_any_disk=True),
            "The real core, held to the properties across boots over a disk that is rolled back.",
            _HOSTILE,
        ),
        _core("b2-reflection", Parts(channel=broken.NoDirection), "No MAC covers the direction."),
        _core("b2-preshared-key", Parts(channel=broken.PreShared), "A key outlives its mount."),
        _core("b3-rights-at-open", Parts(core=broken.RightsAtOpen), "Rights are tested once."),
        _core(
            "b3-lazy-revocation",
            Parts(core=broken.LazyRevocation),
            "A chmod waits for the next fsync.",
            _HONEST,
        ),
        _core(
            "b3-tags-as-leaves",
            Parts(volume=broken.TagsAsLeaves),
            "The tree's leaves are GCM tags alone.",
            _HOSTILE,
        ),
        _core("opcode-in-clear", Parts(channel=broken.OpcodeInClear), "No MAC covers the opcode."),
        _core("unguarded-codes", Parts(disk=broken.Unguarded), "The host's codes reach clients."),
        _core("no-tree", Parts(volume=broken.NoTree), "Any version of a block passes.", _HOSTILE),
        _core("in-place", Parts(volume=broken.InPlace), "A block has one slot.", _HONEST),
        _core("no-barrier", Parts(volume=broken.NoBarrier), "No flush precedes the root.", _HONEST),
    ],
    hard_states={
        "reflected": HardState("A message comes back to its sender, with the awaited number"),
        "replayed-from-old-session": HardState("So does one of an earlier session"),
        "recast": HardState("The host changes an opcode"),
        "denied": HardState("A client lacks the right"),
        "failed-write": HardState("The host says that a write has failed"),
        "crash-in-request": HardState("Power fails before a request has reached its checkpoint"),
        "crash-in-checkpoint": HardState("Power fails inside a checkpoint"),
        "checkpoint-survived-its-crash": HardState("That checkpoint is on the disk all the same"),
        "torn-write": HardState("A crash loses or tears the write of a block"),
        "read-after-second-crash": HardState("Written data is read after two crashes"),
        "replayed": HardState("The host hands over another version of a block", _is_hostile),
        "swapped": HardState("The host hands over another block", _is_hostile),
        "forged": HardState("The host rewrites a page with a replaced key", _is_hostile),
        "pretence-read": HardState("A block is read after a pretended write", _is_hostile),
        "offline-rollback": HardState("The whole disk is put back to an older one", _is_hostile),
    },
    settings={"storage": ("hostile", "honest")},
    world=BfsWorld,
)
