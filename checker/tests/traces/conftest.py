import lzma
import struct
from pathlib import Path

import pytest

from durcut.checker._snapshot import Snapshot

SAMPLES = Path(__file__).with_name("samples")


class Traces:
    """The recorded samples, and small traces made to order."""

    samples = SAMPLES

    @staticmethod
    def plain(name):
        return lzma.decompress((SAMPLES / f"{name}.xz").read_bytes())

    @staticmethod
    def of(data):
        return Snapshot("trace", data.encode() if isinstance(data, str) else data)

    @classmethod
    def blkparse(cls, *events, device="8,0"):
        """Each event is what follows the process id, and they are a millisecond apart."""
        lines = [f"{device} 0 {n} {n / 1000:.9f} 7 {text}\n" for n, text in enumerate(events, 1)]
        return cls.of("".join(lines))

    @classmethod
    def nbdkit(cls, *lines):
        stamped = [f"2024-02-29 23:59:59.{n:06} {text}\n" for n, text in enumerate(lines)]
        return cls.of("".join(stamped))

    @staticmethod
    def records(data):
        """Of a little-endian blktrace of version 7: the fields and the payload of each."""
        at = 0
        while at < len(data):
            fields = struct.unpack_from("<IIQQIIIIIHH", data, at)
            yield fields, data[at + 48 : at + 48 + fields[-1]]
            at += 48 + fields[-1]

    @staticmethod
    def packed(records):
        return b"".join(struct.pack("<IIQQIIIIIHH", *head) + rest for head, rest in records)


@pytest.fixture
def traces():
    return Traces
