"""URIs, and replies that no server at hand sends."""

import struct

import pytest

from durcut.harness._nbd.errors import ProtocolError, SetupError
from durcut.harness._nbd.replies import Chunk, Reply
from durcut.harness._nbd.uri import parse_uri
from durcut.harness._nbd.wire import STRUCTURED_REPLY_MAGIC, Command, Request


@pytest.mark.parametrize(
    ("text", "address", "export"),
    [
        ("nbd://localhost", ("localhost", 10809), b""),
        ("nbd://[::1]:99/a%20b", ("::1", 99), b"a b"),
        ("NBD://127.0.0.1//disk", ("127.0.0.1", 10809), b"/disk"),
        ("nbd+unix:///?socket=/tmp/a+b%26c", "/tmp/a+b&c", b""),
        ("nbd+unix://?socket=s", "s", b""),
        ("nbd+unix:///disk?x=y&socket=s", "s", b"disk"),
    ],
)
def test_uri(text, address, export):
    uri = parse_uri(text)
    assert (uri.address, uri.export) == (address, export)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/tmp/socket", "no scheme"),
        ("http://localhost", "scheme http"),
        ("nbds://localhost", "TLS"),
        ("nbd+unix:///tmp/socket", "no socket"),
        ("nbd:///?socket=s", "needs the scheme"),
        ("nbd://localhost:99999", "out of range"),
        ("nbd://localhost:0", "port is 0"),
        ("nbd://[::1", "IPv6"),
        ("nbd://a..b", "empty"),
    ],
)
def test_bad_uri(text, cause):
    with pytest.raises(SetupError, match=cause):
        parse_uri(text)


def data(offset, content):
    return 1, struct.pack(">Q", offset) + content


def hole(offset, length):
    return 2, struct.pack(">QI", offset, length)


def read_of_six_bytes_at_ten(*chunks):
    reply = Reply(Request(Command.READ, 10, 6))
    for kind, payload in chunks:
        reply.add(Chunk(STRUCTURED_REPLY_MAGIC, 0, kind, 1, payload))
    reply.add(Chunk(STRUCTURED_REPLY_MAGIC, 1, 0, 1, b""))
    return reply


def test_chunks_may_come_in_any_order():
    assert (
        read_of_six_bytes_at_ten(data(14, b"cd"), data(10, b"ab"), hole(12, 2)).data == b"ab\0\0cd"
    )


def test_an_error_chunk_fails_the_whole_read():
    reply = read_of_six_bytes_at_ten(data(10, b"ab"), (32770, struct.pack(">IHQ", 5, 0, 12)))
    assert (reply.done, reply.error, reply.data) == (True, 5, b"")


@pytest.mark.parametrize(
    "chunks",
    [
        [],
        [data(10, b"abc")],
        [data(10, b"abc"), data(12, b"abc")],
        [data(11, b"abcdef")],
        [hole(10, 1 << 31)],
        [(1, b"short")],
        [(77, b"")],
    ],
)
def test_a_read_that_does_not_add_up_is_never_taken_for_data(chunks):
    with pytest.raises(ProtocolError):
        read_of_six_bytes_at_ten(*chunks)
