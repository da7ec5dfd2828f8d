"""Two traces of a layer: recorded ones, and simulated ones whose truth is known."""

import collections
import itertools
import json
import random
import re

import pytest

from durcut.checker._traces import Layer, as_history, compare

FIRST = "blktrace.0.xz"


def recorded(traces, run, above, below, **layer):
    return compare(traces.samples / run / above, traces.samples / run / below, Layer(**layer))


@pytest.mark.parametrize("above", [f"nvme0n1.{FIRST}", "blkparse.txt.xz"])
def test_qemus_nvme_drops_fua(traces, above):
    result = recorded(traces, "nvme", above, "nbdkit.log.xz")
    assert result["verdict"] == "violation"
    assert {finding["kind"] for finding in result["uncovered"]} == {"fua"}
    assert len(result["uncovered"]) > 0.9 * result["fua_writes"] > 30


@pytest.mark.parametrize("run", ["virtio-blk", "virtio-scsi"])
@pytest.mark.parametrize(
    ("below", "method"),
    [("nbdkit.log.xz", "address-and-aligned-time"), ("blklogwrites.img.xz", "address-and-order")],
)
def test_qemus_virtio_disks_are_cleared(traces, run, below, method):
    result = recorded(traces, run, "blkparse.txt.xz", below)
    assert (result["verdict"], result["method"]) == ("consistent", method)
    assert result["covered"] == result["flushes"] > 50


@pytest.mark.parametrize(
    ("run", "verdict", "method", "shift"),
    [
        ("xfs", "consistent", "address-and-time", 0),
        ("dm-crypt", "consistent", "address-and-time", 1 << 20),
        ("dm-crypt-no-flush", "violation", "address-and-time", 1 << 20),
        ("dm-shuffled", "consistent", "time", None),
        ("dm-shuffled-no-flush", "violation", "time", None),
    ],
)
def test_device_mapper_targets(traces, run, verdict, method, shift):
    result = recorded(traces, run, f"dm-0.{FIRST}", f"vdc.{FIRST}")
    assert (result["verdict"], result["method"], result["shift"]) == (verdict, method, shift)
    assert (result["covered"] == 0) == (verdict == "violation")


def test_imported_histories_compare_as_their_traces_do(traces):
    files = [str(traces.samples / "nvme" / name) for name in ("blkparse.txt.xz", "nbdkit.log.xz")]
    direct, imported = compare(*files, Layer()), compare(*map(as_history, files), Layer())
    assert [f["seconds"] for f in imported["uncovered"]] == [
        f["seconds"] for f in direct["uncovered"]
    ]


@pytest.mark.parametrize(
    ("run", "verdict"), [("dm-shuffled", "consistent"), ("dm-shuffled-no-flush", "violation")]
)
def test_imported_blktraces_keep_their_common_clock(traces, run, verdict):
    sides = [as_history(str(traces.samples / run / f"{name}.{FIRST}")) for name in ("dm-0", "vdc")]
    assert compare(*sides, Layer())["verdict"] == verdict


@pytest.mark.parametrize(
    ("run", "verdict"),
    [
        ("dm-crypt", "consistent"),
        ("dm-shuffled", "undecided"),
        ("dm-shuffled-no-flush", "violation"),
    ],
)
def test_a_time_of_day_that_is_a_little_off_convicts_nobody(traces, run, verdict):
    """The trace above is made to look like nbdkit's, on a clock that is 10 ms behind."""
    sides = [as_history(str(traces.samples / run / f"{name}.{FIRST}")) for name in ("dm-0", "vdc")]
    header, *events = map(json.loads, sides[0].data.splitlines())
    header["imported"]["format"] = "nbdkit-log"
    header["imported"]["to_wall_clock"] -= 10_000_000
    assert compare([header, *events], sides[1], Layer(same_machine=True))["verdict"] == verdict


def test_one_flush_that_goes_missing_is_noticed(traces):
    """Turns the flushes between two writes into requests that do nothing."""
    above = traces.of(traces.plain("virtio-blk/blkparse.txt"))
    log = traces.plain("virtio-blk/nbdkit.log").decode()
    runs = re.finditer(r"\.\.\.Write .*\n((?:.*Flush .*\n)+)(?=.* Write )", log)
    # These are the journal's commits. Later, fio's flushes overlap, and one may cover for another.
    runs = [run for run in runs if run[1].count(" Flush") == run[1].count(".Flush")][5:20]
    assert len(runs) == 15
    for run in runs:
        below = log[: run.start(1)] + run[1].replace("Flush", "Cache") + log[run.end(1) :]
        assert compare(above, traces.of(below), Layer())["verdict"] == "violation", run[1]


@pytest.mark.parametrize(
    ("above", "below", "reason"),
    [
        ("xfs/dm-log-writes.img.xz", f"xfs/vdc.{FIRST}", "does not say when"),
        (f"xfs/dm-0.{FIRST}", "xfs/dm-log-writes.img.xz", "puts FUA writes ahead"),
        (f"xfs/vdc.{FIRST}", f"xfs/dm-0.{FIRST}", "swapped"),
        (f"dm-crypt/vdc.{FIRST}", f"dm-crypt/dm-0.{FIRST}", "swapped"),
        ("nvme/nbdkit.log.xz", "nvme/blkparse.txt.xz", "not found below"),
        ("virtio-blk/blkparse.txt.xz", f"xfs/vdc.{FIRST}", "not found below"),
        (f"dm-crypt-no-flush/vdc.{FIRST}", "nvme/nbdkit.log.xz", "no FUA write, and no flush"),
    ],
)
def test_what_cannot_be_judged_is_undecided(traces, above, below, reason):
    result = recorded(traces, "", above, below)
    assert result["verdict"] == "undecided" and reason in result["reason"]


def test_a_trace_below_that_is_cut_or_has_holes_never_convicts(traces):
    above = traces.of(traces.plain("virtio-blk/blkparse.txt"))
    lines = traces.plain("virtio-blk/nbdkit.log").splitlines(keepends=True)
    ends = [*range(10, len(lines), 17), *range(len(lines) - 12, len(lines))]
    cuts = [lines[:end] for end in ends] + [lines[start:] for start in ends[:-12]]
    cuts += [lines[:at] + lines[at + 2 :] for at, line in enumerate(lines) if b" Flush " in line]
    verdicts = {compare(above, traces.of(b"".join(cut)), Layer())["verdict"] for cut in cuts}
    assert verdicts == {"consistent", "undecided"}


@pytest.mark.parametrize("copy", [f"nvme0n1.{FIRST}", "nvme0n1.blktrace.1.xz", "blkparse.txt.xz"])
@pytest.mark.parametrize("read", [str, as_history])
def test_a_recording_does_not_clear_itself(traces, copy, read):
    folder = traces.samples / "nvme"
    result = compare(folder / f"nvme0n1.{FIRST}", read(str(folder / copy)), Layer())
    assert result["verdict"] == "undecided" and "same recording" in result["reason"]


@pytest.mark.parametrize(("closed", "verdict"), [(True, "violation"), (False, "undecided")])
def test_a_dropped_last_flush_convicts_once_the_client_has_left(traces, closed, verdict):
    above = traces.blkparse("D W 8 + 8 [a]", "C W 8 + 8 [0]", "D FN [a]", "C FN 0 [0]")
    lines = [
        'Connect export="" tls=0',
        "Write id=1 offset=0x1000 count=0x1000 fua=0 ...",
        "...Write id=1 return=0",
        *["Disconnect transactions=1"] * closed,
    ]
    below = traces.nbdkit(*(f"connection=1 {line}" for line in lines))
    assert compare(above, below, Layer())["verdict"] == verdict
    assert compare(as_history(above), as_history(below), Layer())["verdict"] == verdict


@pytest.mark.parametrize(
    ("written_at", "verdict"), [(31, "consistent"), (36, "undecided"), (None, "undecided")]
)
def test_a_flush_without_the_data_clears_no_cache(written_at, verdict):
    """The layer passes the flush on, and writes back before it, after it or never."""

    def requests(*rows):
        each = [Request(start, end, op, block, 1, False) for start, end, op, block in rows]
        return history(each, lambda time: time * 1000)

    above = requests((10, 20, "write", 8), (30, 40, "flush", 0))
    written = [(written_at, written_at + 1, "write", 99)] if written_at else []
    below = requests((1, 2, "flush", 0), *written, (33, 35, "flush", 0), (50, 51, "flush", 0))
    result = compare(above, below, Layer(same_file=True))
    assert (result["verdict"], result["method"]) == (verdict, "time")


# ---- Simulated layers ----------------------------------------------------------------------------

Request = collections.namedtuple("Request", "start end op block count fua")
FAULTS = ["drops-fua", "drops-flush", "flushes-late", "flushes-before-the-write"]


def simulate(rng, fault):
    """Clients write to a few blocks, at once. The layer splits requests, and may emulate FUA."""
    above, below = [], []
    blocks, emulates, shift = rng.choice([4, 30, 2000]), rng.random() < 0.5, rng.choice([0, 2048])

    def down(now, *what):
        start = now + rng.randint(5_000, 30_000)
        below.append(Request(start, start + rng.randint(5_000, 200_000), *what))
        return below[-1].end

    flush = ("flush", 0, 0, False)
    for _client in range(rng.choice([1, 1, 4])):
        now = 10**9
        for _ in range(30):
            now = start = now + rng.randint(5_000, 600_000)
            if rng.random() < 0.25:
                what = flush
                if fault == "flushes-late":
                    down(now + 400_000, *flush)
                elif fault != "drops-flush":
                    now = down(now, *flush)
            else:
                block, count, fua = rng.randrange(blocks), rng.randint(1, 4), rng.random() < 0.3
                what = "write", block, count, fua
                if fua and fault == "flushes-before-the-write":
                    now = down(now, *flush)
                keeps = fua and fault not in ("drops-fua", "flushes-before-the-write")
                cuts = sorted({0, rng.randint(0, count), count})
                parts = [(block + shift + a, b - a) for a, b in itertools.pairwise(cuts)]
                now = max([down(now, "write", *part, keeps and not emulates) for part in parts])
                now = down(now, *flush) if keeps and emulates else now
            now += rng.randint(5_000, 30_000)
            above.append(Request(start, now, *what))
    # Before and after, the disk below has other work.
    for now in [*range(10**7, 10**8, 10**7), 2 * 10**9][rng.choice([0, 9]) :]:
        down(down(now, "write", shift + rng.randrange(blocks), 2, False), *flush)
    return above, below, shift * 512


def broken(above, below, shift):
    """The ends of the promises above for which nothing below made a write durable in time."""
    flushes = [each for each in below if each.op == "flush"]

    def durable(write):
        ends = (flush.end for flush in flushes if flush.start > write.end)
        return write.end if write.fua else min(ends, default=float("inf"))

    lower = [(each, durable(each)) for each in below if each.op == "write"]

    def safe(write):
        first = write.block + shift // 512
        return max(
            min(t for w, t in lower if w.start > write.start and 0 <= block - w.block < w.count)
            for block in range(first, first + write.count)
        )

    upper = {each: safe(each) for each in above if each.op == "write"}
    return {
        promise.end
        for promise in above
        if (promise.fua and upper[promise] > promise.end)
        or (
            promise.op == "flush"
            and any(w.end < promise.start and t > promise.end for w, t in upper.items())
        )
    }


def history(requests, clock):
    events = []
    for id, each in enumerate(requests):
        what = {"op": each.op, "block": each.block, "count": each.count or None}
        flags = ["fua"] * each.fua
        events.append((each.start, {"type": "invoke", "id": id, "flags": flags} | what))
        events.append((each.end, {"type": "ok", "id": id}))
    events.sort(key=lambda event: event[0])
    header = {"durcut": 1, "block_size": 512}
    return [header, *(event | {"time": clock(time), "true": time} for time, event in events)]


CLOCKS = {
    "one": lambda time: time,
    "drifting": lambda time: 7 * 10**12 + time + time // 2000,
    "stalling": lambda time: time + 5_000_000 * (time > 1_005_000_000),
    "none": lambda _: None,
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_only_what_is_broken_is_listed_and_a_faulty_layer_is_caught(clock, fault):
    verdicts = collections.Counter()
    for seed in range(40):
        above, below, shift = simulate(random.Random(seed), fault)
        upper, truth = history(above, CLOCKS["one"]), broken(above, below, shift)
        layer = Layer(shift=shift if seed % 2 else None, same_file=clock == "one")
        result = compare(upper, history(below, CLOCKS[clock]), layer)
        listed = {upper[each["acknowledged_at"] - 1]["true"] for each in result["uncovered"]}
        assert listed <= truth, seed
        if result["method"] == "address-and-time":
            assert listed == truth, seed
        verdicts[result["verdict"]] += 1
    # Without times, a cover that is late goes unnoticed if it precedes the next write.
    assert not fault or clock == "none" or not verdicts["consistent"], verdicts
    assert verdicts["violation"] >= 38 if fault else verdicts["consistent"] == 40, verdicts
