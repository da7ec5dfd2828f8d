"""The real channels, core and block layer, with the host between them."""

import errno
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from ..._sim import Choice, Settings, SpecStep, World
from ..._trusted import Crash
from ..._trusted.sealer import NONCE_SIZE
from ..broken import OPCODE_AT, Parts
from ..channel import Channel, Hello, Message, Op
from ..volume import MAX_KEYS
from .choices import (
    FILES,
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
from .follow import Follower
from .judge import Body, Judge
from .platform import fixed_enclave
from .schedule import draw
from .storage_host import ADDRESSES, OWNER_RIGHTS, StorageHost

_STATUSES = {0: "ok", errno.EACCES: "denied", errno.EPERM: "denied"}


@dataclass(frozen=True)
class Variant:
    parts: Parts = field(default_factory=Parts)
    trusts_any_disk: bool = False  # it is held to the properties across boots, even if hostile


@dataclass
class End:
    channel: Channel
    key: int  # as the spec numbers it
    seq: int = 1


class Sent(NamedTuple):
    client: str
    key: int
    seq: int
    direction: str
    body: Body
    frame: bytes


class BfsWorld(World):
    def __init__(self, variant: Variant, settings: Settings) -> None:
        super().__init__()
        self.is_hostile: bool = settings["storage"] == "hostile"
        powers = {"network", "codes", "theft"} | ({"storage"} if self.is_hostile else set())
        self.constants = {
            "Client": set(USERS),
            "Owner": OWNER,
            "File": set(FILES),
            "Value": set(VALUES),
            "Powers": powers,
        }
        self._parts, self._enclave = variant.parts, fixed_enclave()
        self.ghost = Judge(
            self, not self.is_hostile, not self.is_hostile or variant.trusts_any_disk
        )
        self.host = StorageHost(self, self.ghost, self._parts, self._enclave)
        self._core = self._parts.core(self.host.as_volume())
        self.is_up = True
        self.clients: dict[str, End] = {}
        self.sessions: dict[str, End] = {}
        self.job: tuple[str, Message] | None = None
        self.wire: list[Sent] = []
        self._follower = Follower(self)

    def schedule(self, random: Random) -> Iterator[Choice]:
        return draw(self, random)

    def follow(self, step: SpecStep) -> None:
        self._follower.follow(step)

    def apply(self, choice: Choice) -> None:
        match choice:
            case Mount(client) if self.is_up and not self.job:
                self._mount(client)
            case Call(client, op, file, arg) if client in self.clients:
                # The root directory keeps the first key, and a ninth key would be refused.
                has_room = len(self.host.keys) + len(USERS) < MAX_KEYS
                if client not in self.ghost.calls and (op != "rotate" or has_room):
                    self._call(client, Body(op, file, arg))
            case Deliver():
                self._deliver(choice)
            case Work() if self.job:
                self._work(choice if self.is_hostile else _within_powers(choice))
            case PowerCut(luck) if self.is_up:
                self._crash(luck)
            case Boot(checkpoint) if not self.is_up:
                self.is_up = self.host.boot(checkpoint if self.is_hostile else None)
                self._core = self._parts.core(self.host.as_volume())

    def conclude(self) -> None:
        self.apply(self._follower.plan)
        if self.host.failed:
            self.apply(PowerCut())
        self.apply(Boot())
        self.apply(Mount(OWNER))
        for file in FILES:
            for choice in whole_call(Call(OWNER, "read", file)):
                self.apply(choice)

    def expected(self, client: str, to_server: bool) -> Sent | None:
        """The message that an honest host would deliver now."""
        end = (self.sessions if to_server else self.clients).get(client)
        wanted = end and (client, end.key, end.seq, "request" if to_server else "reply")
        return next((sent for sent in reversed(self.wire) if sent[:4] == wanted), None)

    def _mount(self, client: str) -> None:
        self.counts["mounts"] += 1
        kind, key = self._parts.channel, self.counts["mounts"]

        def greet(hello: Hello) -> Hello:
            session, answer = kind.accept(self._enclave, hello)
            self.sessions[client] = End(session, key)
            return answer

        self.clients[client] = End(kind.dial(self._enclave, USERS[client], greet), key)
        self.ghost.mounted(client)
        self.log("Mount", client=client)
        self.say(f"The {client} mounts.")

    def _call(self, client: str, body: Body) -> None:
        self.ghost.calls[client] = body
        self._send(client, self.clients[client], "request", _request(body), body)
        self.counts["calls"] += 1
        self.log("Call", client=client, request=body._asdict())
        self.say(f"The {client} calls {body}.")

    def _send(self, client: str, end: End, direction: str, message: Message, body: Body) -> None:
        self.wire.append(Sent(client, end.key, end.seq, direction, body, end.channel.send(message)))

    def _deliver(self, choice: Deliver) -> None:
        client, to_server = choice.client, choice.to_server
        end = (self.sessions if to_server else self.clients).get(client)
        sent = right = self.expected(client, to_server)
        if choice.message is not None and self.wire:
            sent = self.wire[-1 - choice.message % len(self.wire)]
        is_listening = not self.job if to_server else client in self.ghost.calls
        if not end or not sent or not is_listening:
            return
        op = choice.recast or sent.body.op
        if sent != right or op != sent.body.op:
            self._tell_attack(choice, sent, end, op)
        message = end.channel.receive(_recast(sent, op))
        taken, dropped = ("Dispatch", "Ignore") if to_server else ("Return", "Discard")
        fields = {"key": sent.key, "seq": sent.seq, "direction": sent.direction, "op": op}
        self.log(taken if message else dropped, client=client, body=sent.body._asdict(), **fields)
        if message and to_server:
            self.job = (client, message)
            self.ghost.dispatched(client, _body(message))
        elif message:
            end.seq += 1
            self.ghost.returned(client, _body(message, is_reply=True))

    def _tell_attack(self, choice: Deliver, sent: Sent, end: End, op: str) -> None:
        receiver = f"the server, as the {choice.client}'s" if choice.to_server else choice.client
        recast = f", recast as {op}" * (op != sent.body.op)
        self.say(f"The host delivers the {sent.direction} {sent.body} to {receiver}{recast}.")
        is_request = sent.direction == "request"
        if recast:
            self.reach("recast")
        elif (sent.client, sent.seq) == (choice.client, end.seq):
            if sent.key == end.key and is_request != choice.to_server:
                self.reach("reflected")
            elif sent.key != end.key and is_request == choice.to_server:
                self.reach("replayed-from-old-session")

    def _work(self, plan: Work) -> None:
        assert self.job
        (client, request), session = self.job, self.sessions[self.job[0]]
        self.host.begin(client, _body(request), plan)
        try:
            reply = self._core.execute(session.channel.user, request)
        except Crash:
            self.reach(f"crash-in-{'checkpoint' if plan.crash_in == 'checkpoint' else 'request'}")
            return self._crash(plan.luck)
        if plan.crash_in:
            return self._crash(plan.luck)
        answer, self.job = _body(reply, is_reply=True), None
        self._send(client, session, "reply", reply, answer)
        session.seq += 1
        self.log("Reply", answer=answer._asdict())
        self.say(f"The server answers the {client}: {answer}.")
        if answer.status == "EIO" and not (plan.fetch.fails or self.host.has_refused_a_write):
            self.ghost.alarmed(str(_body(request)))
        self.ghost.replied(client, answer, len(self.host.keys))
        if self.counts["crashes"] > 1 and answer.op == "read" and answer.arg in VALUES:
            self.reach("read-after-second-crash")
        return None

    def _crash(self, luck: int) -> None:
        self.is_up, self.job, self.sessions = False, None, {}
        self.counts["crashes"] += 1
        self.say("Power fails.")
        self.host.lose_power(luck)


def whole_call(call: Call, work: Work | None = None) -> list[Choice]:
    """Over an honest network."""
    return [call, Deliver(call.client, True), work or Work(), Deliver(call.client, False)]


def _within_powers(plan: Work) -> Work:
    """What is left of a plan if the host cannot speak for the storage node."""
    store, checkpoint = (o if o.fails else Outcome() for o in (plan.store, plan.checkpoint))
    return replace(plan, page=None, forged=False, store=store, checkpoint=checkpoint)


def _request(body: Body) -> Message:
    """The argument is in `mode` for every call, so that one call can pass for another."""
    op, mode = Op[body.op.upper()], OWNER_RIGHTS + body.arg
    if op == Op.REENCRYPT:
        return Message(op, body.file, offset=ADDRESSES[body.file], length=1, mode=mode)
    data = b"%d" % body.arg if op == Op.WRITE else b""
    return Message(op, body.file, length=1, mode=mode, data=data)


def _body(message: Message, is_reply: bool = False) -> Body:
    has_data = is_reply and message.op == Op.READ and message.data
    arg = int(message.data) if has_data else message.mode - OWNER_RIGHTS
    status = _STATUSES.get(message.status) or errno.errorcode[message.status]
    return Body(message.op.name.lower(), message.path, arg, status)


def _recast(sent: Sent, op: str) -> bytes:
    """GCM is a stream cipher, so the host flips bits of the opcode without the key."""
    frame = bytearray(sent.frame)
    frame[NONCE_SIZE + OPCODE_AT] ^= Op[sent.body.op.upper()] ^ Op[op.upper()]
    return bytes(frame)
