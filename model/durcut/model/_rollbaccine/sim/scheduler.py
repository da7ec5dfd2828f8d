"""Draws a schedule from a seed, looking at the cluster so that most choices have an effect.

Each run gets its own taste in faults, and leaves some kinds out (Groce et al., "Swarm Testing").
An even mix would heal each partition, or lose the device, before anything deep could happen.
"""

from collections.abc import Callable, Iterator
from random import Random
from string import ascii_lowercase
from typing import get_args

from ..core import messages as m
from ..core.messages import MATCHMAKER
from ..core.node import Node
from . import choices as c
from .cluster import DISK, Cluster
from .disk import SAVED, Place
from .liveness import able, survives, viable

Moves = Iterator[c.Choice]

_MOVES = 40
_SPARE_MACHINES = 2
# A fault does most harm just after one of these.
_MOMENTS = ("MatchB", "P1b", "Reconfig", "Reconfig", "Join", "Serve", "Record")
_KINDS = (m.MatchB, m.P1b, m.Reconfig, m.Hashes, m.Page, m.Writes, m.Ack, m.Stop, m.Halt)
_REQUEST_MOMENTS = ("Replicate", "Execute", "Respond")


class Scheduler:
    def __init__(self, cluster: Cluster, random: Random) -> None:
        self._cluster, self._random = cluster, random
        self._letters = ascii_lowercase[: cluster.setup.nodes + _SPARE_MACHINES]
        self._recklessness = random.choice((0, 0, 0.05, 0.3))  # to risk more than f failures
        self._calm = random.choice((0.5, 0.8, 0.95))  # to let things finish before the next move
        self._synchronous = random.choice((0.1, 0.4, 0.7))
        self._collects = random.random() < 0.6  # if not, old configurations pile up
        always: dict[Callable[[], Moves], float] = {self._use: 12, self._recover: 1.5}
        sometimes: dict[Callable[[], Moves], float] = {
            self._crash: 2,
            self._partition: 3,
            self._heal: 1.5,
            self._delay: 0.7,
            self._pause: 0.7,
            self._stall: 0.7,
            self._attack: 2,
            self._repeat: 1.5,
            self._unmount: 0.8,
            self._outrun_and_fail_over: 3,
            self._stop_too_late: 0.3,
        }
        self._weights = always | {
            move: weight * random.choice((0, 1, 1, 3)) for move, weight in sometimes.items()
        }

    def schedule(self) -> Moves:
        """The caller applies each choice before it asks for the next."""
        random = self._random
        first = self._letters[: self._cluster.setup.nodes]
        yield c.Recover(first, first[0], random.choice(first))
        yield from self._proceed()
        grace = 8  # moves once the device is lost
        for _ in range(_MOVES):
            if not self._within_f() and not (grace := grace - 1):
                return
            if self._is_stuck() and random.random() < 0.5:
                yield from self._recover()
            else:
                yield from random.choices(list(self._weights), list(self._weights.values()))[0]()
            yield from self._proceed()

    # ---- Looking ---------------------------------------------------------------------------------

    def _running(self) -> list[Node]:
        return [node for letter in self._letters if (node := self._cluster.running(letter))]

    def _primaries(self) -> list[Node]:
        return [node for node in self._running() if self._cluster.open_to_clients(node)]

    def _newest_members(self) -> str:
        proposals = self._cluster.proposals
        return "".join(name[0] for name in proposals[max(proposals)].members)

    def _someone(self) -> str:
        random = self._random
        return random.choice(self._newest_members() if random.random() < 0.8 else self._letters)

    def _is_stuck(self) -> bool:
        cluster = self._cluster
        ballot = max(cluster.proposals)
        if ballot in cluster.served:
            return not able(cluster, cluster.nodes[cluster.served[ballot]])
        return not viable(cluster, ballot)

    def _within_f(self, also_failed: str = "") -> bool:
        cluster = self._cluster
        configs = [] if cluster.registry.record else [old for _, old in cluster.registry.all_conf]
        if also_failed and (ballot := max(cluster.proposals)) > cluster.registry.newest:
            configs.append(cluster.proposals[ballot])
        return all(survives(cluster, config, also_failed) for config in configs)

    def _may_fail(self, letter: str) -> bool:
        node = self._cluster.running(letter)
        return not node or self._within_f(node.name) or self._random.random() < self._recklessness

    # ---- Letting time pass -----------------------------------------------------------------------

    def _proceed(self) -> Moves:
        random, cluster = self._random, self._cluster
        recovering = max(cluster.proposals) not in cluster.served
        if random.random() < self._calm - 0.25 * recovering:
            yield c.Proceed()
            if max(cluster.proposals) not in cluster.served or random.random() < 0.15:
                yield from self._wait()
        elif random.random() < 0.5:
            stopping = any(node.unmounting for node in self._running())
            yield c.Proceed(random.choice(_MOMENTS if recovering or stopping else _REQUEST_MOMENTS))
        else:
            yield from self._jostle()

    def _settle(self) -> Moves:
        """Gives the last ballot the time that it needs if some nodes are out of reach."""
        cluster = self._cluster
        yield c.Proceed()
        for _ in range(cluster.settings.patience + 1):
            if max(cluster.proposals) not in cluster.served:
                yield c.Tick()
                yield c.Proceed()

    def _wait(self) -> Moves:
        for _ in range(self._random.choice((1, self._cluster.settings.patience + 1))):
            yield c.Tick()
            yield c.Proceed()

    def _jostle(self) -> Moves:
        random, cluster = self._random, self._cluster
        for _ in range(random.randrange(12)):
            if not (events := [e for e in cluster.pending if not cluster.blocked(e)]):
                return
            event = random.choice(events)
            way = (event.sender[0], event.receiver[0])
            nth = random.randrange(sum((e.sender[0], e.receiver[0]) == way for e in events))
            lost = event.sender != DISK and random.random() < 0.15
            yield (c.Lose if lost else c.Deliver)(*way, nth)
            if random.random() < 0.05:
                yield c.Tick()

    # ---- Clients and the operator ----------------------------------------------------------------

    def _use(self) -> Moves:
        if primaries := self._primaries():
            yield from self._requests(self._random.choice(primaries).name[0])

    def _requests(self, letter: str) -> Moves:
        random, blocks = self._random, self._cluster.settings.blocks
        block = random.randrange(blocks)
        for _ in range(random.choice((1, 1, 2, 3, 5))):
            block = random.choice((block, random.randrange(blocks)))
            if random.random() < 0.4:
                yield c.Request(letter, "read", block)
            elif random.random() >= self._synchronous:
                yield c.Request(letter, "write", block, blank=random.random() < 0.1)
            else:
                fua, preflush = random.choice(((1, 0), (1, 0), (0, 1), (0, 1), (1, 1), (0, 0)))
                write = c.Request(letter, "write", block, bool(fua), bool(preflush))
                yield write if fua or preflush else c.Request(letter, "flush")

    def _read_all(self) -> Moves:
        for node in self._primaries():
            for block in range(self._cluster.settings.blocks):
                yield c.Request(node.name[0], "read", block)
                yield c.Proceed()

    def _recover(self, avoid: str = "") -> Moves:
        """Keeps the primary, promotes a backup, or starts another, with old members or new."""
        random, cluster = self._random, self._cluster
        newest = self._newest_members()
        old_primary = cluster.proposals[max(cluster.proposals)].primary
        loyalty = random.choice((-2, 0, 2, 2))
        letters = sorted(self._letters, key=lambda x: random.random() - loyalty * (x in newest))
        stays = cluster.healthy(old_primary) and not avoid and random.random() < 0.4
        barred = {*cluster.registry.deposed, *([] if stays else [old_primary])}
        members = [old_primary[0]] if stays else []
        for letter in sorted(letters, key=lambda letter: letter in avoid):
            node = cluster.running(letter)
            if letter in members or len(members) == cluster.setup.nodes:
                continue
            if node and (node.name in barred or node.name in cluster.attacked):
                if random.random() < 0.5 and self._may_fail(letter):
                    yield c.Crash(letter)
                elif random.random() < 0.9:
                    continue
            members.append(letter)
        members += [letter for letter in letters if letter not in members]
        del members[cluster.setup.nodes :]
        primary = members[0] if stays else random.choice(members)
        leader = random.choice((primary, random.choice(members)))
        if not self._collects:
            yield c.Delay(m.Collect)
        yield c.Recover("".join(sorted(members)), primary, leader)
        if random.random() < 0.3:
            yield from self._proceed()
            yield from self._read_all()

    def _unmount(self) -> Moves:
        if primaries := self._primaries():
            letter = self._random.choice(primaries).name[0]
            yield c.Unmount(letter)
            if self._random.random() < 0.4:
                yield c.Proceed()
                yield from self._attack()

    # ---- Faults ----------------------------------------------------------------------------------

    def _crash(self) -> Moves:
        if self._may_fail(letter := self._someone()):
            yield c.Crash(letter, self._random.getrandbits(8))
            if self._random.random() < 0.4:
                yield from self._roll_back(letter)

    def _partition(self) -> Moves:
        random = self._random
        if self._cluster.cut and random.random() < 0.5:
            yield from self._heal()
        side = "".join(sorted({self._someone() for _ in range(random.choice((1, 1, 2, 3)))}))
        rest = [letter for letter in self._letters + MATCHMAKER[0] if letter not in side]
        others = "".join(random.choice((rest, rest[:-1], [random.choice(rest)])))
        if others:
            senders, receivers = random.sample((side, others), 2)
            yield c.Cut(senders, receivers, both_ways=random.random() < 0.6)

    def _outrun_and_fail_over(self) -> Moves:
        """A primary runs ahead of some backups, and is replaced behind its back."""
        random = self._random
        if not (primaries := self._primaries()) or not (config := primaries[-1].config):
            return
        letter = config.primary[0]
        backups = [name[0] for name in config.backups]
        near = random.sample(backups, random.randrange(len(backups))) if backups else []
        side = "".join(sorted([letter, *near]))
        yield from self._heal()
        yield c.Cut(side, "".join(other for other in self._letters if other not in side))
        for _ in range(random.randrange(5)):
            yield from self._requests(letter)
            yield c.Proceed()
        yield from self._recover(avoid=random.choice((side, side, "")))
        yield from self._settle()
        sequel = random.random()
        if sequel < 0.4:  # the old primary comes back
            yield from self._heal()
            yield from self._requests(letter)
            yield c.Proceed()
        elif sequel < 0.7 and (primaries := self._primaries()):  # its copy does
            newest = max(primaries, key=lambda node: node.ballot)
            yield from self._requests(newest.name[0])
            yield c.Proceed()
            yield c.Heal(lose=True)
            yield from self._recover()
            yield from self._settle()
        yield from self._read_all()

    def _stop_too_late(self) -> Moves:
        """The record of an orderly stop is overtaken by a recovery."""
        if primaries := self._primaries():
            yield c.Delay(m.Stop)
            yield c.Unmount(primaries[-1].name[0])
            yield c.Proceed()
            yield from self._recover()
            yield from self._settle()
            yield from self._use()
            yield c.Proceed()
            yield c.Heal()

    def _heal(self) -> Moves:
        yield c.Heal(self._random.random() < 0.4)
        if not self._collects:
            yield c.Delay(m.Collect)

    def _delay(self) -> Moves:
        yield c.Delay(self._random.choice(_KINDS))

    def _pause(self) -> Moves:
        yield c.Pause(self._someone())

    def _stall(self) -> Moves:
        yield c.Stall(self._someone())

    def _repeat(self) -> Moves:
        random = self._random
        for _ in range(random.randint(1, 6)):
            name = random.choice([MATCHMAKER, *(node.name for node in self._running())])
            if events := self._cluster.delivered.get(name):
                yield c.Repeat(name[0], random.randrange(len(events)))

    def _attack(self) -> Moves:
        random, blocks = self._random, self._cluster.settings.blocks
        letter = random.choice([self._someone(), *(node.name[0] for node in self._primaries())])
        if not self._may_fail(letter):
            return
        places: list[Place] = [("data", random.randrange(blocks)), ("tree", random.randrange(3))]
        if (kind := random.random()) < 0.6:
            yield from self._roll_back(letter)
        elif kind < 0.9:
            yield c.Corrupt(letter, random.choice([*places, SAVED]), random.getrandbits(10))
        else:
            yield c.Misplace(letter, *random.sample(range(blocks), 2))
        if random.random() < 0.6:
            yield from self._read_all()

    def _roll_back(self, letter: str) -> Moves:
        random, machine = self._random, self._cluster.machines.get(letter)
        if not machine or not (journal := machine.disk.journal):
            return
        saves = [age for age, (place, _) in enumerate(reversed(journal)) if place == SAVED]
        ages = [random.randint(1, 8), random.randint(1, len(journal)), *saves[:2]]
        parts: list[c.Part] = ["everything", "the data and its hashes", *get_args(c.Part)]
        part = random.choice(parts)
        block = random.randrange(self._cluster.settings.blocks)
        yield c.RollBack(letter, random.choice(ages) or 1, part, block)
