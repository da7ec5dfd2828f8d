"""`durcut record`: an NBD proxy that writes down the history that passes through it."""

from .recorder import Summary, record

__all__ = ["Summary", "record"]
