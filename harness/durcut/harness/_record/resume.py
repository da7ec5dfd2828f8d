"""Continuing a history across a time in which nobody watched the server.

It may have crashed in that time, or not. A flush and then a `crash` are true to both: what the
reads then find is durable, and the history has promised only what was flushed before the gap.
"""

import asyncio
import json
import time
from contextlib import closing, suppress

from durcut.model.dog import Trace

from .._nbd import sockets, wire
from .._nbd.client import Client
from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError, cause
from .._nbd.uri import Uri
from .._nbd.wire import Command, Request
from .upstream import TICK_SECONDS

WHY = "the recorder was restarted"
_FLUSH_SECONDS = 60


def time_so_far(trace: Trace, block_size: int) -> int | None:
    """The time on the last line of the history that is continued, if one is."""
    if not trace.ends:
        return None
    with suppress(ValueError, TypeError, KeyError):
        header, last = map(json.loads, trace.ends)
        if header["durcut"] == 1 and header["block_size"] != block_size:
            raise SetupError(f"{trace.path} needs --block-size {header['block_size']}")
        return int(last.get("time", 0))
    raise SetupError(f"{trace.path} was not written by durcut record")


async def flush(server: Uri, wait: float) -> None:
    deadline = time.monotonic() + wait
    while True:
        try:
            sock = await sockets.connect(server)
            break
        except OSError:
            if time.monotonic() >= deadline:
                raise
        await asyncio.sleep(TICK_SECONDS)
    try:
        async with asyncio.timeout(_FLUSH_SECONDS):
            with closing(await Client.open(sock, server)) as client:
                if client.export.flags & wire.SEND_FLUSH:
                    reply = await client.ask(Request(Command.FLUSH, 0, 0))
                    if reply.error:
                        raise ProtocolError(f"error {reply.error}")
                client.send(Request(Command.DISC, 0, 0))
    except (*CONNECTION_LOST, ProtocolError) as error:
        raise SetupError(f"cannot flush {server} before appending: {cause(error)}") from None
