"""What NBD clients see of one served device."""

import errno
import random
import socket
import subprocess

import pytest

from durcut.model import _nbd as nbd
from durcut.model._nbd import Command

SIZE = 40 << 20
BLOCK = 4096
URI = "nbd+unix:///?socket=nbd.sock"


@pytest.fixture(scope="module")
def rig(shared_rig):
    server = shared_rig.serve(size="40M")
    yield shared_rig
    assert not server.stop().events("failed")


@pytest.fixture
def client(rig):
    with rig.client() as client:
        client.ask(Command.TRIM, 0, 1 << 20)
        yield client


def run(rig, *command):
    done = subprocess.run(command, cwd=rig.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_any_mix_of_requests_acts_as_on_a_byte_array(client):
    rng, expected = random.Random(1), bytearray(16 * BLOCK)
    for _ in range(600):
        unit = rng.choice([1, 512, BLOCK])
        start = rng.randrange(0, len(expected), unit)
        length = min(
            rng.choice([0, 1, 1, 2, 7]) * unit + rng.choice([0, BLOCK]), 16 * BLOCK - start
        )
        span, fua = slice(start, start + length), rng.choice([0, nbd.CMD_FLAG_FUA])
        match rng.choice(["write", "write", "trim", "zeroes", "read"]):
            case "write":
                expected[span] = rng.randbytes(length)
                client.write(start, bytes(expected[span]), fua)
            case "trim":
                expected[span] = bytes(length)
                client.ask(Command.TRIM, start, length, fua)
            case "zeroes":
                expected[span] = bytes(length)
                no_hole = rng.choice([0, nbd.CMD_FLAG_NO_HOLE])
                client.ask(Command.WRITE_ZEROES, start, length, fua | no_hole)
            case "read":
                assert client.read(start, length) == expected[span]
    assert client.read(0, len(expected)) == expected


def test_writes_in_flight_to_parts_of_one_block_all_land(rig, client):
    with rig.client() as other:
        clients = [client, other] * 32
        for number, each in enumerate(clients):
            each.send(Command.WRITE, number * 64, 64, data=bytes([number + 1]) * 64)
        for each in clients:
            each.receive()
    assert client.read(0, BLOCK) == b"".join(bytes([n + 1]) * 64 for n in range(64))


def test_the_largest_request_is_served(client):
    data = random.Random(2).randbytes(32 << 20)
    client.write(SIZE - len(data) - 1, data)
    assert client.read(SIZE - len(data) - 1, len(data)) == data


@pytest.mark.parametrize(
    ("request_", "error"),
    [
        ((Command.READ, SIZE, 1), errno.EINVAL),
        ((Command.READ, 2**64 - 1, 2), errno.EINVAL),
        ((Command.READ, 0, (32 << 20) + 1), errno.EINVAL),
        ((Command.WRITE, SIZE - 1, 2, 0, b"xx"), errno.ENOSPC),
        ((Command.WRITE, 0, 2, 1 << 9, b"xx"), errno.EINVAL),
        ((Command.WRITE_ZEROES, SIZE, BLOCK), errno.ENOSPC),
        ((Command.TRIM, SIZE, BLOCK), errno.EINVAL),
        ((Command.BLOCK_STATUS, 0, BLOCK), errno.EINVAL),
        ((99, 0, BLOCK), errno.EINVAL),
    ],
)
def test_a_bad_request_fails_alone(client, request_, error):
    client.write(0, b"kept")
    with pytest.raises(OSError) as failure:
        client.ask(*request_)
    assert failure.value.errno == error
    assert client.read(0, 4) == b"kept"


def test_a_client_that_breaks_the_protocol_is_dropped_alone(rig, client):
    with rig.client() as rude, pytest.raises(ConnectionError):
        rude.socket.sendall(b"?" * nbd.REQUEST.size)
        rude.receive()
    with rig.client() as hasty:
        hasty.send(Command.WRITE, 0, BLOCK, data=b"half a write")
    assert client.read(0, BLOCK) == bytes(BLOCK)


def test_requests_before_a_disconnect_are_answered(rig, client):
    with rig.client() as leaving:
        cookie = leaving.send(Command.WRITE, 0, 3, nbd.CMD_FLAG_FUA, b"bye")
        leaving.send(Command.DISC)
        leaving.socket.shutdown(socket.SHUT_WR)
        assert leaving.receive()[0] == cookie


@pytest.mark.parametrize(
    "held",
    [
        (Command.FLUSH,),
        (Command.WRITE, 0, BLOCK, nbd.CMD_FLAG_FUA, b"x" * BLOCK),
        (Command.WRITE_ZEROES, 0, BLOCK, nbd.CMD_FLAG_FUA),
        (Command.TRIM, 0, BLOCK, nbd.CMD_FLAG_FUA),
        (Command.READ, 0, BLOCK),
    ],
    ids=["flush", "fua", "fua-zeroes", "fua-trim", "fenced-read"],
)
def test_what_must_wait_for_the_backup_is_overtaken_by_plain_writes(rig, client, held):
    rig.ctl("pause", "backup")
    try:
        cookie = client.send(*held)
        for _ in range(5):
            plain = client.send(Command.WRITE, BLOCK, BLOCK, data=b"y" * BLOCK)
            assert client.receive()[0] == plain
    finally:
        rig.ctl("resume")
    assert client.receive()[0] == cookie


def test_nbdinfo_lists_the_export_and_what_it_can_do(rig):
    listing = run(rig, "nbdinfo", "--list", URI)
    assert f"export-size: {SIZE}" in listing
    for ability in ("flush", "fua", "trim", "zero", "multi_conn"):
        assert f"can_{ability}: true" in listing


def test_qemu_io_reads_what_it_wrote(rig, client):
    steps = ["write -P 7 100 70000", "write -f -P 8 513 5", "write -z 8192 5000", "discard 32k 8k"]
    run(rig, "qemu-io", "-f", "raw", "-d", "unmap", *(f"-c{step}" for step in steps), URI)
    expected = bytearray(bytes(100) + b"\7" * 70000)
    expected[513:518], expected[8192:13192] = b"\10" * 5, bytes(5000)
    expected[32768:40960] = bytes(8192)
    assert client.read(0, len(expected)) == expected


def test_an_image_goes_in_by_qemu_img_and_out_by_nbdcopy(rig):
    image = random.Random(3).randbytes(3 << 20).ljust(SIZE - 512, b"\0") + b"z" * 512
    (rig.folder / "in.img").write_bytes(image)
    run(rig, "qemu-img", "convert", "-n", "-f", "raw", "-O", "raw", "in.img", URI)
    run(rig, "nbdcopy", URI, "out.img")
    assert (rig.folder / "out.img").read_bytes() == image


def test_fio_verifies_its_random_writes(rig):
    job = "--rw=randwrite --bsrange=512-64k --iodepth=32 --fsync=16 --size=8M --verify=crc32c"
    report = run(rig, "fio", "--name=job", "--ioengine=nbd", f"--uri={URI}", *job.split())
    assert "READ:" in report
