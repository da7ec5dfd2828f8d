"""Does the host's bidding, over a serial port. Each message is one line of JSON.

The host sends `{"id", "do", ...}`. Each is answered by `{"id", "result"}` or `{"id", "error"}`.
A script is answered when it ends, and until then each line that it prints comes as
`{"id", "line"}`.
"""

import base64
import contextlib
import fcntl
import glob
import json
import os
import select
import subprocess
import time
from typing import Any

_RNDRESEEDCRNG = 0x5207
_TICK_SECONDS = 0.01
_KEPT_BYTES = 4000


class Script:
    def __init__(self, number: int, text: str, environment: dict[str, str]) -> None:
        self.number = number
        self.unfinished = b""
        # A file, which a daemon that the script leaves behind can go on writing to.
        self.errors = f"/run/errors-{number}"
        with open(self.errors, "wb") as errors:
            self.process = subprocess.Popen(
                ["/bin/sh", "-ec", text],
                cwd="/work",
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
                start_new_session=True,
            )
        assert self.process.stdout
        self.output = self.process.stdout.fileno()
        os.set_blocking(self.output, False)
        self.ended = os.pidfd_open(self.process.pid)
        self.watched = [self.output, self.ended]

    def lines(self) -> list[str]:
        """All the whole lines that it has printed since the last call."""
        with contextlib.suppress(BlockingIOError):
            printed = os.read(self.output, 1 << 20)  # more than a pipe holds
            self.unfinished += printed
            if not printed:
                self.watched = [self.ended]
        *lines, self.unfinished = self.unfinished.split(b"\n")
        return [line.decode(errors="surrogateescape") for line in lines]

    def finish(self) -> dict[str, object]:
        os.close(self.ended)
        with self.process, open(self.errors, "rb") as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _KEPT_BYTES))
            said = errors.read() + self.unfinished
        os.unlink(self.errors)
        return {"status": self.process.returncode, "errors": said.decode(errors="replace")}


class Agent:
    def __init__(self) -> None:
        while not (ports := glob.glob("/dev/vport*")):
            time.sleep(_TICK_SECONDS)
        self.port = os.open(ports[0], os.O_RDWR)
        self.scripts: dict[int, Script] = {}
        self.known_disks = set(os.listdir("/sys/block"))

    def serve(self) -> None:
        received = b""
        self.send({"id": 0, "result": "ready"})
        while True:
            watched = [fd for script in self.scripts.values() for fd in script.watched]
            ready = select.select([self.port, *watched], [], [])[0]
            self.forward()
            if self.port in ready:
                more = os.read(self.port, 1 << 16)
                if not more:  # the host is not connected
                    time.sleep(_TICK_SECONDS)
                *orders, received = (received + more).split(b"\n")
                for order in orders:
                    self.obey(**json.loads(order))

    def send(self, *messages: dict[str, object]) -> None:
        rest = "".join(json.dumps(message) + "\n" for message in messages).encode()
        while rest:
            rest = rest[os.write(self.port, rest) :]

    def forward(self) -> None:
        for number, script in list(self.scripts.items()):
            has_ended = script.process.poll() is not None
            self.send(*({"id": number, "line": line} for line in script.lines()))
            if has_ended:
                self.send({"id": number, "result": self.scripts.pop(number).finish()})

    def obey(self, id: int, do: str, **arguments: Any) -> None:
        try:
            if do == "start":
                self.scripts[id] = Script(id, **arguments)
            else:
                self.send({"id": id, "result": getattr(self, do)(**arguments)})
        except (OSError, ValueError) as error:
            self.send({"id": id, "error": str(error)})

    def wake(self, now: float, entropy: str) -> None:
        """Every guest resumes from one saved state, so each needs a clock and dice of its own."""
        time.clock_settime(time.CLOCK_REALTIME, now)
        with open("/dev/urandom", "wb", buffering=0) as dice:
            dice.write(entropy.encode())
            fcntl.ioctl(dice, _RNDRESEEDCRNG)

    def put(self, path: str, data: str) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "ab") as file:
            file.write(base64.b64decode(data))
        os.chmod(path, 0o755)

    def tell(self, script: int, line: str) -> None:
        if (found := self.scripts.get(script)) and found.process.stdin:
            found.process.stdin.write(line.encode() + b"\n")

    def drain(self) -> None:
        self.forward()

    def new_disk(self) -> str:
        """Waits for the disk that the host has just plugged in."""
        while True:
            for name in set(os.listdir("/sys/block")) - self.known_disks:
                # Linux makes this link last, once the disk can be opened.
                if all(os.path.exists(f"/sys/block/{name}/{link}") for link in ("device", "bdi")):
                    with contextlib.suppress(OSError), open(f"/dev/{name}", "rb") as disk:
                        self.known_disks.add(name)
                        return disk.name
            time.sleep(_TICK_SECONDS)


if __name__ == "__main__":
    Agent().serve()
