"""The HTTP side of the observer's benchmark: a small server, a load, and a proxy without a log.

web.py server PORT          serves 100 bytes, at /slow after a wait
web.py unobserved ARGS...   `durcut ARGS...`, with no line written, hashed or committed
"""

import asyncio
import ssl
import sys
import time
from contextlib import suppress
from unittest import mock

from measure import BenchError

SLOW_SECONDS = 0.05
_RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 100\r\n\r\n" + bytes(
    100
)


async def _serve(port: int) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                if request.startswith(b"GET /slow"):
                    await asyncio.sleep(SLOW_SECONDS)
                writer.write(_RESPONSE)
        writer.close()

    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


async def requests_per_second(
    port: int, tls: ssl.SSLContext | None, target: str, clients: int, seconds: float
) -> float:
    """Each client keeps one connection, and asks again as soon as it has its answer."""
    request = f"GET {target} HTTP/1.1\r\nHost: bench\r\n\r\n".encode()

    async def ask(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, end: float) -> float:
        count, start = 0, time.monotonic()
        while not count or time.monotonic() < end:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200"):
                raise BenchError(f"port {port} answered {head!r}")
            await reader.readexactly(100)
            count += 1
        return count / (time.monotonic() - start)

    links = [await asyncio.open_connection("127.0.0.1", port, ssl=tls) for _ in range(clients)]
    try:
        await asyncio.gather(*(ask(*link, 0) for link in links))  # the proxy connects upstream
        end = time.monotonic() + seconds
        return sum(await asyncio.gather(*(ask(*link, end) for link in links)))
    finally:
        for _, writer in links:
            writer.transport.abort()


if __name__ == "__main__":
    if sys.argv[1] == "server":
        asyncio.run(_serve(int(sys.argv[2])))
    else:
        from durcut._cli import main
        from durcut.model._dog.gate import Gate

        with mock.patch.object(Gate, "append", lambda *_: None):
            main(sys.argv[2:])
