"""Real clients, and the corners of the handshake."""

import json
import os
import struct

import pytest

import durcut

ERR_UNSUP, ERR_INVALID, ERR_UNKNOWN = 2**31 + 1, 2**31 + 3, 2**31 + 6


def fio(lab, options):
    return f"fio --name=job --ioengine=nbd --uri='{lab.front_uri}' --size=2M {options}"


@pytest.mark.parametrize(
    ("cache", "verdict"), [("writeback", "consistent"), ("unsafe", "violation")]
)
def test_fio_then_a_kill_then_nbdcopy(lab, cache, verdict):
    os.truncate(lab.image, 2 << 20)
    lab.serve(lab.nbdkit(cache))
    lab.record()
    lab.run(fio(lab, "--rw=randrw --bsrange=512-16k --iodepth=16 --fsync=8 --refill_buffers"))
    lab.kill_server()
    lab.serve(lab.nbdkit(cache))
    # nbdcopy would skip the holes that the lost writes leave, if it were told of them.
    lab.run(f"nbdcopy '{lab.front_uri}' copy.img")
    assert (lab.folder / "copy.img").read_bytes() == lab.image.read_bytes()
    result = durcut.check(lab.history)
    assert (result.verdict, result.tested.crashes) == (verdict, 1)
    assert result.tested.durable_writes_read_back or verdict == "violation"


def test_fio_verifies_its_data_over_two_connections(lab):
    lab.serve(lab.nbdkit())
    lab.record()
    jobs = "--numjobs=2 --offset_increment=2M"
    lab.run(fio(lab, f"--rw=randwrite --iodepth=32 --verify=crc32c {jobs}"))
    assert len({line["conn"] for line in lab.lines(op="write")}) == 2
    assert durcut.check(lab.history).tested.reads >= 1024
    assert durcut.check(lab.history)


def test_qemu_over_tcp_with_named_exports_and_holes_in_replies(lab):
    back = lab.free_port()
    lab.run("qemu-img create -f qcow2 disk.qcow2 8M")
    serve = f"qemu-nbd -t -b 127.0.0.1 -p {back} -x real --discard=unmap disk.qcow2"
    lab.serve(serve, back)
    front = f"nbd://127.0.0.1:{lab.free_port()}/shown"
    lab.record(listen=front, upstream=f"nbd://127.0.0.1:{back}/real")
    commands = [
        "write -P 1 64k 128k",
        "write -f -P 2 1000 77",
        "write -z 128k 4k",
        "discard 1M 64k",
        "flush",
        "read 0 512k",
        "read -P 2 1000 77",
    ]
    output = lab.run(f"qemu-io -f raw {front} " + " ".join(f"-c '{c}'" for c in commands))
    assert "failed" not in output
    lab.kill_server()
    lab.serve(serve, back)
    lab.run(f"qemu-img convert -f raw {front} copy.img")
    assert (lab.folder / "copy.img").read_bytes()[64 << 10 : 128 << 10] == b"\1" * (64 << 10)
    result = durcut.check(lab.history)
    assert result
    assert result.tested.durable_writes_read_back >= 248


def test_qemu_img_and_nbdcopy_write_a_sparse_image(lab):
    source = lab.folder / "source.img"
    source.write_bytes(os.urandom(100_000) + bytes(3 << 20) + os.urandom(4096))
    os.truncate(source, lab.image.stat().st_size)
    lab.serve(lab.nbdkit())
    lab.record()
    lab.run(f"qemu-img convert -n -f raw -O raw {source} '{lab.front_uri}'")
    lab.run(f"nbdcopy --flush {source} '{lab.front_uri}'")
    lab.run(f"qemu-img compare -f raw -F raw {source} '{lab.front_uri}'")
    assert not lab.lines(type="fail")
    assert durcut.check(lab.history)


def test_nbdinfo_sees_the_server_less_fast_zeroes(lab):
    lab.serve(f"nbdkit -f -U {lab.socket} memory 1M")
    direct = json.loads(lab.run(f"nbdinfo --json '{lab.uri}'"))["exports"][0]
    lab.record()
    assert direct["can_fast_zero"]
    for listing in ("", "--list"):
        (seen,) = json.loads(lab.run(f"nbdinfo --json {listing} '{lab.front_uri}'"))["exports"]
        differs = {key for key in seen if seen[key] != direct[key]}
        assert differs - {"uri"} == {"can_fast_zero"}
    assert lab.run(f"nbdinfo --map '{lab.front_uri}'").split() == ["0", "1048576", "0", "data"]


def test_options_that_the_recorder_answers_itself(lab):
    lab.serve(lab.nbdkit())
    lab.record()
    client = lab.client(export=None)
    starttls, extended_headers, go = 5, 11, 7
    for option in (starttls, extended_headers, 9999):
        assert client.option(option)[0] == ERR_UNSUP
    assert client.option(go, b"\xff")[0] == ERR_INVALID
    kind, message = client.option(go, struct.pack(">I5sH", 5, b"other", 0))
    assert kind == ERR_UNKNOWN
    assert b"--upstream" in message
    client.open(b"")
    assert client.size == lab.image.stat().st_size
    assert client.ask("flush") == 0
