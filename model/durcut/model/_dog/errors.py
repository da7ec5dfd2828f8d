"""How the observer and the audit fail."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._cause import cause


class ObserverError(Exception):
    """A trace or a store cannot be used. The message is for the user, and names cause and place."""


@contextmanager
def failing_to(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ObserverError(f"cannot {action}: {cause(error)}") from None
