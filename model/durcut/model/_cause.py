"""What an error says to the user."""


def cause(error: BaseException) -> str:
    """The reason alone, without Python's `[Errno 2]` and repeated file name."""
    return getattr(error, "strerror", None) or str(error) or "no answer"
