"""The client's side of the handshake."""

import asyncio
from dataclasses import dataclass

from . import wire
from .errors import ProtocolError
from .wire import Option


@dataclass(frozen=True)
class Export:
    """What a server says of its disk."""

    size: int
    flags: int
    min_block: int = 1
    max_payload: int = 32 << 20
    has_extents: bool = False


async def negotiate(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, name: bytes
) -> Export:
    async def ask(code: Option, data: bytes = b"") -> list[tuple[int, bytes]]:
        writer.write(wire.option(code, data))
        replies = [await wire.receive_option_reply(reader, code)]
        while not wire.is_final(replies[-1][0]):
            replies.append(await wire.receive_option_reply(reader, code))
        return replies

    flags = await wire.receive_greeting(reader)
    writer.write(wire.U32.pack(flags))
    if flags & wire.FIXED_NEWSTYLE:
        has_extents = False
        if (await ask(Option.STRUCTURED_REPLY))[-1][0] == wire.REP_ACK:
            query = wire.string(name) + wire.U32.pack(1) + wire.string(wire.BASE_ALLOCATION)
            kinds = [kind for kind, _ in await ask(Option.SET_META_CONTEXT, query)]
            has_extents = kinds == [wire.REP_META_CONTEXT, wire.REP_ACK]
        wanted = wire.U16.pack(1) + wire.U16.pack(wire.INFO_BLOCK_SIZE)
        *infos, (kind, message) = await ask(Option.GO, wire.string(name) + wanted)
        if kind == wire.REP_ACK:
            return _described([data for _, data in infos], has_extents)
        if kind != wire.REP_ERR_UNSUP:
            raise ProtocolError(_refusal(name, kind, message))
    writer.write(wire.option(Option.EXPORT_NAME, name))
    export = Export(*await wire.receive(reader, wire.EXPORT))
    if not flags & wire.NO_ZEROES:
        await reader.readexactly(wire.EXPORT_PADDING)
    return export


def _described(infos: list[bytes], has_extents: bool) -> Export:
    by_type = {wire.unpack(wire.U16, data)[0]: data[2:] for data in infos}
    size, flags = wire.unpack(wire.EXPORT, by_type.get(wire.INFO_EXPORT, b""))
    if wire.INFO_BLOCK_SIZE not in by_type:
        return Export(size, flags, has_extents=has_extents)
    minimum, _, maximum = wire.unpack(wire.BLOCK_SIZES, by_type[wire.INFO_BLOCK_SIZE])
    if minimum.bit_count() != 1 or minimum > 65536 or maximum < max(minimum, 512):
        raise ProtocolError(f"the server asks for requests of {minimum} to {maximum} bytes")
    return Export(size, flags, minimum, maximum, has_extents)


def _refusal(name: bytes, kind: int, message: bytes) -> str:
    if kind == wire.REP_ERR_TLS_REQD:
        return "the server requires TLS, which is not supported"
    reason = message.decode(errors="replace") or f"error {kind - wire.REP_ERROR}"
    return f"the server refused the export {name.decode(errors='replace')!r}: {reason}"
