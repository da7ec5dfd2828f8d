"""Each attack on a variant of proofs/tamarin/replicator.spthy, played against the real code."""

import asyncio
import tomllib
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from durcut.model._rollbaccine.core import messages as m
from durcut.model._rollbaccine.core.settings import Settings
from durcut.model._rollbaccine.runtime import link, wire
from durcut.model._rollbaccine.runtime.addresses import address_of, listen_tcp, split_address
from durcut.model._rollbaccine.runtime.device import Trusted, new_device
from durcut.model._rollbaccine.runtime.errors import SetupError, Unreachable
from durcut.model._rollbaccine.runtime.link import Identity
from durcut.model._rollbaccine.runtime.matchmaking import MatchmakerServer
from durcut.model._rollbaccine.runtime.network import Network
from durcut.model._rollbaccine.sim import Run
from durcut.model._rollbaccine.sim import choices as c
from durcut.model._rollbaccine.sim.parameters import BLOCK_SIZE, Setup

PATIENCE = 120
HERE = Path(__file__)

# The test that plays each variant's attack.
RESISTED_IN = {
    "NO_NONCE": "test_a_replayed_quote_gets_no_key_even_with_the_same_tls_key",
    "NO_CERTIFICATES_IN_QUOTE": "test_a_relayed_quote_gets_no_key",
    "NO_MEASUREMENT": "test_a_wrong_measurement_gets_no_key",
    "NO_VENDOR_CHECK": "test_a_node_takes_no_key_from_an_emulated_platform",
    "NAME_OF_DISK": "test_a_restarted_node_has_a_new_name",
    "NO_PEER_CHECK": "test_nothing_is_sent_to_another_node_at_the_addressees_address",
    "NO_BALLOT_CHECK": "test_a_backup_takes_writes_of_its_own_ballot_only",
    "NONCE_FROM_ADDRESS": "test_no_nonce_repeats_across_writes_nodes_or_ballots",
    "NONCE_FROM_INDEX": "test_no_nonce_repeats_across_writes_nodes_or_ballots",
}


def test_every_attack_has_a_test():
    claims = tomllib.loads((HERE.parents[3] / "proofs/tamarin/claims.toml").read_text())["claim"]
    ours = [claim for claim in claims if claim["theory"] == "replicator.spthy"]
    flags = {flag for claim in ours for flag in claim.get("define", [])}
    assert flags - {"SHORT_RUNS"} == set(RESISTED_IN)
    tests = "".join(file.read_text() for file in HERE.parent.glob("test_*.py"))
    assert [name for name in RESISTED_IN.values() if f"def {name}(" not in tests] == []


@pytest.fixture
def trusted(tmp_path):
    return Trusted.create(tmp_path / "trusted", new_device(1 << 20, 1))


@asynccontextmanager
async def listening(tee, name, handle=lambda link, value: None):
    network, listener = Network(Identity(tee, name), handle=handle), listen_tcp("127.0.0.1:0")
    await network.listen(listener)
    try:
        yield address_of(listener)
    finally:
        await network.close()


async def call(tee, matchmaker, name, request, answer_type):
    network = Network(Identity(tee, "caller-1"), matchmaker)
    try:
        return await network.call(name, request, answer_type, PATIENCE)
    finally:
        await network.close()


class Wire:
    """A TLS connection that leaves attestation to the test."""

    async def open(self, address, identity):
        streams = await asyncio.open_connection(*split_address(address), ssl=identity.as_client)
        self._reader, self._writer = streams
        return closing(self._writer)

    def say(self, value, call=0):
        wire.append_frame(frames := bytearray(), value, call)
        self._writer.write(frames)

    async def hear(self):
        async with asyncio.timeout(PATIENCE):
            length, kind, _ = wire.HEADER.unpack(await self._reader.readexactly(wire.HEADER.size))
            return wire.decode(kind, await self._reader.readexactly(length))


async def relay_a_quote(trusted):
    """Has an honest node answer the matchmaker's challenge, and asks for the key with that."""
    relay = Identity(trusted.tee("other code"), "relay-1")
    listener, stop = listen_tcp("127.0.0.1:0"), asyncio.Event()
    running = asyncio.create_task(MatchmakerServer(trusted, None).run(listener, stop))
    matchmaker, node = Wire(), Wire()
    try:
        async with listening(trusted.tee(), "a-1") as address:
            with (
                await matchmaker.open(address_of(listener), relay),
                await node.open(address, relay),
            ):
                await node.hear()  # its own challenge
                node.say(await matchmaker.hear())
                matchmaker.say(await node.hear())
                matchmaker.say(wire.GetKey(), 1)
                return await matchmaker.hear()
    finally:
        stop.set()
        await running


def test_a_relayed_quote_gets_no_key(trusted, monkeypatch):
    assert "made for another connection" in asyncio.run(relay_a_quote(trusted)).reason
    monkeypatch.setattr(link, "_report", lambda nonce, sender, receiver, name, address: nonce)
    assert isinstance(asyncio.run(relay_a_quote(trusted)), wire.DiskKey)


def test_a_node_takes_no_key_from_an_emulated_platform(trusted, tmp_path):
    async def get_key(tee):
        async with listening(tee, m.MATCHMAKER, lambda *_: wire.DiskKey(b"chosen")) as address:
            return await call(trusted.tee(), address, m.MATCHMAKER, wire.GetKey(), wire.DiskKey)

    assert asyncio.run(get_key(trusted.tee())).secret == b"chosen"
    emulated = trusted.tee()  # its certificate is good, so that TLS alone stops nothing
    emulated.quote = Trusted.create(tmp_path / "other", new_device(1 << 20, 1)).tee().quote
    with pytest.raises(SetupError, match="not signed by this platform"):
        asyncio.run(get_key(emulated))


def test_a_restarted_node_has_a_new_name(rig):
    names = []
    for _ in range(2):
        server = rig.serve()
        names.append(rig.status("a")["node"])
        server.stop()
    assert len(set(names)) == 2


def test_nothing_is_sent_to_another_node_at_the_addressees_address(trusted):
    tee, heard = trusted.tee(), []

    async def dial_both():
        async with listening(tee, "b-2", lambda link, value: heard.append(value)) as address:
            roster = wire.Roster({"b-1": address, "b-2": address})
            async with listening(tee, m.MATCHMAKER, lambda *_: roster) as matchmaker:
                with pytest.raises(Unreachable, match="b-1 is not at"):
                    await call(tee, matchmaker, "b-1", m.Ack(1, 1), wire.Done)
                await call(tee, matchmaker, "b-2", m.Ack(1, 2), wire.Done)

    asyncio.run(dial_both())
    assert heard == [m.Ack(1, 2)]


@pytest.mark.parametrize(("ballot", "taken"), [(1, 0), (2, 1), (3, 0)])
def test_a_backup_takes_writes_of_its_own_ballot_only(ballot, taken):
    run = Run(Setup(Settings(4, BLOCK_SIZE), 2, 0))
    for _ in range(2):
        run.apply(c.Recover("ab", "a", "a"))
        run.cluster.run()
    primary, backup = (run.cluster.machines[machine].node for machine in "ab")
    assert (backup.ballot, backup.write_index) == (2, 0)
    entry = primary.cipher.seal(0, ballot, 1, bytes(BLOCK_SIZE))
    backup.receive(primary.name, m.Writes(ballot, 1, (entry,)))
    assert backup.write_index == taken
