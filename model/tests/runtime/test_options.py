"""Each configuration does what it is for."""

import os

import pytest

from durcut.model._nbd import Command

BLOCK = 4096


@pytest.mark.parametrize(("f", "nodes", "layers"), [(1, 3, 1), (2, 3, 2), (2, 5, 0)])
def test_f_nodes_may_be_crashed_and_rolled_back(rig, f, nodes, layers):
    server = rig.serve("-f", f, "--nodes", nodes, "--layers", layers)
    assert len({line["pid"] for line in rig.ctl("status")}) == nodes + 1
    victims, data = "ab"[:f], os.urandom(200 * BLOCK)
    for disk in victims:
        rig.attacker.snapshot(disk, "old")
    rig.write(BLOCK, data)
    rig.ctl("crash", *victims)
    for disk in victims:
        rig.attacker.roll_back(disk, "old")
    repaired = rig.ctl("recover")[-1]["repaired"]
    assert {repaired[rig.status(disk)["node"]] for disk in victims} == {200}
    assert rig.read(BLOCK, len(data)) == data
    server.stop()


def test_nodes_and_layers_may_change_at_a_restart(rig):
    data = os.urandom(1 << 20)
    server = rig.serve("--layers", 2)
    rig.write(0, data)
    server.stop()
    server = rig.serve("--nodes", 3)
    assert sorted(server.serving["repaired"].values()) == [0, 0, 256]
    assert rig.read(0, len(data)) == data


def test_with_a_spare_backup_a_flush_does_not_wait_for_the_slowest(rig):
    rig.serve("--nodes", 3)
    rig.ctl("pause", "b")
    rig.write(0, b"on a and c")
    rig.ctl("crash", "a")
    rig.ctl("resume")
    rig.ctl("recover")
    assert rig.read(0, 10) == b"on a and c"


def test_a_synchronous_write_waits_for_the_backup_and_a_local_read_does_not(rig):
    rig.serve("--synchronous", "--reads", "local")
    rig.ctl("pause", "backup")
    with rig.client() as client:
        write = client.send(Command.WRITE, 0, BLOCK, data=b"x" * BLOCK)
        for _ in range(5):
            read = client.send(Command.READ, BLOCK, 1)
            assert client.receive() == (read, b"\0")
        rig.ctl("resume")
        assert client.receive()[0] == write


@pytest.mark.parametrize("layers", [1, 2])
def test_a_page_rolled_back_with_its_merkle_tree_is_noticed(rig, layers):
    server = rig.serve("-f", 0, "--layers", layers)
    rig.write(0, b"old")
    rig.attacker.snapshot("a", "old")
    rig.write(0, b"new")
    assert rig.read(0, 3) == b"new"
    rig.attacker.roll_back("a", "old")
    with pytest.raises(ConnectionError):
        rig.read(0, 3)
    server.expect("failed", "of the Merkle tree fails its integrity check")
    server.ends(1)
