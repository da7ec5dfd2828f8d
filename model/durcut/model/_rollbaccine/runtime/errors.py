"""How the runtime fails. Each message is for the user, and names cause and place."""


class SetupError(Exception):
    """Bad input, or a file or an address that cannot be used."""


class Refused(Exception):
    """No copy can be shown to be fresh, so the device is not served."""


class Unreachable(Exception):
    """A process or a store does not answer. It may only be slow."""


def cause(error: BaseException) -> str:
    """The reason alone, without Python's `[Errno 2]` and repeated file name."""
    return getattr(error, "strerror", None) or str(error) or "no answer"
