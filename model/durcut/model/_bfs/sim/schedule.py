"""Draws a run. Each has its own mix of attacks, so that in some the quiet ones get far."""

from collections.abc import Iterator
from random import Random
from typing import TYPE_CHECKING

from ..._sim import Choice
from ..core import Core
from .choices import (
    FILES,
    JUNK,
    MODES,
    OWNER,
    USERS,
    VALUES,
    Boot,
    Call,
    Deliver,
    Mount,
    Outcome,
    PowerCut,
    Work,
)

if TYPE_CHECKING:
    from .world import BfsWorld

_MOVES = 120
_OWNER_OPS = ("write",) * 4 + ("read", "chmod", "fsync") * 2 + ("rotate", "reencrypt")
_GUEST_OPS = ("read",) * 6 + ("write",) * 3 + ("chmod", "fsync", "rotate", "reencrypt")
_LUCK = 3**6


def draw(world: "BfsWorld", random: Random) -> Iterator[Choice]:
    network, storage, crashes = (random.choice((0, 0.1, 0.3)) for _ in range(3))
    files = FILES[: random.randint(1, len(FILES))]
    owner_ops = _OWNER_OPS + random.choice(((), ("rotate",) * 3, ("chmod",) * 3))
    for _ in range(_MOVES):
        client = random.choice((OWNER, *USERS))
        if not world.is_up:
            is_attacked = random.random() < 2 * storage
            yield Boot(random.randint(JUNK, len(world.host.snapshots) - 1) if is_attacked else None)
        elif world.job and random.random() < 0.8:
            yield _work(world, random, storage, crashes)
        elif random.random() < (0.3 if world.host.failed else crashes / 10):
            yield PowerCut(random.randrange(_LUCK))
        elif random.random() < network:
            yield _misdelivery(world, random, client)
        elif world.expected(client, to_server=False):
            yield Deliver(client, to_server=False)
        elif client not in world.sessions or random.random() < 0.01:
            yield Mount(client)
        elif client in world.ghost.calls:
            yield Deliver(client, to_server=True)
        else:
            op = random.choice(owner_ops if client == OWNER else _GUEST_OPS)
            arguments = {"write": VALUES, "chmod": MODES}.get(op, (0,))
            yield Call(client, op, random.choice(files), random.choice(arguments))


def _misdelivery(world: "BfsWorld", random: Random, client: str) -> Deliver:
    to_server = random.random() < 0.5
    if random.random() < 0.3:
        return Deliver(client, to_server, recast=random.choice(_OWNER_OPS))
    end = world.clients.get(client)
    # Only a message with the awaited number has a chance.
    likely = [age for age, sent in enumerate(reversed(world.wire)) if end and sent.seq == end.seq]
    return Deliver(client, to_server, random.choice([*likely, random.randrange(8)]))


def _work(world: "BfsWorld", random: Random, storage: float, crashes: float) -> Work:
    assert world.job
    luck = random.randrange(_LUCK)
    if world.job[1].op in Core.synchronous and random.random() < 1.5 * crashes:
        return Work(crash_in="checkpoint", crash_after=random.choice((0, 1, 2, 2, 3, 3)), luck=luck)
    if random.random() < crashes / 2:
        return Work(crash_in=random.choice(("fetch", "store", "rotate", "reply")), luck=luck)
    if random.random() >= storage:
        return Work()
    failing = Outcome(fails=True, done=random.random() < 0.5)
    return random.choice(
        (
            *(Work(page=random.randint(JUNK, len(world.host.pages) - 1)) for _ in range(3)),
            *[Work(forged=True)] * (4 if world.ghost.retired else 0),
            Work(fetch=failing),
            Work(store=failing),
            Work(checkpoint=failing),
            *[Work(store=Outcome(done=False))] * 2,
            Work(checkpoint=Outcome(done=False)),
        )
    )
