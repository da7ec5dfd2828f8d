"""Makes sure that an export holds nothing before the probe writes on it."""

import time
from collections.abc import AsyncIterator

from .._nbd import wire
from .._nbd.client import Client
from .._nbd.errors import SetupError
from .._nbd.wire import Command, Request
from .workload import Shape, reads_of

_ANYWAY = "pass --destroy-data to have it overwritten"
_READ = 4 << 20
_STATUS = 1 << 30


async def require_empty(client: Client, shape: Shape, seconds: float) -> None:
    """Reads all that the server does not report as zeroes, and writes nothing."""
    deadline = time.monotonic() + seconds
    async for window in _possibly_used(client, shape):
        for read in reads_of(shape, window, _READ):
            reply = await client.ask(read)
            if reply.error:
                raise SetupError(
                    f"cannot tell whether the export holds data: the read at byte {read.offset} "
                    f"failed with error {reply.error}; {_ANYWAY}"
                )
            if reply.data != bytes(read.length):
                first = read.end - len(reply.data.lstrip(b"\0"))
                raise SetupError(f"the export holds data, at byte {first}; {_ANYWAY}")
            if time.monotonic() > deadline:
                raise SetupError(
                    f"cannot tell whether the export holds data: {seconds:g} s reached only byte "
                    f"{read.end} of {shape.size}; raise --timeout, or {_ANYWAY}"
                )


async def _possibly_used(client: Client, shape: Shape) -> AsyncIterator[range]:
    offset, granule = 0, client.export.min_block
    end = shape.size - shape.size % granule
    while client.export.has_extents and offset < end:
        status = Request(Command.BLOCK_STATUS, offset, min(_STATUS, end - offset))
        reply = await client.ask(status)
        lengths = [length for length, _ in reply.extents]
        if reply.error or not lengths or any(not n or n % granule for n in lengths):
            break
        for length, state in reply.extents:
            if not state & wire.STATE_ZERO:
                yield range(offset, min(end, offset + length))
            offset += length
    yield range(offset, end)
