"""The four exit statuses that every command shares."""

from collections.abc import Iterable
from enum import IntEnum

import click


class Status(IntEnum):
    OK = 0
    VIOLATION = 1
    ERROR = 2
    UNDECIDED = 3


OF_VERDICT = {
    **dict.fromkeys(("consistent", "holds", "conforms", "intact"), Status.OK),
    **dict.fromkeys(("violation", "refused", "tampered"), Status.VIOLATION),
    **dict.fromkeys(("undecided", "unconfirmed"), Status.UNDECIDED),
}


def worst(statuses: Iterable[Status]) -> Status:
    rank = [Status.OK, Status.UNDECIDED, Status.VIOLATION, Status.ERROR]
    return max(statuses, key=rank.index, default=Status.OK)


class BadInput(click.ClickException):
    """Ends the command with its message and status 2."""

    exit_code = Status.ERROR
