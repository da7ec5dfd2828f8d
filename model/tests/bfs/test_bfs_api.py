"""The public API as a user meets it: the manual's example, limits, bad input and damaged disks."""

import errno
import re
import socket
import subprocess
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from durcut.model import bfs

BLOCK = 4096
HERE = Path(__file__).parent


def test_the_manuals_example(tmp_path):
    page = (HERE.parents[2] / "docs/bfs.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    check = "import sys; assert not [m for m in sys.modules if m.endswith(('.broken', '.sim'))]"
    output = subprocess.check_output([sys.executable, "-c", example + check], cwd=tmp_path)
    assert output == b"b'hello'\n"


def test_a_disk_of_version_1_is_still_read():
    disk = bfs.MemoryDevice(0)
    disk.data += zlib.decompress((HERE / "version-1/disk.zlib").read_bytes())
    reader = bfs.Server(disk, HERE / "version-1").mount(2)
    assert reader.read("/d/a") == bytes(5000) + b"tail"
    assert reader.stat("/d/a") == bfs.Stat(False, 5004, 1, 0o600, {2: 4})


def test_the_disk_shows_no_name_data_or_key(disk, trusted):
    with bfs.Server(disk, trusted) as server:
        server.mount(1).create("/secret-name")
        server.mount(1).write("/secret-name", b"secret-data" * 1000)
    assert b"secret" not in disk.data
    assert not any(key in disk.data for key in server._core.volume.keys.values())


def test_damage_to_any_block_gives_the_right_data_or_an_error(trusted, attempt):
    disk, outcomes = bfs.MemoryDevice(16 * BLOCK), set()
    bfs.format(disk, trusted)
    with bfs.Server(disk, trusted) as server:
        server.mount(1).create("/a")
        server.mount(1).write("/a", b"x" * 5000)
    for offset in range(30, disk.size, BLOCK):
        disk.data[offset] ^= 1
        try:
            server = bfs.Server(disk, trusted)
            outcomes.add((attempt(server.mount(1), "read", "/a"), len(server.alarms)))
        except bfs.Tampered as refusal:
            outcomes.add(refusal.place)
        disk.data[offset] ^= 1
    assert outcomes == {"the checkpoint", "the Merkle tree", ("EIO", 1), (b"x" * 5000, 0)}


def test_a_rollback_while_the_server_is_up_is_detected(disk, trusted, attempt):
    server = bfs.Server(disk, trusted)
    alice = server.mount(1)
    alice.create("/a")
    before = bytes(disk.data)
    alice.write("/a", b"new")
    disk.data[:] = before
    assert attempt(alice, "read", "/a") == "EIO"
    assert server.alarms == ["block 1 has been tampered with: it does not match the Merkle tree"]


def test_a_rotation_ends_with_the_old_keys_gone(disk, trusted, attempt):
    server = bfs.Server(disk, trusted)
    admin, old_keys = server.mount(0), set(server._core.volume.keys.values())
    for number in range(7):
        admin.create(f"/{number}")
        admin.rotate_key()
    admin.create("/7")
    assert attempt(admin, "rotate_key") == "EBUSY"
    assert attempt(server.mount(1), "reencrypt") == "EPERM"
    admin.reencrypt()
    again = bfs.Server(disk, trusted)
    (key,) = again._core.volume.keys.values()
    assert key not in old_keys
    assert again.mount(0).read("/0") == b""


def test_what_is_too_big_changes_nothing(disk, trusted, attempt):
    alice = bfs.Server(disk, trusted).mount(1)
    alice.create("/a")
    alice.write("/a", b"kept")
    assert attempt(alice, "write", "/a", b"x" * (1 << 20)) == "ENOSPC"
    assert attempt(alice, "write", "/a", b"x", 2 << 20) == "EFBIG"
    assert attempt(alice, "create", "/" + "é" * 128) == "ENAMETOOLONG"
    assert alice.read("/a") == b"kept"
    alice.write("/a", b"x" * 400_000)  # the refused write has given its blocks back


def test_the_largest_file_and_acl_fit_an_inode(trusted, attempt):
    disk = bfs.MemoryDevice(5 << 20)
    bfs.format(disk, trusted)
    alice = bfs.Server(disk, trusted).mount(2**32 - 1)
    alice.create("/a")
    alice.write("/a", b"x" * (2 << 20))
    results = [attempt(alice, "setfacl", "/a", 2**31 + user, 7) for user in range(65)]
    assert results == [None] * 64 + ["ENOSPC"]
    assert bfs.Server(disk, trusted).mount(2**31).read("/a") == b"x" * (2 << 20)


def test_a_directory_may_outgrow_its_inode(disk, trusted):
    alice, names = bfs.Server(disk, trusted).mount(1), [f"{n:0200}" for n in range(50)]
    for name in names:
        alice.create(name)
    for name in names[3:]:
        assert name in alice.listdir()
        alice.unlink(Path(name))
    assert alice.listdir("/.//") == names[:3]


@pytest.mark.parametrize(
    ("call", "error", "saying"),
    [
        (("read", "/missing"), FileNotFoundError, "'/missing'"),
        (("read", ""), FileNotFoundError, "No such file"),
        (("rename", "/", "/b"), OSError, "busy.*'/' -> '/b'"),
        (("mkdir", "/"), FileExistsError, "'/'"),
        (("stat", "/../a"), OSError, "Invalid argument"),
        (("read", "/a", -1), ValueError, "offset must be from 0"),
        (("write", "/a", b"x", 1 << 64), ValueError, "offset must be from 0"),
        (("write", "/a", "text"), TypeError, "bytes-like"),
        (("chmod", "/a", "644"), TypeError, "mode must be an int"),
        (("chmod", "/a", 644), ValueError, "0o777, not 644, which is 0o1204"),
        (("setfacl", "/a", 2, 8), ValueError, "rights must be from 0 to 7"),
        (("create", b"/a"), TypeError, "must be text"),
        (("create", "/\udc80"), UnicodeError, "surrogate"),
    ],
)
def test_a_bad_call_is_refused_and_the_session_goes_on(disk, trusted, call, error, saying):
    alice = bfs.Server(disk, trusted).mount(1)
    with pytest.raises(error, match=saying):
        getattr(alice, call[0])(*call[1:])
    assert alice.listdir() == []


def test_a_closed_server_serves_nobody(disk, trusted, attempt):
    with bfs.Server(disk, trusted) as server:
        alice = server.mount(1)
    assert attempt(alice, "listdir") == "EIO"
    with pytest.raises(ValueError, match="closed"):
        server.mount(1)


def test_format_spares_data_and_keys(disk, trusted):
    before, keys = bytes(disk.data), [file.read_bytes() for file in sorted(trusted.iterdir())]
    with pytest.raises(bfs.StorageError, match="not blank"):
        bfs.format(disk, trusted)
    assert disk.data == before
    bfs.format(disk, trusted, overwrite=True)
    assert [file.read_bytes() for file in sorted(trusted.iterdir())] == keys
    with pytest.raises(bfs.StorageError, match="at least 65536"):
        bfs.format(bfs.MemoryDevice(BLOCK), trusted)


def test_what_cannot_be_booted(disk, trusted, tmp_path):
    with pytest.raises(bfs.StorageError, match="no BFS file system"):
        bfs.Server(bfs.MemoryDevice(1 << 20), trusted)
    with pytest.raises(bfs.StorageError, match=r"cannot read .*elsewhere"):
        bfs.Server(disk, tmp_path / "elsewhere")
    bfs.format(bfs.MemoryDevice(1 << 20), tmp_path / "other")
    with pytest.raises(bfs.Tampered, match="not sealed with this trusted folder"):
        bfs.Server(disk, tmp_path / "other")
    del disk.data[1 << 19 :]
    with pytest.raises(bfs.Tampered, match="it has 524288 bytes"):
        bfs.Server(disk, trusted)
    disk.data[:13] = b"durcut bfs 2\n"
    with pytest.raises(bfs.StorageError, match="format version 2"):
        bfs.Server(disk, trusted)


@pytest.mark.parametrize("use", [bfs.format, bfs.Server])
def test_what_is_no_device(use, tmp_path, trusted):
    image = tmp_path / "disk.img"
    with pytest.raises(TypeError, match=r"such as FileDevice\(path\), not str"):
        use(str(image), trusted)
    with pytest.raises(TypeError, match="in bytes, not 1000000"):
        bfs.FileDevice(image, 1e6)
    assert not image.exists()
    (closed := bfs.FileDevice(image, 1 << 20)).close()
    with pytest.raises(bfs.StorageError, match="cannot use the device"):
        use(closed, trusted)
    assert not trusted.exists()


class Flaky(bfs.MemoryDevice):
    writes_to_fail = flushes_to_fail = 0

    def write(self, offset, data):
        self.writes_to_fail -= 1
        if self.writes_to_fail >= 0:
            raise OSError(errno.ENOSPC, "")
        super().write(offset, data)

    def flush(self):
        self.flushes_to_fail -= 1
        if self.flushes_to_fail >= 0:
            raise OSError(errno.ENOSPC, "")


def test_a_write_is_tried_again_and_a_flush_is_not(trusted, attempt):
    disk = Flaky(1 << 20)
    bfs.format(disk, trusted)
    server = bfs.Server(disk, trusted)
    alice, disk.writes_to_fail = server.mount(1), 2
    alice.create("/kept")
    alice.fsync()
    alice.create("/lost")
    disk.flushes_to_fail = 1
    assert [attempt(alice, op) for op in ("fsync", "fsync", "listdir")] == ["EIO"] * 3
    with pytest.raises(bfs.StorageError, match="since the last fsync"):
        server.close()
    assert bfs.Server(disk, trusted).mount(1).listdir() == ["kept"]


def test_a_file_is_opened_once_and_never_resized(tmp_path):
    image = tmp_path / "disk.img"
    with pytest.raises(bfs.StorageError, match=r"cannot open .*disk\.img: No such file"):
        bfs.FileDevice(image)
    with bfs.FileDevice(image, 1 << 20), pytest.raises(bfs.StorageError, match="open elsewhere"):
        bfs.FileDevice(image)
    with bfs.FileDevice(image, BLOCK) as again:
        assert again.size == 1 << 20


@contextmanager
def nbdkit(*arguments):
    """On a socket that is bound here, and handed over as systemd does."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec nbdkit -f "$@" 3<&0 </dev/null'
        with subprocess.Popen(["sh", "-c", script, "sh", *arguments], stdin=listener) as process:
            try:
                yield f"nbd://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                process.kill()


def test_over_nbdkit_by_tcp_and_export_name(tmp_path, trusted):
    (exports := tmp_path / "exports").mkdir()
    (exports / "one").write_bytes(bytes(1 << 20))
    with nbdkit("file", f"dir={exports}") as uri:
        with pytest.raises(bfs.StorageError, match="cannot connect"):
            bfs.NbdDevice(f"{uri}/two")
        with bfs.NbdDevice(f"{uri}/one") as disk:
            bfs.format(disk, trusted)
            with bfs.Server(disk, trusted) as server:
                server.mount(1).create("/a")
    with bfs.FileDevice(exports / "one") as disk:
        assert bfs.Server(disk, trusted).mount(1).listdir() == ["a"]


def test_an_interrupted_request_ends_the_connection(monkeypatch):
    """Its reply would pass for the next one, and so a flush would return before it is done."""

    def interrupt():
        raise KeyboardInterrupt

    with nbdkit("memory", "1M") as uri, bfs.NbdDevice(uri) as disk:
        with pytest.raises(OSError, match="Invalid argument"):
            disk.read(1 << 20, BLOCK)
        assert disk.read(0, BLOCK) == bytes(BLOCK)  # an error from the server ends nothing
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(disk._client, "receive", interrupt)
            disk.write(0, bytes(BLOCK))
        with pytest.raises(OSError, match="Bad file descriptor"):
            disk.flush()


def test_exports_that_will_not_do(tmp_path):
    with nbdkit("-r", "memory", "1M") as uri, pytest.raises(bfs.StorageError, match="read-only"):
        bfs.NbdDevice(uri)
    with pytest.raises(bfs.StorageError, match="No such file"):
        bfs.NbdDevice(f"nbd+unix:///?socket={tmp_path}/none")
    with pytest.raises(ValueError, match="it has no scheme"):
        bfs.NbdDevice("disk.img")
