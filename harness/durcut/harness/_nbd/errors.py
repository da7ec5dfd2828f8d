"""The two ways in which working with an NBD server goes wrong."""

import os


class SetupError(Exception):
    """The work cannot go on. The message is for the user, and names cause and place."""


class ProtocolError(Exception):
    """The peer sent what the NBD protocol forbids, or what we do not speak."""


# `asyncio.IncompleteReadError` is an `EOFError`.
CONNECTION_LOST = (OSError, EOFError)


def cause(error: BaseException) -> str:
    """The reason alone, without Python's `[Errno 2]` and repeated file name."""
    if isinstance(error, EOFError):
        return "the connection was closed"
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    if isinstance(error, TimeoutError):
        return "no answer"
    return getattr(error, "strerror", None) or str(error)
