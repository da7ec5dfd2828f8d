"""`durcut import`, `stats` and `compare`, and `check` on a trace, as a shell uses them."""

import gzip
import json
import lzma
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "checker/tests/traces/samples"
NVME = SAMPLES / "nvme/nvme0n1.blktrace.1.xz"
BOTH = SAMPLES / "xfs/blkparse.txt.xz"


def durcut(*arguments, **options):
    program = Path(sys.executable).with_name("durcut")
    done = subprocess.run([program, *arguments], capture_output=True, **options)
    assert b"Traceback" not in done.stderr and b"internal error" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_trace_and_its_import_are_undecided_and_say_what_would_decide(tmp_path):
    log, history = SAMPLES / "xfs/dm-log-writes.img.xz", tmp_path / "out.jsonl.gz"
    status, _, said = durcut("import", log, "-o", history)
    assert status == 0 and "dm-log-writes, 56 requests imported" in said
    assert b'"marks":["files-written"]' in gzip.decompress(history.read_bytes())
    status, out, _ = durcut("check", log, history, "-", input=log.read_bytes())
    assert status == 3 and out.count("undecided") == out.count("--image DISK") == 3
    assert "--timeout" not in out


def test_fios_own_totals(tmp_path):
    job = "--name=a --size=1m --rw=randrw --bssplit=1k/50:8k/50 --fsync=4 --write_iolog=log"
    done = subprocess.run(
        ["fio", *job.split(), "--output-format=json"], cwd=tmp_path, capture_output=True, check=True
    )
    [totals] = json.loads(done.stdout)["jobs"]
    report = json.loads(durcut("stats", tmp_path / "log", "--json")[1])
    assert [report[key] for key in ("reads", "writes", "bytes_written", "flushes")] == [
        totals["read"]["total_ios"],
        totals["write"]["total_ios"],
        totals["write"]["io_bytes"],
        totals["sync"]["lat_ns"]["N"],
    ]


def test_stats_tells_each_device_apart():
    status, out, _ = durcut("stats", BOTH)
    assert status == 0 and "device 253,0" in out and "device 254,32" in out
    assert "  writes   40  3.3 MiB, 15 with FUA\n" in out and out.count("at risk:") == 2


@pytest.mark.parametrize("command", ["stats", "check"])
def test_the_page_of_a_trace_has_its_exposure(tmp_path, command):
    status, _, _ = durcut(command, NVME, "--html", tmp_path / "page.html")
    assert status == (0 if command == "stats" else 3)
    assert '"at risk"' in (tmp_path / "page.html").read_text()


def test_a_failed_import_destroys_nothing(tmp_path):
    for file in NVME.parent.glob("nvme0n1*"):
        shutil.copy(file, tmp_path)
    (tmp_path / "old").write_text("precious")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for arguments, error in [
        ((NVME.name, "-o", NVME.name), "would be overwritten"),
        ((NVME.name, "-o", "nvme0n1.blktrace.0.xz"), "would be overwritten"),
        (("nvme0n1", "-o", "nvme0n1.blktrace.0.xz"), "would be overwritten"),
        ((BOTH, "-o", "old"), "choose one with --device"),
        (("old", "-o", "new"), "none of the formats"),
        ((NVME, "-o", "no/folder"), "cannot write no/folder"),
    ]:
        status, _, said = durcut("import", *arguments, cwd=tmp_path)
        assert status == 2 and error in said
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_name_in_a_trace_stays_text():
    log = b"fio version 2 iolog\n\x1b[2Jdisk write 0 512\n"
    status, out, _ = durcut("stats", "-", input=log)
    assert status == 0 and "\\x1b[2Jdisk" in out and "\x1b" not in out


def test_compare_lists_what_was_not_covered_and_says_what_it_cannot_judge():
    below = lzma.decompress((SAMPLES / "nvme/nbdkit.log.xz").read_bytes())
    status, out, _ = durcut("compare", NVME, "-", input=below)
    assert status == 1 and "FUA write of 4 KiB at byte 65,536, acknowledged at 3.10" in out
    assert "replicates instead of flushing, as Rollbaccine does" in out


def test_a_pass_without_times_says_what_it_could_have_missed():
    sides = [SAMPLES / "virtio-blk" / name for name in ("blkparse.txt.xz", "blklogwrites.img.xz")]
    status, out, _ = durcut("compare", *sides)
    blind_spot = json.loads(durcut("compare", *sides, "--json")[1])["blind_spot"]
    assert status == 0 and f"warning: with this method, {blind_spot}" in out
    assert "acknowledges first and flushes afterwards" in blind_spot


def test_compare_takes_both_sides_from_one_file_but_no_device_twice():
    status, out, _ = durcut("compare", BOTH, "--above-device", "253:0", "--below-device", "254,32")
    assert status == 0 and "31 covered, 0 not covered" in out and "Rollbaccine" in out
    twice = ("--above-device", "253:0", "--below-device", "253,0")
    assert durcut("compare", BOTH, *twice)[0] == durcut("compare", NVME, NVME)[0] == 2


@pytest.mark.parametrize(("cache", "status"), [("writeback", 0), ("unsafe", 1)])
def test_a_cache_that_holds_writes_back_is_judged_on_one_machines_clock(tmp_path, cache, status):
    load = 'fio --name=a --ioengine=nbd --uri="$uri" --size=256k --rw=randwrite --fsync=8'
    cached = f"--filter=log --filter=cache nbd socket=$unixsocket logfile=above cache={cache}"
    server = f"nbdkit -U - {cached} --run {shlex.quote(load)}"
    storage = ["nbdkit", "-U", "-", "--filter=log", "memory", "1M", "logfile=below", "--run"]
    subprocess.run([*storage, server], cwd=tmp_path, capture_output=True, check=True)
    found, out, _ = durcut("compare", "above", "below", "--same-machine", "--json", cwd=tmp_path)
    result = json.loads(out)
    assert (found, result["method"], result["flushes"]) == (status, "time", 7)
    assert len(result["uncovered"]) == 7 * status
    assert durcut("compare", "above", "below", cwd=tmp_path)[0] == 3
