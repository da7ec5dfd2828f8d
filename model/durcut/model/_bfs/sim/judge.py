"""The properties, kept as the spec's history variables keep them. Nothing here asks the core."""

from typing import NamedTuple

from ..._sim import World
from .choices import FILES, OWNER


class Body(NamedTuple):
    op: str
    file: str
    arg: int
    status: str = "ok"

    def __str__(self) -> str:
        return f"{self.op}({self.file}, {self.arg})" + f": {self.status}" * (self.status != "ok")


class Content(NamedTuple):
    data: int = 1
    mode: int = 6

    def after(self, call: Body) -> "Content":
        if call.op == "write":
            return self._replace(data=call.arg)
        return self._replace(mode=call.arg) if call.op == "chmod" else self


def may(client: str, op: str, mode: int) -> bool:
    return (
        client == OWNER or op == "fsync" or (op, mode) in {("read", 4), ("read", 6), ("write", 6)}
    )


class Judge:
    def __init__(self, world: World, is_honest: bool, across_boots: bool) -> None:
        """`is_honest` is of the storage node. `across_boots` asks for what only that gives."""
        self._world = world
        self._is_honest = is_honest
        self._across_boots = across_boots
        self.ideal = dict.fromkeys(FILES, Content())
        self.calls: dict[str, Body] = {}
        self.retired = 0  # the keys up to this one
        self._due: dict[str, Body] = {}
        self._data = {file: {Content().data} for file in FILES}
        self._modes = {file: {Content().mode} for file in FILES}
        self._pretended: set[str] = set()
        self._retired_in_this_boot = 0

    def mounted(self, client: str) -> None:
        self.calls.pop(client, None)
        self._due.pop(client, None)

    def dispatched(self, client: str, request: Body) -> None:
        if self.calls.get(client) != request or client in self._due:
            how = f"the server runs {request}, which the {client} is not waiting for"
            self._world.fail("OnlyWhatWasCalled", how)

    def fetched(self, file: str, is_verified: bool) -> None:
        if file in self._pretended:
            self._world.reach("pretence-read")
            if is_verified:
                how = f"block {file} is read, though the host never did its last write"
                self._world.fail("PretenceIsDetected", how)
        if not is_verified:
            self.alarmed(f"block {file}")

    def alarmed(self, what: str) -> None:
        if self._is_honest:
            self._world.fail("NoFalseAlarm", f"{what} fails, on an honest disk")

    def stored(self, client: str, request: Body, key: int, is_pretended: bool) -> None:
        self._granted(client, request)
        content = self.ideal[request.file].after(request)
        self._data[request.file].add(content.data)
        self._modes[request.file].add(content.mode)
        (self._pretended.add if is_pretended else self._pretended.discard)(request.file)
        if key <= (self.retired if self._across_boots else self._retired_in_this_boot):
            how = f"block {request.file} is written under key {key}, which the host has"
            self._world.fail("WritesStaySecret", how)

    def replied(self, client: str, answer: Body, keys_made: int) -> None:
        if answer.status == "ok":
            self._granted(client, answer)
        if not (call := self.calls.get(client)) or client in self._due or answer.status == "EIO":
            return
        file = self.ideal[call.file]
        if not may(client, call.op, file.mode):
            self._world.reach("denied")
            self._due[client] = call._replace(status="denied")
            return
        self._due[client] = call._replace(arg=file.data) if call.op == "read" else call
        self.ideal[call.file] = file.after(call)
        if call.op == "fsync":
            self._data = {name: {each.data} for name, each in self.ideal.items()}
            self._modes = {name: {each.mode} for name, each in self.ideal.items()}
        elif call.op == "chmod":
            self._modes[call.file] = {call.arg}
        elif call.op == "rotate":
            self.retired = self._retired_in_this_boot = keys_made - 1

    def returned(self, client: str, answer: Body) -> None:
        call, due = self.calls.pop(client), self._due.pop(client, None)
        if answer.status != "EIO" and answer != due:
            right = f"the answer is {due}" if due else "the server has not answered"
            self._world.fail(
                "CorrectOrError", f"for {call} the {client} takes {answer}, but {right}"
            )

    def booted(self, found: dict[str, Content]) -> None:
        self.ideal, self._pretended, self._retired_in_this_boot = dict(found), set(), 0
        for file, content in found.items():
            if content.data not in self._data[file] and self._across_boots:
                how = f"{file} holds {content.data}, which an fsync had replaced"
                self._world.fail("FsyncLasts", how)
            self._data[file] &= {content.data}
            self._modes[file] &= {content.mode}

    def _granted(self, client: str, request: Body) -> None:
        op, file = request.op, request.file
        if not may(client, op, self.ideal[file].mode):
            self._world.fail("NoAccessWithoutRight", f"the {client} may not {op} {file}, and does")
        if self._across_boots and not any(may(client, op, m) for m in {0, *self._modes[file]}):
            self._world.fail("RevocationLasts", f"the {client} can {op} {file} once more")
