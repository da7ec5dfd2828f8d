"""The parties of each spec: who takes a step, who owns a variable, and what a step receives.

A spec has no lanes, only variables and actions. A cast names them. Which messages a behaviour has,
and at which step each was sent, is read from its states.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

GHOST = ""  # owns the network's memory, and the variables that only properties read

_T = TypeVar("_T")
Path = tuple[str, ...]
Message = tuple[int, str, str, str]  # the step that sent it, its source, its target, its name


@dataclass(frozen=True)
class Moment:
    """One step, and all that came before it."""

    action: str
    arguments: Mapping[str, Any]
    states: Sequence[Mapping[str, Any]]  # the last is the one after the step
    lanes: Sequence[str]  # who took each earlier step

    @property
    def before(self) -> Mapping[str, Any]:
        return self.states[-2]

    @property
    def after(self) -> Mapping[str, Any]:
        return self.states[-1]

    def now(self, source: str, target: str, name: str) -> Message:
        """A message that the spec sends and delivers in this one step."""
        return len(self.states) - 1, source, target, name

    def since(
        self, is_sent: Callable[[Mapping[str, Any]], bool], target: str, name: str
    ) -> Iterator[Message]:
        """A message from the latest earlier step that made `is_sent` true, if there is one."""
        for number in range(len(self.lanes), 0, -1):
            if is_sent(self.states[number]) and not is_sent(self.states[number - 1]):
                yield number, self.lanes[number - 1], target, name
                return


class Cast:
    """As it stands, it draws any spec in one lane."""

    order: ClassVar[Sequence[str]] = ()  # patterns for the lanes, from left to right
    owners: ClassVar[Mapping[str, str]] = {}  # of a variable, or of `variable.field`
    each: ClassVar[Mapping[str, str]] = {}  # variables with one entry for each party
    actors: ClassVar[Mapping[str, str]] = {}  # patterns for actions, by lane
    reads: ClassVar[Mapping[str, Sequence[tuple[str, str]]]] = {}  # whose state, and what of it
    main = "system"
    shares_memory = False  # a step that changes another party's state is a message to it
    upheavals: ClassVar[Sequence[str]] = ()  # but for these
    replays = False  # a message arrives a second time only by an attack

    def rank(self, lane: str) -> int:
        ranks = (n for n, pattern in enumerate(self.order) if re.fullmatch(pattern, lane))
        return next(ranks, len(self.order))

    def place(self, path: Path, shown: _T) -> Iterator[tuple[str, Path, _T]]:
        """The owner of a part of the state, and the part's name there."""
        if path[0] in self.each and path[1:]:
            yield self.each[path[0]].format(path[1]), (path[0], *path[2:]), shown
        else:
            whole = self.owners.get(path[0], GHOST if self.owners else self.main)
            yield self.owners.get(".".join(path[:2]), whole), path, shown

    def actor(self, moment: Moment) -> str:
        actors = self.actors.items()
        return next((lane for lane, its in actors if re.fullmatch(its, moment.action)), self.main)

    def messages(self, moment: Moment, lane: str) -> Iterator[Message]:
        for source, name in self.reads.get(moment.action, ()):
            yield moment.now(source, lane, name)


class Disk(Cast):
    order = ("client", "disk")
    owners: ClassVar = dict.fromkeys(("slot", "latest", "survivors", "answered"), "disk")
    actors: ClassVar = {"client": "Ask.*|Play(Read|Write)|ReadBack"}
    reads: ClassVar = {"ReadBack": [("disk", "contents")]}
    main = "disk"

    def messages(self, moment: Moment, lane: str) -> Iterator[Message]:
        yield from super().messages(moment, lane)
        if asked := re.fullmatch("(?:Ask|Play)(Read|Write|Flush)", moment.action):
            yield moment.now("client", "disk", asked[1].lower())
        elif re.fullmatch("Answer.*|Play(Answer|Value)", moment.action):
            yield moment.now("disk", "client", "answer")


class Rollbaccine(Cast):
    order = ("client", r"[a-z]\d+", "matchmaker", "attacker")
    owners: ClassVar = {"matchmaker": "matchmaker"}
    each: ClassVar = dict.fromkeys(
        ("seenBallot", "copy", "job", "inbox", "disk", "hash", "pending", "invoked", "transfer"),
        "{}",
    )
    actors: ClassVar = {"matchmaker": "MatchB|Collect|Record|ConsumeLater", "attacker": "Tamper"}
    _LEADERS = "P1a|Reconfig|FetchOrigin|FetchHashes|InstallAndReconfig"

    def place(self, path: Path, shown: _T) -> Iterator[tuple[str, Path, Any]]:
        if path == ("up",) and isinstance(shown, tuple):
            yield from ((node, path, "TRUE") for node in shown)
        elif path[0] == "matchmaker":
            yield "matchmaker", path[1:], shown
        else:
            yield from super().place(path, shown)

    def actor(self, moment: Moment) -> str:
        given = moment.arguments
        if (lane := super().actor(moment)) != self.main:
            return lane
        if moment.action == "FailSupply":  # it is the supplier that stops
            return str(given["m"])
        if node := given.get("n", given.get("p")):
            return str(node)
        if "b" not in given:
            return self.main
        config = moment.after["sent"]["matchA"][given["b"] - 1]
        leads = re.fullmatch(f"MatchA|{self._LEADERS}", moment.action)
        return str(config["leader" if leads else "primary"])

    def messages(self, moment: Moment, lane: str) -> Iterator[Message]:
        given, action = moment.arguments, moment.action
        if action in ("Invoke", "Intercept"):
            request = given["r"]
            name = " ".join([*sorted(request.get("flags", ())), request["op"]])
            yield moment.now("client", lane, name)
        elif action in ("Respond", "RecordRespond", "Answer"):
            yield from self._answer(moment, lane)
        elif action == "Tamper":
            yield moment.now(lane, given["n"], "page")
        elif action == "FetchPage":
            yield moment.now(given["m"], lane, "page")
        elif action == "FailSupply":
            yield moment.now(given["n"], lane, "fetch")
        elif "b" in given:
            yield from self._in_ballot(moment, lane, given["b"] - 1)

    def _in_ballot(self, moment: Moment, lane: str, at: int) -> Iterator[Message]:
        given, sent = moment.arguments, moment.after["sent"]

        def since(name: str, is_sent: Callable[[Any], object]) -> Iterator[Message]:
            return moment.since(lambda state: bool(is_sent(state["sent"])), lane, name)

        match moment.action:
            case "MatchB":
                yield from since("MatchA", lambda sent: sent["matchA"][at]["members"])
            case "P1a":
                yield from since("MatchB", lambda sent: sent["matchB"][at]["origin"]["ballot"] >= 0)
            case "P1b":
                yield from since("P1a", lambda sent: at + 1 in sent["p1a"])
            case "Join" | "ReceiveReconfig":
                yield from since("Reconfig", lambda sent: sent["reconfig"][at]["ballot"] > 0)
            case "Reconfig":
                yield from self._quorum(moment, lane, at, given["c"])
            case "FetchHashes":
                yield from self._quorum(moment, lane, at, moment.after["copy"][given["d"]])
                yield moment.now(given["d"], lane, "hashes")
            case "Serve" | "ServeInHaste":
                yield from self._acks(moment, lane, at, sent["reconfig"][at]["writeIndex"])
            case "Replicate" | "Receive" | "Buffer":
                held = moment.after["copy"][lane]["writeIndex"]
                index = given["i"] if moment.action == "Buffer" else held
                primary = sent["matchA"][at]["primary"]
                yield from since(f"write {index}", lambda sent: sent["index"][at][primary] >= index)

    def _quorum(self, moment: Moment, lane: str, at: int, chosen: Any) -> Iterator[Message]:
        """An answer that is fresher than the designated copy cannot have been heard."""
        sent = moment.before["sent"]
        old = {n for b in sent["matchB"][at]["allConf"] for n in sent["matchA"][b - 1]["members"]}

        def answered(node: str) -> Callable[[Any], bool]:
            return lambda state: bool(state["sent"]["p1b"][at][node]["ballot"] >= 0)

        for node in sorted(old):
            copy = sent["p1b"][at][node]
            if (copy["ballot"], copy["writeIndex"]) <= (chosen["ballot"], chosen["writeIndex"]):
                yield from moment.since(answered(node), lane, "P1b")

    def _acks(self, moment: Moment, lane: str, at: int, index: int) -> Iterator[Message]:
        def reached(node: str) -> Callable[[Any], bool]:
            return lambda state: bool(state["sent"]["index"][at][node] >= index)

        for node in sorted(moment.before["sent"]["matchA"][at]["members"] - {lane}):
            yield from moment.since(reached(node), lane, "ack")

    def _answer(self, moment: Moment, lane: str) -> Iterator[Message]:
        job = moment.before["job"][lane][moment.arguments["s"] - 1]
        at = moment.before["copy"][lane]["ballot"] - 1
        if job["request"]["op"] == "read":
            yield from self._acks(moment, lane, at, job["index"] + 1)
            yield moment.now(lane, "client", f"value {job['value']}")
            return
        if job["request"]["flags"]:
            yield from self._acks(moment, lane, at, job["index"])
        yield moment.now(lane, "client", "done")


class Counters(Cast):
    order = (r"t\d+", "Index", "store", "WAL", "counters", "attacker")
    owners: ClassVar = {
        **dict.fromkeys(("status", "table"), "store"),
        **dict.fromkeys(("clock", "wal.counter"), "counters"),
        **dict.fromkeys(("disk", "wal.file"), "WAL"),
        "index": "Index",
    }
    each: ClassVar = {"txn": "{}"}
    actors: ClassVar = {
        "counters": "StabilizeWal|Advance|AdvanceAndClear|NewEpoch",
        "Index": "Clear|Delete",
        "attacker": "Tamper",
    }
    reads: ClassVar = {
        **{name: [("Index", "look-up")] for name in ("Search", "CommitWait", "Busy")},
        **{
            name: [("counters", "timestamp")]
            for name in ("Stamp", "TakeTimestamp", "StampAndCommit")
        },
        **{name: [("WAL", "records"), ("counters", "stable")] for name in ("Recover", "Refuse")},
    }
    main = "store"
    shares_memory = True
    upheavals = ("Crash", "Recover")

    def actor(self, moment: Moment) -> str:
        return str(moment.arguments.get("t") or super().actor(moment))


class Anchor(Cast):
    order = ("client", "enclave", "logs", "counters", "pool", "attacker")
    owners: ClassVar = {
        **dict.fromkeys(
            ("phase", "index", "buffer", "toLog", "current", "compacting", "toCopy"), "enclave"
        ),
        **dict.fromkeys(("memory", "media"), "pool"),
    }
    actors: ClassVar = {"counters": "(All)?BecomeStable", "attacker": "Tamper"}
    reads: ClassVar = {
        **{name: [("client", name.lower())] for name in ("Write", "Allocate", "Deallocate")},
        "Read": [("client", "read"), ("pool", "object")],
        "FindManifest": [("logs", "name")],
        "ScanManifest": [("logs", "manifest")],
        "Undo": [("logs", "undo log")],
        "Redo": [("logs", "redo log")],
    }
    main = "enclave"
    shares_memory = True
    upheavals = ("Crash",)

    def place(self, path: Path, shown: _T) -> Iterator[tuple[str, Path, _T]]:
        if path[0] == "logs" and path[2:]:
            yield {"counter": "counters", "ever": GHOST}.get(path[2], "logs"), path[1:], shown
        else:
            yield from super().place(path, shown)

    def messages(self, moment: Moment, lane: str) -> Iterator[Message]:
        # The spec has the host change a log in the very step that reads it.
        if handed := moment.arguments.get("file"):
            written = [entry for log in moment.before["logs"].values() for entry in log["file"]]
            if any(entry not in written for entry in handed):
                yield moment.now("attacker", "logs", "old entry")
        yield from super().messages(moment, lane)
        if moment.action.startswith("Acknowledge"):
            yield moment.now(lane, "client", "stable")


class Dog(Cast):
    order = ("client", r"observer \d+", "server", "store", "file", "host", "auditor")
    owners: ClassVar = {
        **dict.fromkeys(("sent", "received"), "client"),
        **dict.fromkeys(("disk", "synced"), "file"),
        **dict.fromkeys(("audit", "verified", "alarm"), "auditor"),
        "store": "store",
    }
    each: ClassVar = {"observer": "observer {}"}
    actors: ClassVar = {
        "client": "Ask|Receive",
        "store": "Commit",
        "auditor": "(Begin|End)Audit",
    }
    reads: ClassVar = {
        **{name: [("store", "counter")] for name in ("Start", "Fork", "BeginAudit")},
        "Refused": [("store", "refusal")],
        "EndAudit": [("file", "trace")],
    }
    main = "host"

    def actor(self, moment: Moment) -> str:
        given = moment.arguments
        return f"observer {given['o']}" if "o" in given else super().actor(moment)

    def messages(self, moment: Moment, lane: str) -> Iterator[Message]:
        yield from super().messages(moment, lane)
        given = moment.arguments
        match moment.action:
            case "Observe" if given["e"]["kind"] == "request":
                yield from moment.since(lambda state: given["e"] in state["sent"], lane, "request")
            case "Observe":
                yield moment.now("server", lane, "response")
            case "Commit":
                yield from moment.since(
                    lambda state: given["a"] in state["appends"], lane, "append"
                )
            case "Ack":
                yield from moment.since(
                    lambda state: all(a["record"]["by"] != given["o"] for a in state["appends"]),
                    lane,
                    "committed",
                )
            case "Write" | "Sync" | "Trim" | "Tamper":
                yield moment.now(lane, "file", moment.action.lower())
            case "Release":
                batch = moment.before["observer"][given["o"] - 1]["batch"]
                for kind in sorted({entry["kind"] for entry in batch}):
                    yield moment.now(lane, "server" if kind == "request" else "client", kind)


class Bfs(Cast):
    order = ("owner", "guest", "server", "host|node")
    owners: ClassVar = {
        **dict.fromkeys(("session", "job", "server", "tree", "committed", "keys"), "server"),
        **dict.fromkeys(("disk", "root", "unflushed"), "host"),
        **dict.fromkeys(("node", "block"), "node"),
        "call": "server",
    }
    each: ClassVar = {"client": "{}"}
    actors: ClassVar = {"node": "Answer"}
    reads: ClassVar = {
        "Fetch": [("host", "page")],
        **{name: [("host", "checkpoint")] for name in ("Boot", "RefuseToBoot")},
    }
    main = "server"
    replays = True

    def actor(self, moment: Moment) -> str:
        if moment.action in ("Mount", "Call", "Return"):
            return str(moment.arguments["c"])
        return super().actor(moment)

    def messages(self, moment: Moment, lane: str) -> Iterator[Message]:
        yield from super().messages(moment, lane)
        if message := moment.arguments.get("m"):
            name = message["body"]["op"]
            for sent in moment.since(lambda state: message in state["wire"], lane, name):
                if sent[1] == lane:  # the host hands a party its own message
                    yield sent[0], lane, "host", name
                    yield moment.now("host", lane, f"the same {name}")
                elif moment.action in ("Return", "Hear"):
                    yield *sent[:3], "reply"
                else:
                    yield sent
        elif moment.action in ("Store", "Checkpoint"):
            yield moment.now(lane, "host", "page" if moment.action == "Store" else "checkpoint")
        elif moment.action == "Mount":
            yield moment.now(lane, "server", "mount")


_BY_FOLDER: Mapping[str, Cast] = {
    "block-device": Disk(),
    "rollbaccine": Rollbaccine(),
    "trusted-counters": Counters(),
    "anchor": Anchor(),
    "dog": Dog(),
    "bfs": Bfs(),
}


def cast_of(folder: str) -> Cast:
    return _BY_FOLDER.get(folder, Cast())
