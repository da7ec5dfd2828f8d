"""Reads what TLC prints in its `-tool` mode."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, TypedDict

_MESSAGE = re.compile(r"@!@!@STARTMSG (\d+):(\d+) @!@!@\n(.*?)\n?@!@!@ENDMSG \1 @!@!@\n?", re.S)
_MARKER = re.compile(r"@!@!@(?:START|END)MSG [\d:]+ @!@!@\n?")
_ERROR, _BUG, _WARNING = 1, 2, 3


class Code(IntEnum):
    """From TLC's `tlc2.output.EC`."""

    OUT_OF_MEMORY = 1001
    OUT_OF_MEMORY_IN_INIT = 1002
    OUT_OF_MEMORY_IN_LIVENESS = 1003
    INVARIANT_BROKEN_AT_START = 2107
    PROPERTY_BROKEN_AT_START = 2108
    INVARIANT_BROKEN = 2110
    ACTION_PROPERTY_BROKEN = 2112
    DEADLOCK = 2114
    LIVENESS_BROKEN = 2116
    BEHAVIOUR_FOLLOWS = 2121
    BACK_TO_STATE = 2122
    FINISHED = 2186
    SUCCESS = 2193
    DEPTH = 2194
    TOTALS = 2199
    PROGRESS = 2200
    SIMULATION_PROGRESS = 2209
    LIVENESS_CHECKED = 2212
    STATE = 2217
    STUTTERING = 2218
    COUNTEREXAMPLE_FOLLOWS = 2264
    WRONG_COLLECTOR = 2401


_AT_START = (Code.INVARIANT_BROKEN_AT_START, Code.PROPERTY_BROKEN_AT_START)
_BROKEN = (*_AT_START, Code.INVARIANT_BROKEN, Code.ACTION_PROPERTY_BROKEN, Code.LIVENESS_BROKEN)
_NARRATION = (Code.BEHAVIOUR_FOLLOWS, Code.COUNTEREXAMPLE_FOLLOWS)
_NO_MEMORY = (Code.OUT_OF_MEMORY, Code.OUT_OF_MEMORY_IN_INIT, Code.OUT_OF_MEMORY_IN_LIVENESS)


class Message(NamedTuple):
    code: int
    severity: int
    text: str


class Behaviour(TypedDict):
    states: list[dict[str, str]]
    actions: list[str]  # TLC's name for each step
    loops_to: int | None  # the last state is this one again, counting from 0
    stutters: bool


@dataclass(frozen=True)
class Output:
    status: int
    text: str

    @cached_property
    def messages(self) -> list[Message]:
        return [
            Message(int(code), int(severity), _MARKER.sub("", text).strip())
            for code, severity, text in _MESSAGE.findall(self.text)
        ]

    @property
    def printed(self) -> str:
        """All that is no message: the parser's reports, the JVM's, and the spec's own prints."""
        return _MESSAGE.sub("", self.text)

    def last(self, *codes: Code) -> Message | None:
        return next((each for each in reversed(self.messages) if each.code in codes), None)

    @property
    def violation(self) -> Message | None:
        return self.last(*_BROKEN)

    @property
    def errors(self) -> list[str]:
        """All that went wrong, other than a property."""
        return [
            each.text
            for each in self.messages
            if each.severity in (_ERROR, _BUG) and each.code not in (*_BROKEN, *_NARRATION)
        ]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            " ".join(each.text.split("\n(Use the -nowarning")[0].split())
            for each in self.messages
            if each.severity == _WARNING and each.code != Code.WRONG_COLLECTOR
        )

    @property
    def out_of_memory(self) -> bool:
        return bool(self.last(*_NO_MEMORY)) or "java.lang.OutOfMemoryError" in self.text

    @property
    def states(self) -> int | None:
        """Distinct states of a search, or states visited by a simulation."""
        visited = self._number(r"([\d,]+) states generated", Code.SIMULATION_PROGRESS)
        distinct = self._number(r"([\d,]+) distinct states", Code.TOTALS, Code.PROGRESS)
        return distinct if visited is None else visited

    @property
    def states_left(self) -> int | None:
        return self._number(r"([\d,]+) states left", Code.TOTALS)

    @property
    def depth(self) -> int | None:
        return self._number(r"search is (\d+)", Code.DEPTH)

    def _number(self, pattern: str, *codes: Code) -> int | None:
        message = self.last(*codes)
        match = message and re.search(pattern, message.text)
        return int(match[1].replace(",", "")) if match else None

    def behaviour(self) -> Behaviour | None:
        """The behaviour that led to the violation or the error."""
        found = Behaviour(states=[], actions=[], loops_to=None, stutters=False)
        for code, _, text in self.messages:
            heading, _, body = text.partition("\n")
            action = re.search(r"<([\w!]+)[ (]", heading)
            if code in _AT_START or code == Code.STATE:
                if heading.startswith("1:") or code in _AT_START:
                    found["states"], found["actions"] = [], []
                else:
                    found["actions"].append(action[1] if action else "Next")
                found["states"].append(_variables(body))
            elif code == Code.BACK_TO_STATE and (number := re.match(r"\d+", heading)):
                found["loops_to"] = target = int(number[0]) - 1
                found["actions"].append(action[1] if action else "Next")
                found["states"].append(found["states"][target])
            elif code == Code.STUTTERING:
                found["stutters"] = True
        return found if found["states"] else None


def _variables(state: str) -> dict[str, str]:
    _, *pieces = re.split(r"^(?:/\\ )?(\w+) = ", state, flags=re.M)
    return dict(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))
