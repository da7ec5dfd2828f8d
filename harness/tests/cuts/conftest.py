import struct
import subprocess
import sys
from pathlib import Path

import pytest

from durcut.checker import check
from durcut.harness._cuts.log import DISCARD, FLUSH, FUA, MARK


@pytest.fixture
def write_log(tmp_path):
    """Makes a log from steps: `w 3 ab` fills block 3 with a and block 4 with b.

    Also `fua 3 a`, `preflush 3 a`, `discard 3 COUNT`, `flush` and `mark NAME`. A dot is zeros.
    """

    def write(steps, name="log", sector=512, counted=None):
        steps = [step.split() for step in steps.split(";")] if isinstance(steps, str) else steps
        head = struct.pack("<QQQI", 0x6A736677736872, 1, counted or len(steps), sector)
        parts = [head.ljust(sector, b"\0")]
        for verb, *words in steps:
            first, count, flags, text, data = 0, 0, FLUSH, b"", b""
            if verb == "mark":
                flags, text = MARK, words[0].encode()
            elif verb == "discard":
                first, count, flags = int(words[0]), int(words[1]), DISCARD
            elif verb != "flush":
                first, count = int(words[0]), len(words[1])
                flags = {"w": 0, "fua": FUA, "preflush": FLUSH}[verb]
                data = _blocks(words[1], sector)
            entry = struct.pack("<QQQQ", first, count, flags, len(text)) + text
            parts += [entry.ljust(sector, b"\0"), data]
        (tmp_path / name).write_bytes(b"".join(parts))
        return str(tmp_path / name)

    return write


def _blocks(letters, sector=512):
    return b"".join(letter.replace(".", "\0").encode() * sector for letter in letters)


@pytest.fixture
def blocks():
    return _blocks


@pytest.fixture
def durcut(tmp_path):
    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("durcut"), *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def is_legal():
    """Asks the checker whether a crash after `end` entries can leave an image."""

    def values(data, size):
        return [str(hash(data[at : at + size])) for at in range(0, len(data), size)]

    def ask(log, end, image, model="linux", last_may_be_unanswered=True, discards_zero=True):
        size = log.sector
        events = [{"durcut": 1, "initial": str(hash(bytes(size)))}]

        def request(op, answer, **fields):
            events.append({"type": "invoke", "id": 1, "op": op, **fields})
            events.extend([] if answer is None else [{"type": "ok", "id": 1, **answer}])

        if log.base:
            base = values(log.base.read(0, log.base.size), size)
            request("write", {}, block=0, values=base, flags=["fua"])
        for entry in log.entries[:end]:
            flags = ["fua"] * bool(entry.flags & FUA) + ["preflush"] * bool(entry.flags & FLUSH)
            place = {"block": entry.start // size, "flags": flags}
            if entry.flags & DISCARD and not discards_zero:
                request("discard", {}, count=(entry.end - entry.start) // size, **place)
            elif entry.writes:
                in_flight = last_may_be_unanswered and entry.number == end and entry.flags & FUA
                data = values(log.data(entry, entry.start, entry.end), size)
                request("write", None if in_flight else {}, values=data, **place)
            elif entry.flags & FLUSH:
                request("flush", {})
        events.append({"type": "crash"})
        request("read", {"values": values(image, size)}, block=0, count=len(image) // size)
        verdict = check(events, model).verdict
        assert verdict != "undecided"
        return verdict == "consistent"

    return ask
