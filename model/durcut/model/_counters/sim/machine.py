"""A core on a host, with its clients. Each method takes one move, logs it, and tells it."""

from abc import ABC
from collections.abc import Mapping
from typing import Any

from ..._sim import Settings, World
from ..._trusted import Crash, Folder, Storage, Tampered
from ..core import WAL, Core, Stage, Step
from ..naive import Naive
from .choices import Attack
from .host import Host
from .promises import NOBODY, Client, Promises, told

KEYS = ("x", "y", "z")
NAMES = tuple(f"t{n}" for n in range(1, 17))
SECRET = bytes(range(32))

_LOGGED = "{t} is logged with timestamp {ts} and WAL id {id}."
_RAISES = "{t} raises the counter to {counter}."
_STAMPS = "{t} takes timestamp {ts}."
_SENTENCES = {
    "Search": "{t} searches the Index.",
    "Stamp": _STAMPS,
    "Commit": _LOGGED,
    "UpdateIndex": "{t} puts its keys in the Index.",
    "Increase": _RAISES,
    "Release": "{t} releases its locks.",
    "TakeTimestamp": "{t} begins to claim its keys in epoch {ts}.",
    "Claim": "{t} claims {k}.",
    "CommitWait": "{t} finds {k} taken, and waits for timestamp {until} to be stable.",
    "Busy": "{t} finds {k} taken again, and aborts.",
    "PassValidation": _LOGGED,
    "FailValidation": "{t} fails validation, and aborts.",
    "Finish": _RAISES,
    "CountFirst": _RAISES,
    "StoreSecond": _LOGGED,
    "StoreFirst": _LOGGED,
    "CountSecond": _RAISES,
    "Report": "The client of {t} is told that it is stable.",
}


class Machine(World, ABC):
    def __init__(self, cores: Mapping[str, type[Core]], settings: Settings) -> None:
        super().__init__()
        self._core_type = cores[settings["control"]]
        self.protocol: str = "naive" if issubclass(self._core_type, Naive) else settings["control"]
        self.keys = KEYS[: settings["keys"]]
        self.constants = {"Protocol": self.protocol, "Txn": set(NAMES), "Key": set(KEYS)}
        self.readings = ["naive"] if self.protocol == "naive" else []
        self.host = Host(Storage(Folder(self.folder) if settings["files"] == "real" else None))
        self.promises = Promises(KEYS, self.fail)
        self.clients: dict[str, Client] = {}  # those that are under way
        self.begun: set[str] = set()
        self.status = "up"
        self.tear = 0  # for a crash at a persistence point
        self._is_attacked = False
        self.core = self._boot()
        self.core.recover()
        self.core.resume()

    def _boot(self) -> Core:
        return self._core_type(self.host.storage, self.host.counters, SECRET)

    # Clients.

    def touch(self, name: str, key: str, write: bool) -> bool:
        if self.status != "up" or not (client := self._open_client(name)):
            return False
        if not self.core.touch(client.txn, key):
            self.reach("lock-refused")
            return False
        value = self.core.read(client.txn, key)
        client.saw.setdefault(key, _writer(value))
        self._operate(client, "r", key, None if value is None else value.decode())
        if write:
            self.core.write(client.txn, key, name.encode())
            self._operate(client, "w", key, name)
        action = "Touch" if self.protocol == "optimistic" else "Lock"
        self.log(action, t=name, k=key, write=write, saw=client.saw[key])
        self.say(f"{name} reads {key}, written by {_writer(value)}{', and writes it' * write}.")
        return True

    def _open_client(self, name: str) -> Client | None:
        if name not in self.begun:
            self.begun.add(name)
            self.clients[name] = Client(name, self.core.begin(), self._record(name, "invoke", []))
        client = self.clients.get(name)
        return client if client and client.txn.stage is Stage.OPEN else None

    def _operate(self, client: Client, kind: str, key: str, value: str | None) -> None:
        client.operations.append([kind, key, value])
        client.invocation["value"].append([kind, key, value if kind == "w" else None])

    def _record(self, process: str, type: str, operations: list[Any]) -> dict[str, Any]:
        number = NAMES.index(process) + 1 if process in NAMES else 0
        self.history.append({"process": number, "type": type, "f": "txn", "value": operations})
        return self.history[-1]

    def _end(self, client: Client, outcome: str) -> None:
        answer = client.operations if outcome == "ok" else client.invocation["value"]
        self._record(client.name, outcome, answer)
        del self.clients[client.name]

    def abort(self, name: str) -> bool:
        client = self.clients.get(name)
        if not client or client.txn.stage is not Stage.OPEN:
            return False
        self.core.abort(client.txn)
        self._end(client, "fail")
        if client.saw:
            self.log("Abort", t=name)
            self.say(f"{name} is rolled back.")
        return True

    def proceed(self, name: str) -> Step | None:
        if not (client := self.clients.get(name)) or not client.saw:
            return None
        txn = client.txn
        was_logged, next_id = bool(txn.id), len(self.host.attacker.entries(WAL)) + 1
        try:
            step = self.core.step(txn)
        except Crash:
            self._crash_in_commit(client, next_id)
            return None
        if not step:
            return None
        if txn.id and not was_logged:
            self.host.explain_appends(txn.id, name, txn.timestamp, frozenset(txn.writes))
            self._committed(client)
        self._took(client, step)
        if txn.stage in (Stage.STABLE, Stage.ENDED):
            client.is_stable = txn.stage is Stage.STABLE
            self._end(client, "ok" if client.is_stable else "fail")
        return step

    def _committed(self, client: Client) -> None:
        self.counts["commits"] += 1
        stamps = [other.txn.timestamp for other in self.promises.commits.values()]
        for state, is_so in (
            ("shared-epoch", client.txn.timestamp in stamps),
            ("wal-out-of-order", client.txn.timestamp < max(stamps, default=0)),
            ("slow-commit", client.txn.timestamp <= self.core.clock.stable),
            ("commit-wait", client.txn.until > 0),
        ):
            if is_so:
                self.reach(state)
        self.promises.committed(client)

    def _took(self, client: Client, step: Step) -> None:
        txn = client.txn
        facts = {"t": client.name, "k": step.key, "ts": txn.timestamp, "id": txn.id}
        facts |= {"until": txn.until, "counter": self.core.clock.value}
        sentence = _SENTENCES[step.action]
        logged = {name: value for name, value in facts.items() if f"{{{name}}}" in sentence}
        if step.action == "Search":
            logged["until"] = txn.until
        self.log(step.action, **logged)
        self.say(sentence.format(**facts))
        if step.action == "Busy":
            self.reach("busy")

    def _crash_in_commit(self, client: Client, id: int) -> None:
        txn = client.txn
        self.host.explain_appends(id, client.name, txn.timestamp, frozenset(txn.writes))
        self.reach("crash-in-commit")
        self.host.lose_power(self.tear)
        if len(self.host.stable_wal()) == id:  # it was counted first, and the entry is whole
            txn.id = id
            self._committed(client)
            self._took(client, Step("StoreSecond"))
        self._crashed(f" while {client.name} is logged")

    # The counters and the Index.

    def stabilize(self, name: str, value: int) -> bool:
        counter = self.host.counters[name]
        if not counter.stable < value <= counter.value:
            return False
        counter.stabilize(value)
        self.core.notice()
        advance = "NewEpoch" if self.protocol == "optimistic" else "Advance"
        self.log("StabilizeWal" if name == WAL else advance, stable=value)
        self.say(f"The {'WAL' if name == WAL else name} counter becomes stable at {value}.")
        return True

    def tidy(self) -> Step | None:
        if self.status != "up" or not (step := self.core.tidy()):
            return None
        self.log(step.action, e=step.epoch)
        self.say(f"Index {step.epoch} is deleted." if step.epoch else "The Index is cleared.")
        if any(c.txn.todo and c.txn.timestamp == step.epoch for c in self.clients.values()):
            self.reach("index-deleted-in-use")
        return step

    # Crashes, attacks and recovery.

    def crash(self) -> None:
        if self.status in ("up", "recovering"):
            self.host.lose_power(self.tear)
            self._crashed()

    def _crashed(self, when: str = "") -> None:
        for client in list(self.clients.values()):
            self._end(client, "fail" if client.txn.stage is Stage.OPEN else "info")
        self.counts["crashes"] += 1
        if self.status != "up":
            self.reach("crash-in-recovery")
        if not self._is_attacked:
            self.host.remember_honest_wal()
        self.status = "down"
        self.log("Crash")
        self.say(f"The machine crashes{when}.")

    def attack(self, attack: Attack) -> None:
        if self.status == "down" and self.host.attack(attack):
            self.tampered(attack.move)

    def tampered(self, how: str) -> None:
        self._is_attacked = True
        self.counts["attacks"] += 1
        file = self.host.stable_wal()
        self.log("Tamper", file=file)
        names = ", ".join(entry["data"]["txn"] if entry["id"] else "junk" for entry in file)
        self.say(f"The attacker's move is {how}, and recovery will read [{names}].")

    def restart(self) -> str | None:
        """Returns the action that it took."""
        if self.status == "down":
            return self._recover()
        if self.status != "recovering" or not self.core.resume():
            return None
        self.status = "up"
        self.log("Resume")
        self.say("The store serves again.")
        return "Resume"

    def _recover(self) -> str | None:
        self.core = self._boot()
        mark = self.core.wal_counter.stable + 1, NOBODY, self.core.clock.stable, frozenset[str]()
        try:
            self.core.recover()
        except Crash:
            self.host.explain_appends(*mark)
            self.host.lose_power(self.tear)
            self._crashed(" in recovery")
            return None
        except Tampered as error:
            self._refused(error)
            return "Refuse"
        marked = self.host.explain_appends(*mark)
        self.status = "recovering"
        self.log("Recover", table=self.table, marked=marked)
        self.say(f"Recovery accepts the WAL, and finds {told(self.table)}.")
        self._judge_recovery(marked)
        return "Recover"

    def _refused(self, error: Tampered) -> None:
        self.status = "halted"
        self.log("Refuse")
        self.say(f"Recovery halts: {error}.")
        if self._is_attacked:
            self.reach("attack-reported")
        else:
            self.fail("NoFalseAlarm", "nobody has touched the files")

    def _judge_recovery(self, marked: bool) -> None:
        lost = self.promises.recovered(self.table)
        for state, is_so in (
            ("commit-lost", bool(lost)),
            ("commit-voided", marked),
            ("second-recovery", self.counts["recoveries"] > 0 and bool(self.promises.commits)),
            ("attack-survived", self._is_attacked),
        ):
            if is_so:
                self.reach(state)
        self.counts["recoveries"] += 1
        self._is_attacked = False
        reads = [["r", k, None if w == NOBODY else w] for k, w in self.table.items()]
        self._record("recovery", "invoke", [["r", key, None] for key in KEYS])
        self._record("recovery", "ok", reads)

    @property
    def table(self) -> dict[str, str]:
        values = {key: version.value for key, version in self.core.table.items()}
        return {key: _writer(values.get(key)) for key in KEYS}


def _writer(value: bytes | None) -> str:
    return NOBODY if value is None else value.decode()
