"""`durcut replay` and `durcut cuts`, as their users run them."""

import gzip
import json
import lzma
import os
import subprocess

import pytest

from durcut.harness._cuts.explore import Outcome, Plan, explore
from durcut.harness._cuts.log import Loss, read_log

STEPS = "w 0 aa; flush; mark one; fua 1 b; discard 0 1; w 2 cd; flush"
# Block 0 commits what is in block 1.
COMMITTED = "! head -c 512 {} | grep -q c || grep -q d {}"


@pytest.mark.parametrize(
    ("options", "letters"),
    [
        ("--size 2560", ".bcd."),
        ("", ".bcd"),
        ("--base base", ".bcdx"),
        ("--base base --size 3K --mark one", "aaxxx."),
        ("--base base --entry 0", "xxxxx"),
        ("--entry 4", "ab.."),
        ("--lose 5,6:3-3", "abc."),
    ],
)
def test_replay(options, letters, write_log, blocks, durcut, tmp_path):
    write_log(STEPS)
    (tmp_path / "base").write_bytes(blocks("xxxxx"))
    assert durcut("replay", "log", "-o", "out", *options.split()).returncode == 0
    assert (tmp_path / "out").read_bytes() == blocks(letters)


def test_a_compressed_log_can_be_piped(write_log, blocks, durcut, tmp_path):
    write_log(STEPS, sector=4096)
    with subprocess.Popen(["gzip", "-c", tmp_path / "log"], stdout=subprocess.PIPE) as pipe:
        assert durcut("replay", "-", "-o", "out", stdin=pipe.stdout).returncode == 0
    assert (tmp_path / "out").read_bytes() == blocks(".bcd", 4096)


def test_a_terabyte_costs_only_its_data(write_log, durcut, tmp_path):
    write_log(f"w 5 a; discard 0 {1 << 31}; flush; w {(1 << 31) - 1} b; flush")
    assert durcut("replay", "log", "--size", "1T", "-o", "out").returncode == 0
    assert (tmp_path / "out").stat().st_blocks < 1000
    assert durcut("check", "log", "--image", "out").returncode == 0
    assert "tried 3 crash images, all" in durcut("cuts", "log", "--run", "test -f {}").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o log --force", "names an input"),
        ("-o link --force --base base", "names an input"),
        ("-o base", "--force overwrites"),
        ("-o out --size 1024", "writes up to byte 2,048"),
        ("-o out --mark two", "the log has 'one'"),
        ("-o out --entry 8", "the log has 7"),
        ("-o out --lose 2", "entry 2 is not a write"),
        ("-o out --lose 6:1-2", "not within that entry"),
        ("-o absent/out", "cannot write absent/out"),
    ],
)
def test_a_refused_replay_changes_nothing(options, message, write_log, durcut, tmp_path):
    write_log(STEPS)
    (tmp_path / "base").write_bytes(b"x" * 4096)
    (tmp_path / "link").symlink_to("base")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = durcut("replay", "log", *options.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)])
def test_a_truncated_log_never_passes(pack, write_log, blocks, durcut, tmp_path):
    write_log("w 0 a; flush; w 1 bbb; flush")
    (tmp_path / "log").write_bytes(pack((tmp_path / "log").read_bytes())[:-1000])
    for command in ("replay log -o out", "check log --image out", "cuts log --run true"):
        done = durcut(*command.split())
        assert done.returncode == 3
        assert "truncated at entry 3 of 4" in done.stdout + done.stderr
    assert (tmp_path / "out").read_bytes() == blocks("a")


def test_a_damaged_archive_is_refused(write_log, durcut, tmp_path):
    write_log(STEPS)
    (tmp_path / "log").write_bytes(lzma.compress((tmp_path / "log").read_bytes())[:-4] + b"xxxx")
    done = durcut("replay", "log", "-o", "out")
    assert (done.returncode, "xz data is damaged" in done.stderr) == (2, True)


def test_doubts_about_the_log_are_told(write_log, durcut):
    write_log("fua 0 a; w 0 b; flush; mark m; w 1 c", counted=4)
    warnings = durcut("replay", "log", "-o", "out").stderr
    assert "counts 4 entries, and more seem to follow" in warnings
    assert "entries 1 and 2 overlap" in warnings


def cuts(durcut, command, *options, **how):
    done = durcut("cuts", "log", "--run", command, "--json", *options, **how)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_a_program_that_omits_its_barrier_is_caught(write_log, blocks, durcut, tmp_path):
    write_log("w 2 x; w 1 d; flush; w 0 c; w 3 y; flush")
    status, told = cuts(durcut, COMMITTED)
    assert (status, told["images"], told["exhaustive"]) == (0, 7, True)

    write_log("w 2 x; w 1 d; w 0 c; w 3 y; flush")
    status, told = cuts(durcut, COMMITTED)
    lost = [{"entry": 2, "block": 1, "count": 1}]
    assert (status, told["failure"]["entry"], told["failure"]["lost"]) == (1, 3, lost)
    durcut(*told["failure"]["replay"].split()[1:])
    assert (tmp_path / "crash.img").read_bytes() == blocks("c.x.")
    text = durcut("cuts", "log", "--run", COMMITTED, "--keep-going").stdout
    assert "tried 16 crash images, all that there are; 15 had lost writes; 4 failed" in text
    assert "entry 2  write block 1: lost\n    entry 3  write block 0: kept" in text


def test_a_write_tears_unless_it_is_atomic(write_log, durcut):
    write_log("fua 0 cd")
    done = durcut("cuts", "log", "--run", COMMITTED)
    assert (done.returncode, "lost, only block 1" in done.stdout) == (1, True)
    status, told = cuts(durcut, COMMITTED, "--atomic", "1K")
    assert (status, told["images"]) == (0, 2)


@pytest.mark.parametrize(
    ("lost", "kept"),
    [({17}, set(range(60)) - {17}), (set(range(60)) - {31}, {31}), ({3, 20, 41}, {50})],
    ids=["one lost", "one kept", "three lost"],
)
def test_the_sample_finds_the_extremes_among_2_to_the_60(lost, kept, write_log):
    def judge(image, cut):
        held = {block for block, byte in enumerate(image.read_bytes()[::512]) if byte}
        return Outcome(int(kept <= held and not lost & held))

    with read_log(write_log([["w", block, "a"] for block in range(60)])) as log:
        cut = explore(log, Plan(60 * 512, 512, 0, 60, 200, 0), judge).failure.cut
    assert cut.end == max(kept | lost) + 1
    assert cut.lost == tuple(Loss(n + 1, n * 512, n * 512 + 512) for n in sorted(lost))


def test_the_command_gets_a_copy_and_the_mark_as_text(write_log, blocks, durcut, tmp_path):
    mark = "$(touch oops) '\x1b"
    write_log([["w", 0, "a"], ["flush"], ["mark", mark], ["w", 1, "b"], ["mark", "z"]])
    (tmp_path / "base").write_bytes(blocks("xx"))
    (scratch := tmp_path / "a b'c").mkdir()
    inputs = [(tmp_path / name).read_bytes() for name in ("log", "base")]
    command = 'echo "$(cut -c1,513 {})$DURCUT_MARK" >> seen; echo spoilt > {}; rm {}'
    options = ("--base", "base", "--to", 4)
    assert cuts(durcut, command, *options, env=os.environ | {"TMPDIR": str(scratch)})[0] == 0
    seen = (tmp_path / "seen").read_text().splitlines()
    assert sorted(seen) == sorted(["xx", "ax", f"ax{mark}", f"ab{mark}"])
    assert [(tmp_path / name).read_bytes() for name in ("log", "base")] == inputs
    assert not (tmp_path / "oops").exists()
    assert not any(scratch.iterdir())
    failed = durcut("cuts", "log", "--from", mark, "--run", 'echo "$DURCUT_MARK"; false {}')
    assert (failed.returncode, "\x1b" in failed.stdout) == (1, False)


def test_the_image_can_stand_in_any_quotes(write_log, durcut, tmp_path):
    write_log("w 0 a")
    (scratch := tmp_path / """a b'c"$d""").mkdir()
    command = """cat {} "{}" '{}' $DURCUT_IMAGE && sh -c 'cat {}' && echo {} > name"""
    assert cuts(durcut, command, env=os.environ | {"TMPDIR": str(scratch)})[0] == 0
    assert not os.path.lexists(os.path.dirname((tmp_path / "name").read_text()))
    assert not any(scratch.iterdir())


@pytest.mark.parametrize(("command", "is_suspect"), [("false {}", True), ("grep a {}", False)])
def test_a_command_that_fails_without_a_crash_is_suspected(command, is_suspect, write_log, durcut):
    write_log("w 0 b; flush; w 0 a; flush")
    done = durcut("cuts", "log", "--run", command)
    assert (done.returncode, "passed no image" in done.stdout) == (1, is_suspect)
    assert ("start later with --from" in done.stdout) != is_suspect


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("no-such-program {}", 2, "cannot be run"),
        ("no-such-program {} | cat", 2, "no-such-program"),
        ("! no-such-program {}", 2, "no-such-program"),
        ("bash -c 'no-such-program {}; exit 1'", 2, "no-such-program"),
        ('test -f "{}', 2, "cannot be run"),
        ("echo 'key 5: not found'; false {}", 1, "key 5: not found"),
        ("sleep 100; true {}", 3, "outran --timeout on 2 images"),
        ("test -e ran || { touch ran; false {}; }", 3, "then passed on the same image"),
    ],
)
def test_a_command_that_gives_no_verdict(command, status, message, write_log, durcut):
    write_log("w 0 a")
    done = durcut("cuts", "log", "--run", command, "--timeout", 0.3 if "sleep" in command else 60)
    assert (done.returncode, message in done.stdout + done.stderr) == (status, True)
