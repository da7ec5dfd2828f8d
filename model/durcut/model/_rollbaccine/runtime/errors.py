"""How the runtime fails. Each message is for the user, and names cause and place."""

from .events import Event


class SetupError(Exception):
    """Bad input, or a file or an address that cannot be used."""


class Refused(Exception):
    """No copy can be shown to be fresh, so the device is not served."""


class NodeFailed(Exception):
    """A node has stopped itself, as it does when a page fails its integrity check."""


class Unreachable(Exception):
    """A process or a store does not answer. It may only be slow."""


def raise_if_error(told: Event) -> None:
    """Between our own processes, an error is an event whose kind is the name of its class."""
    for error in (SetupError, Refused, Unreachable):
        if told["event"] == error.__name__:
            raise error(told["message"])
