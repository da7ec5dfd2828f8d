"""Checks, without changing anything, that a ballot could finish.

To register a ballot deposes the primary and consumes the record of an orderly stop, and if its
nodes then all fail, no later ballot can start. Safety does not rest on these checks: the core makes
its own.
"""

from collections.abc import Callable, Collection, Sequence

from ..core.cipher import BLANK_HASH, HASH_SIZE
from ..core.matchmaker import State
from ..core.table import root_of
from . import wire
from .device import Device
from .errors import Refused
from .network import Network, label_of

CALL_SECONDS = 120  # for a call that goes to the disk
_AUDIT_BLOCKS = 4096
_UNCHANGED = "Nothing was changed; put a current disk back and try again"


def shortfall(state: State, f: int, present: Collection[str], verb: str) -> str:
    """Empty if enough nodes of every configuration that must be asked are present."""
    for ballot, config in () if state.record else state.all_conf:
        absent = [member for member in config.members if member not in present]
        if len(absent) > f:
            return (
                f"{len(absent)} of the {len(config.members)} nodes of ballot {ballot} {verb} "
                f"({', '.join(absent)}), which is more than f = {f}"
            )
    return ""


async def audit(
    network: Network,
    device: Device,
    members: Sequence[str],
    root: bytes,
    progress: Callable[[str], None],
) -> None:
    """Raises `Refused` unless the members' disks, together, hold what the orderly stop left."""
    disks = ", ".join(map(label_of, members))
    for member in members:
        if root_of(hashes := await _saved_hashes(network, member)) == root:
            break
    else:
        raise Refused(
            f"no disk ({disks}) has the hashes of the last orderly stop: each has been rolled "
            f"back or damaged. {_UNCHANGED}"
        )
    for first in range(0, device.blocks, _AUDIT_BLOCKS):
        progress(f"checking the disks: {first * 100 // device.blocks}%")
        blocks = range(first, min(first + _AUDIT_BLOCKS, device.blocks))
        wanted = ((block, hashes[block * HASH_SIZE : (block + 1) * HASH_SIZE]) for block in blocks)
        lacking = {block: hash for block, hash in wanted if hash != BLANK_HASH}
        for member in members:
            if lacking:
                answer = await network.call(member, wire.Audit(lacking), wire.Lacking, CALL_SECONDS)
                lacking = {block: lacking[block] for block in answer.blocks}
        if lacking:
            raise Refused(
                f"no disk ({disks}) has a good copy of block {min(lacking)}: each has been rolled "
                f"back or damaged. {_UNCHANGED}"
            )


async def _saved_hashes(network: Network, member: str) -> bytes:
    hashes = bytearray()
    while True:
        saved = await network.call(member, wire.GetSaved(len(hashes)), wire.Saved, CALL_SECONDS)
        if not saved.hashes:
            return bytes(hashes)
        hashes += saved.hashes
