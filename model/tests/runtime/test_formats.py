"""Stored formats: old ones stay readable, and damaged or newer ones are named and left alone.

`version-1` is a stopped device of two blocks with f = 0. Its keys guard nothing else.
"""

import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from durcut.model._rollbaccine.runtime.device import Trusted, new_device
from durcut.model._rollbaccine.runtime.disk import Disk
from durcut.model._rollbaccine.runtime.errors import SetupError

TRUSTED_FILES = ["device.json", "matchmaker.json", "platform-key.json", "disk-key.json"]


@pytest.fixture
def device(rig):
    return shutil.copytree(Path(__file__).with_name("version-1"), rig.device)


def read_all_trusted(folder):
    trusted = Trusted(folder)
    tee = trusted.tee()
    return trusted.device, trusted.store().load(), tee.release_key(tee.quote(b""), b"")


def replace(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def change_a_value(path):
    envelope = json.loads(path.read_text())
    content = envelope["content"]
    if "secret" in content:
        content["secret"] = content["secret"].swapcase()
    elif "state" in content:
        content["state"]["issued"] -= 1
    else:
        content["f"] += 1
    path.write_text(json.dumps(envelope))


DAMAGE = {
    "missing": (Path.unlink, "missing|No such file"),
    "empty": (lambda path: path.write_bytes(b""), "is damaged"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:-9]), "is damaged"),
    "binary": (lambda path: path.write_bytes(bytes(range(255, 0, -1))), "is damaged"),
    "changed": (change_a_value, "does not match its checksum"),
    "other": (lambda path: replace(path, b'"durcut ', b'"other '), "holds a 'other"),
    "newer": (lambda path: replace(path, b'"version":1', b'"version":2'), "format version 2"),
}


def test_a_device_of_version_1_is_served(rig, device):
    rig.serve(size="8K")
    assert rig.read(0, 8192) == b"written by version 1".ljust(8192, b"\0")


@pytest.mark.parametrize("name", TRUSTED_FILES)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_trusted_file_is_named(device, name, damage):
    spoil, cause = DAMAGE[damage]
    spoil(path := device / "trusted" / name)
    with pytest.raises(SetupError, match=cause) as error:
        read_all_trusted(device / "trusted")
    assert str(path) in str(error.value)


def test_trusted_files_may_be_saved_again_by_an_editor(device):
    before = read_all_trusted(device / "trusted")
    for path in (device / "trusted").iterdir():
        text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_all_trusted(device / "trusted") == before


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("trusted/matchmaker.json", b'"issued":1', b'"issued":0', "matchmaker.json is damaged"),
        ("trusted/disk-key.json", b'"secret":"', b'"secret":"AAAA', "disk-key.json is damaged"),
        ("disks/a/pages", b"durcut pages 1", b"durcut pages 2", "pages has format version 2"),
    ],
)
def test_serve_names_the_file_and_changes_nothing(rig, device, file, old, new, cause):
    replace(device / file, old, new)
    before = rig.fingerprint()
    rig.launch(size="8K").ends(2).expect("error", cause)
    assert rig.fingerprint() == before
    assert rig.processes() == []


def test_disks_without_their_trusted_folder_are_not_overwritten(rig, device):
    shutil.rmtree(device / "trusted")
    before = rig.fingerprint()
    rig.launch().ends(2).expect("error", "trusted is missing")
    assert rig.fingerprint() == before


def test_the_disk_of_another_device_is_left_alone(device):
    with pytest.raises(SetupError, match="pages belongs to another device"):
        Disk(device / "disks/a", new_device(8192, 0), layers=0)


def test_a_damaged_header_costs_no_data(rig, device):
    replace(device / "disks/a/pages", b"durcut pages 1", b"\xff" * 14)
    rig.serve(size="8K")
    assert rig.read(0, 7) == b"written"


def test_a_first_start_that_fails_removes_only_its_own_files(rig):
    (rig.device / "disks").mkdir(parents=True)
    (rig.device / "disks/b").write_text("not a folder")
    rig.launch().ends(2).expect("error", "disks/b")
    assert list(rig.fingerprint()) == [rig.device / "disks/b"]


def test_a_disk_without_room_gives_back_the_files_that_it_made(device, monkeypatch):
    def allocate(descriptor, offset, length):
        if next(calls):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "posix_fallocate", allocate)
    (device / "disks/a/hashes").unlink()
    for label, left in (("a", ["pages"]), ("b", [])):
        calls = itertools.count()
        disk = Disk(device / "disks" / label, Trusted(device / "trusted").device, layers=0)
        with pytest.raises(SetupError, match="No space left"):
            disk.prepare()
        assert os.listdir(disk.folder) == left
