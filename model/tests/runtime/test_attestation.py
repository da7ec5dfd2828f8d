"""Who gets a connection, and the key."""

import asyncio
import ssl
from contextlib import asynccontextmanager, suppress

import pytest

from durcut.model._rollbaccine.core.messages import MATCHMAKER
from durcut.model._rollbaccine.runtime import wire
from durcut.model._rollbaccine.runtime.addresses import address_of, listen_tcp, split_address
from durcut.model._rollbaccine.runtime.device import Trusted, new_device
from durcut.model._rollbaccine.runtime.errors import SetupError
from durcut.model._rollbaccine.runtime.host import Tuning, start_host
from durcut.model._rollbaccine.runtime.link import Identity
from durcut.model._rollbaccine.runtime.matchmaking import MatchmakerServer
from durcut.model._rollbaccine.runtime.network import Network
from durcut.model._rollbaccine.runtime.tee import AttestationError, Quote

PATIENCE = 120


@pytest.fixture
def trusted(tmp_path):
    return Trusted.create(tmp_path / "trusted", new_device(1 << 20, 1))


@asynccontextmanager
async def matchmaker_of(trusted):
    listener, stop = listen_tcp("127.0.0.1:0"), asyncio.Event()
    running = asyncio.create_task(MatchmakerServer(trusted, None).run(listener, stop))
    try:
        yield address_of(listener)
    finally:
        stop.set()
        await running


async def get_key(tee, address):
    network = Network(Identity(tee, "asker-1"), address)
    try:
        return (await network.call(MATCHMAKER, wire.GetKey(), wire.DiskKey, PATIENCE)).secret
    finally:
        await network.close()


def ask_matchmaker(trusted, *tees):
    async def ask():
        async with matchmaker_of(trusted) as address:
            return [await get_key(tee, address) for tee in tees]

    return asyncio.run(ask())


def credulous(tee):
    """It accepts any peer, so that only the other side's check can end the connection."""
    tee.verify = lambda quote, report: None
    return tee


def replaying(tee):
    """It gives its first quote every time."""
    quotes, fresh = [], tee.quote

    def quote(report):
        quotes.append(fresh(report))
        return quotes[0]

    tee.quote = quote
    return tee


def test_the_right_code_gets_the_key_each_time(trusted):
    tee = trusted.tee()
    first, second = ask_matchmaker(trusted, tee, tee)
    assert first == second
    assert len(first) == 32


def test_a_wrong_measurement_gets_no_key(trusted):
    with pytest.raises(SetupError, match="matchmaker does not accept asker-1: the measurement is"):
        ask_matchmaker(trusted, credulous(trusted.tee("other code")))


def test_a_measurement_cannot_be_swapped_under_the_signature(trusted):
    tee = credulous(trusted.tee("other code"))
    honest = tee.quote
    tee.quote = lambda report: Quote(trusted.tee().measurement, report, honest(report).signature)
    with pytest.raises(SetupError, match="not signed by this platform"):
        ask_matchmaker(trusted, tee)


def test_a_replayed_quote_gets_no_key_even_with_the_same_tls_key(trusted):
    identity = Identity(replaying(trusted.tee()), "asker-1")

    async def ask_twice():
        async with matchmaker_of(trusted) as address:
            first, second = Network(identity, address), Network(identity, address)
            await first.call(MATCHMAKER, wire.GetKey(), wire.DiskKey, PATIENCE)
            await first.close()
            with pytest.raises(SetupError, match="made for another connection"):
                await second.call(MATCHMAKER, wire.GetKey(), wire.DiskKey, PATIENCE)

    asyncio.run(ask_twice())


def test_the_platform_itself_checks_before_it_releases_the_key(trusted):
    tee = trusted.tee()
    assert tee.release_key(tee.quote(b"report"), b"report")
    for quote in (tee.quote(b"earlier"), trusted.tee("other code").quote(b"report")):
        with pytest.raises(AttestationError):
            tee.release_key(quote, b"report")


def test_the_matchmaker_of_another_device_is_not_believed(trusted, tmp_path):
    other = Trusted.create(tmp_path / "other", new_device(1 << 20, 1))
    with pytest.raises(SetupError, match="belongs to another device"):
        ask_matchmaker(other, trusted.tee())


async def answers(address, context, *values):
    """The kinds of all that a peer says before it hangs up, to one who starts with these."""
    frames, heard = bytearray(), b""
    for number, value in enumerate(values, 1):
        wire.append_frame(frames, value, number)
    with suppress(ssl.SSLError, ConnectionError):
        reader, writer = await asyncio.open_connection(*split_address(address), ssl=context)
        writer.write(frames)
        heard = await asyncio.wait_for(reader.read(), PATIENCE)
        writer.close()
    kinds = []
    while heard:
        length, kind, _ = wire.HEADER.unpack_from(heard)
        kinds.append(type(wire.decode(kind, heard[wire.HEADER.size :][:length])))
        heard = heard[wire.HEADER.size + length :]
    return kinds


def test_neither_a_node_nor_the_matchmaker_hears_a_stranger(trusted, tmp_path):
    certified = Identity(trusted.tee(), "stranger-1").as_client
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    quotes = [trusted.tee().quote(b"earlier"), trusted.tee("other code").quote(b"")]

    async def try_both():
        async with matchmaker_of(trusted) as matchmaker:
            host = await start_host(
                trusted, "a-1", tmp_path / "disk", "127.0.0.1:0", matchmaker, Tuning(), None
            )
            for address, call in ((matchmaker, wire.GetKey()), (host.address, wire.Prepare())):
                assert await answers(address, anonymous, call) == []
                for hello in ([], *([wire.Hello("stranger-1", "", quote)] for quote in quotes)):
                    kinds = await answers(address, certified, *hello, call)
                    assert kinds == [wire.Challenge, wire.Failure]
            host.leave()
            await host.run()

    asyncio.run(try_both())
    assert not (tmp_path / "disk").exists()
