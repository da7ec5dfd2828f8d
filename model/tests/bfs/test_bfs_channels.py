"""What the simulator leaves out: the handshake, and the host between server and storage node."""

import errno
from dataclasses import replace

import pytest

from durcut.model import bfs
from durcut.model._bfs import broken
from durcut.model._bfs.channel import Channel
from durcut.model._bfs.sim import SYSTEM
from durcut.model._bfs.sim.platform import fixed_enclave
from durcut.model._bfs.storage import RemoteDisk, StorageNode
from durcut.model._rollbaccine.runtime.tee import AttestationError
from durcut.model._sim.hypothesis import explore


def test_the_host_cannot_change_who_mounts():
    enclave = fixed_enclave()
    with pytest.raises(AttestationError):
        Channel.dial(enclave, 1, lambda hello: Channel.accept(enclave, replace(hello, user=0))[1])


def test_the_host_cannot_replay_the_servers_greeting():
    enclave, answers = fixed_enclave(), []

    def greet(hello):
        answers.append(Channel.accept(enclave, hello)[1])
        return answers[0]

    Channel.dial(enclave, 1, greet)
    with pytest.raises(AttestationError):
        Channel.dial(enclave, 1, greet)


def test_the_storage_node_cannot_pass_for_the_server():
    """A client would read the raw disk as its file, and write its plaintext there."""
    enclave = fixed_enclave()
    with pytest.raises(AttestationError):
        Channel.dial(enclave, 1, StorageNode(bfs.MemoryDevice(4096), enclave).greet)


class MisroutingHost:
    """Takes calls that are meant for the storage node to a server, which refuses each."""

    def __init__(self, enclave):
        self.enclave = enclave

    def greet(self, hello):
        self.session, answer = Channel.accept(self.enclave, hello)
        return answer

    def exchange(self, frame):
        return 0, self.session.send(self.session.receive(frame).reply(status=errno.ENOENT))


def test_a_server_cannot_pass_for_the_storage_node():
    """Its refusal would pass for the acknowledgement of a write, even over the replicator."""
    enclave = fixed_enclave()
    with pytest.raises(OSError, match="Input/output"):
        RemoteDisk(MisroutingHost(enclave), enclave).write(0, bytes(4096))


def test_other_code_gets_another_sealing_key():
    ours, theirs = fixed_enclave(), fixed_enclave()
    assert ours.sealing_key() == theirs.sealing_key()
    theirs.tee.measurement = b"other code"
    assert ours.sealing_key() != theirs.sealing_key()


class ReplayingHost:
    def __init__(self, node):
        self.greet, self.node, self.replies, self.replays = node.greet, node, [], False

    def exchange(self, frame):
        self.replies.append(self.node.exchange(frame))
        return self.replies[0 if self.replays else -1]


@pytest.mark.parametrize(("channel", "outcome"), [(broken.PreShared, b"old"), (Channel, errno.EIO)])
def test_a_trusted_node_is_rolled_back_only_under_a_preshared_key(channel, outcome):
    """The counterexample of bfs-b1-link-preshared-key."""
    enclave, device = fixed_enclave(), bfs.MemoryDevice(4096)
    device.write(0, b"old")
    host = ReplayingHost(StorageNode(device, enclave, channel))
    first_boot = RemoteDisk(host, enclave, channel)
    assert first_boot.read(0, 3) == b"old"
    first_boot.write(0, b"new")
    host.replays = True
    try:
        seen = RemoteDisk(host, enclave, channel).read(0, 3)
    except OSError as error:
        seen = error.errno
    assert seen == outcome


def test_hypothesis_drives_the_simulator():
    assert explore(SYSTEM, examples=15)
    with pytest.raises(AssertionError, match="NoFalseAlarm breaks"):
        explore(SYSTEM, "in-place", only="NoFalseAlarm", examples=200)
