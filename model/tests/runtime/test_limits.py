"""A full disk, a slow backup and a slow client hold requests back, and take no more memory."""

import os
import select

from durcut.model._nbd import Command

BLOCK = 4096
MIB = 1 << 20
FLOOD = 400  # MiB: far more than any buffer may hold
ALLOWANCE = 150 * MIB


def flood(client):
    """Sends writes of 1 MiB until the server takes no more. Returns how many, or FLOOD."""
    client.socket.settimeout(1)
    for sent in range(FLOOD):
        try:
            client.send(Command.WRITE, 0, MIB, data=b"x" * MIB)
        except TimeoutError:
            return sent
        while select.select([client.socket], [], [], 0)[0]:
            client.receive()
    return FLOOD


def test_a_paused_backup_holds_the_client_back(rig):
    server = rig.serve()
    primary = rig.node_process("a")
    before = primary.memory_info().rss
    rig.ctl("pause", "backup")
    with rig.client() as client:
        assert flood(client) < 40
    assert primary.memory_info().rss - before < ALLOWANCE
    rig.ctl("resume")
    rig.write(MIB - 4, b"data")
    assert not server.stop().events("failed")


def test_a_spare_backup_that_falls_far_behind_is_dropped_and_brought_back(rig):
    server = rig.serve("--nodes", 3)
    primary = rig.node_process("a")
    before = primary.memory_info().rss
    rig.ctl("pause", "c")
    with rig.client() as client:
        for _ in range(200):
            client.write(0, data := os.urandom(MIB))
        client.flush()
    assert primary.memory_info().rss - before < ALLOWANCE
    rig.ctl("resume")
    assert server.expect("serving")["ballot"] > 1
    rig.ctl("crash", "a")
    rig.ctl("recover")
    assert rig.read(0, MIB) == data


def test_a_client_that_reads_no_replies_is_not_served_further(rig):
    rig.serve("-f", 0, size="8M")
    primary = rig.node_process("a")
    before = primary.memory_info().rss
    with rig.client() as deaf, rig.client() as other:
        for _ in range(FLOOD // 8):
            deaf.send(Command.READ, 0, 8 * MIB)
        for _ in range(FLOOD // 8):  # each of these queues behind all that the server has taken
            other.read(0, BLOCK)
        assert primary.memory_info().rss - before < ALLOWANCE
        assert all(deaf.receive()[1] == bytes(8 * MIB) for _ in range(4))


def test_a_full_primary_says_so_and_answers_when_there_is_room(rig):
    server = rig.serve()
    with rig.client() as client, rig.client() as flooder:
        with rig.disk_full(rig.node_process("a")):
            cookie = client.send(Command.WRITE, 0, BLOCK, data=b"y" * BLOCK)
            server.expect("trouble", f"cannot write to {rig.device}/disks/a")
            assert flood(flooder) < 40
            assert not select.select([client.socket], [], [], 0)[0]
        assert client.receive()[0] == cookie
    server.expect("clear")
    server.stop()


def test_a_backup_acknowledges_without_its_disk_until_its_queue_is_full(rig):
    server = rig.serve()
    with rig.disk_full(rig.node_process("b")):
        rig.write(0, b"flushed")
        assert not any((rig.device / "disks/b/pages").read_bytes()[BLOCK:])
        rig.ctl("crash", "primary")
        rig.attacker.corrupt("a", range(1))
        rig.ctl("recover")
        assert rig.read(0, 7) == b"flushed"
        with rig.client() as client:
            assert flood(client) < 50
        assert "cannot write" in rig.status("b")["trouble"]
    rig.write(0, b"room")
    server.stop()


def test_a_stop_waits_until_the_hashes_can_be_saved(rig):
    server = rig.serve("-f", 0)
    rig.write(0, b"data")
    with rig.disk_full(rig.node_process("a")):
        server.process.terminate()
        server.expect("progress", "cannot save the hashes")
    server.ends()
    rig.serve("-f", 0)
    assert rig.read(0, 4) == b"data"


def test_a_device_too_big_for_its_file_system_is_not_created(rig):
    rig.launch(size="900T").ends(2).expect("error", "bytes, and")
    assert not (rig.device / "trusted").exists()
