"""Draws a run. The races need a transaction that stalls while epochs pass, so many do."""

from collections.abc import Iterator
from random import Random

from ..._sim import Choice
from ..core import CLOCK, WAL, Stage
from .choices import Abort, Attack, PowerOff, Proceed, Restart, Stabilize, Tidy, Touch
from .host import MOVES
from .machine import NAMES, Machine

MAX_MOVES = 160
MAX_CLIENTS = 4


def draw(machine: Machine, random: Random) -> Iterator[Choice]:
    crash_rate, attack_rate = random.choice((1, 0, 3)), random.choice((0, 15, 40))
    asleep_until: dict[str, int] = {}
    for now in range(MAX_MOVES):
        if machine.status == "halted" or (len(machine.begun) == len(NAMES) and not machine.clients):
            return
        if machine.status != "up":
            yield from _recovery(machine, random, attack_rate)
            continue
        awake = [name for name in machine.clients if asleep_until.get(name, 0) <= now]
        busy = sum(client.txn.stage is not Stage.DONE for client in machine.clients.values())
        may_begin = busy < MAX_CLIENTS and len(machine.begun) < len(NAMES)
        weights = {"client": 16 * bool(awake), "begin": 4 * may_begin, "tidy": 3}
        weights |= {CLOCK: 3, WAL: 2, "crash": crash_rate}
        match random.choice([kind for kind, weight in weights.items() for _ in range(weight)]):
            case "client":
                yield _move(machine, random, name := random.choice(awake))
                if random.randrange(8) == 7:
                    asleep_until[name] = now + random.randrange(40)
            case "begin":
                yield _touch(machine, random, NAMES[len(machine.begun)])
            case "tidy":
                yield Tidy()
            case "crash":
                yield _power_off(random)
            case counter:
                yield Stabilize(counter, lag=random.choice((0, 0, 1)))


def _move(machine: Machine, random: Random, name: str) -> Choice:
    client = machine.clients[name]
    if client.txn.stage is Stage.OPEN:
        if (luck := random.randrange(16)) == 15:
            return Abort(name)
        if luck >= 11 or not client.saw:
            return _touch(machine, random, name)
    return Proceed(name, random.choice((1, 1, 2, 3, 7)))


def _touch(machine: Machine, random: Random, name: str) -> Touch:
    return Touch(name, random.choice(machine.keys), write=random.randrange(4) < 3)


def _power_off(random: Random) -> PowerOff:
    return PowerOff(random.choice((None, None, 0, 1, 2)), random.randrange(5))


def _recovery(machine: Machine, random: Random, attack_rate: int) -> Iterator[Choice]:
    while machine.status == "down" and random.randrange(100) >= 100 - attack_rate:
        positions = range(len(machine.host.attacker.entries(WAL)))
        contested = [position for position in positions if machine.host.rivals(position)]
        if contested and random.randrange(2):
            yield Attack("swap", random.choice(contested), random.randrange(4))
        else:
            yield Attack(random.choice(MOVES), random.randrange(16), random.randrange(1024))
    if random.randrange(8) == 7:
        yield _power_off(random)
    yield Restart()
    if machine.status == "recovering" and random.randrange(2) == 0:
        yield Stabilize(WAL)
