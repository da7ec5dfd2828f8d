"""`durcut check LOG --image DISK`."""

import json
import lzma

import pytest

from durcut.harness._cuts.disk import opened
from durcut.harness._cuts.log import read_log
from durcut.harness._cuts.verdict import judge_image

END = "mark dm-log-writes-end"
ROLLED, UNKNOWN, REWRITTEN = "rolled-back", "unknown-content", "perhaps-rewritten"


@pytest.mark.parametrize(
    ("steps", "disk", "verdict", "kinds"),
    [
        ("w 0 a; flush; w 0 b; w 1 c", "ac", "consistent", []),
        ("w 0 a; flush; w 0 b; flush", "a", "violation", [ROLLED]),
        ("fua 0 a", ".", "violation", [ROLLED]),
        ("w 0 a; flush; discard 0 1; flush", "z", "consistent", []),
        ("discard 0 1; flush; w 0 a; flush; mark m", ".", "violation", [ROLLED]),
        ("w 0 a; flush", "z", "undecided", [UNKNOWN]),
        ("w 0 a; flush", "az", "undecided", [UNKNOWN]),
        # Writes that may have been in flight together.
        ("w 0 a; w 0 b; flush; mark m", "a", "undecided", ["overlapping-writes"]),
        ("w 0 a; w 0 b; flush; mark m", ".", "violation", [ROLLED]),
        ("fua 0 a; mark m; fua 0 b", "a", "violation", [ROLLED]),
        ("fua 0 a; mark m; w 0 b; flush", "a", "undecided", ["overlapping-writes"]),
        # QEMU logs a write that ends during a flush before it. Linux does not.
        ("w 0 a; w 1 b; flush", "a.", "undecided", ["racing-flush"]),
        ("w 0 a; w 1 b; flush", ".b", "violation", [ROLLED]),
        ("w 0 a; w 1 b; flush; flush", "a.", "violation", [ROLLED]),
        ("w 0 a; w 1 b; flush; mark m", "a.", "violation", [ROLLED]),
        # The disk is ahead of its log, as block 8 shows.
        ("w 0 a; flush; fua 0 b", "a.......z", "violation", [ROLLED, UNKNOWN]),
        ("w 0 a; flush; fua 0 b", "az", "undecided", [REWRITTEN, UNKNOWN]),
        ("w 1 a; w 0 a; flush; fua 0 b", "aa......z", "undecided", [REWRITTEN, UNKNOWN]),
        ("discard 1 1; flush; fua 0 b", "........z", "undecided", [REWRITTEN, UNKNOWN]),
        ("discard 8 1; flush; fua 0 b", "........z", "undecided", [REWRITTEN]),
        # A discard that was ignored, or rolled back, does not show that.
        ("w 0 ac; flush; discard 0 2; flush; fua 8 b", "a........", "violation", [ROLLED]),
        ("w 0 ac; flush; discard 0 2; flush; fua 8 b", "az.......", "undecided", [REWRITTEN]),
        (f"w 0 a; flush; fua 0 b; {END}", "az", "violation", [ROLLED, UNKNOWN]),
    ],
)
def test_only_what_the_log_proves_is_a_violation(
    steps, disk, verdict, kinds, write_log, blocks, tmp_path
):
    (tmp_path / "disk").write_bytes(blocks(disk))
    with read_log(write_log(steps)) as log, opened(str(tmp_path / "disk")) as image:
        result = judge_image(log, image, "linux", in_order=False)
    assert (result.verdict, [run.kind for run in result.comparison.runs]) == (verdict, kinds)


def test_an_edit_in_place_may_have_been_undone_past_the_logs_end(write_log, blocks, tmp_path):
    path = tmp_path / write_log("w 0 a; flush; fua 0 b")
    path.write_bytes(path.read_bytes().replace(b"b" * 500, b"a" * 500))
    for letters, verdict in {"a........": "violation", "a.......z": "undecided"}.items():
        (tmp_path / "disk").write_bytes(blocks(letters))
        with read_log(str(path)) as log, opened(str(tmp_path / "disk")) as image:
            assert judge_image(log, image, "linux", in_order=False).verdict == verdict


def test_it_says_which_blocks_went_back_and_to_when(write_log, blocks, durcut, tmp_path):
    write_log(f"w 0 aaa; flush; mark one; w 1 bb; flush; mark two; fua 3 c; {END}", sector=4096)
    (tmp_path / "disk.xz").write_bytes(lzma.compress(blocks("aaa.", 4096)))
    done = durcut("check", "log", "--image", "disk.xz", "--json")
    told = json.loads(done.stdout)
    assert (done.returncode, told["violating_blocks"]) == (1, 3)
    assert told["rolled_back_to"] == {"entry": 3, "mark": "one"}
    assert [(v["kind"], v["block"], v["count"], v["lines"]) for v in told["violations"]] == [
        ("lost-flushed-write", 1, 2, [1, 4]),
        ("lost-fua-write", 3, 1, [7]),
    ]
    text = durcut("check", "log", "--image", "disk.xz").stdout
    assert 'blocks 1 to 2: as at entry 3 (last mark "one"), with the data of entry 1' in text


def test_the_base_and_the_order_decide_what_the_log_cannot(write_log, blocks, durcut, tmp_path):
    write_log("w 0 a; w 0 b; flush; mark m")
    for name, letters in {"base": "xy", "new": "by", "old": "xy", "earlier": "ay"}.items():
        (tmp_path / name).write_bytes(blocks(letters))
    done = durcut("check", "log", "--image", "new")
    assert (done.returncode, "pass --base" in done.stdout) == (3, True)
    cases = {"new": 0, "old": 1, "earlier": 3, "earlier --in-order": 1}
    for case, status in cases.items():
        assert (
            durcut("check", "log", "--base", "base", "--image", *case.split()).returncode == status
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("log --image short", "short: the log writes up to byte 1,024"),
        ("log --image absent", "absent: No such file"),
        ("log --image qcow", "qemu-img convert"),
        ("log --image log", "this is a log, not a disk image"),
        ("short --image log", "not a dm-log-writes or blklogwrites log"),
        ("log --image short --certify", "--certify does not go with --image"),
        ("log --base short", "need --image"),
    ],
)
def test_bad_input_is_named(arguments, message, write_log, durcut, tmp_path):
    write_log("w 1 a; flush")
    (tmp_path / "short").write_bytes(b"x" * 512)
    (tmp_path / "qcow").write_bytes(b"QFI\xfb".ljust(4096, b"\0"))
    done = durcut("check", *arguments.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
