"""NBD URIs, with the harness's own error."""

from durcut.model import _nbd_uri
from durcut.model._nbd_uri import Uri

from .errors import SetupError

__all__ = ["Uri", "parse_uri"]


def parse_uri(text: str) -> Uri:
    try:
        return _nbd_uri.parse_uri(text)
    except ValueError as error:
        raise SetupError(str(error)) from None
