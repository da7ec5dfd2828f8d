"""Each format, on recorded traces and on the cases that the recordings lack."""

import gzip
import json
import re
import struct

import pytest

import durcut
from durcut.checker._traces import as_history, stats

COUNTS = ("reads", "writes", "flushes", "fua_writes", "discards", "bytes_written")
DISKS = {"nvme": "nvme0n1", "virtio-blk": "vdc", "virtio-scsi": "sda", "xfs": "vdc"}


def one(trace, device=None):
    [report] = stats(trace, device)
    return report


def counts(report):
    return {key: report[key] for key in COUNTS}


def requests(trace, device=None):
    """The imported history, with each line cut down to what a test would spell out."""
    events = [json.loads(line) for line in as_history(trace, device).data.splitlines()[1:]]
    keys = ("op", "block", "count", "flags")
    return [
        tuple(e[key] for key in keys if key in e) if "op" in e else (e["type"], e.get("id"))
        for e in events
    ]


def warns(report, text):
    return any(text in warning for warning in report["warnings"])


@pytest.mark.parametrize("run", DISKS)
@pytest.mark.parametrize("cpu", [0, 1])
def test_a_blktrace_agrees_with_the_kernels_counters(traces, run, cpu):
    folder, disk = traces.samples / run, DISKS[run]
    kernel = json.loads((folder / "counts.json").read_text())[disk]
    report = one(folder / f"{disk}.blktrace.{cpu}.xz")
    # The kernel counts as a write each flush that was queued without data.
    text = traces.plain(f"{run}/blkparse.txt").decode()
    empty = len(re.findall(rf"^ *{report['device']} .* Q +FW\w* \[", text, re.MULTILINE))
    assert report["writes"] == kernel["writes"] - empty
    assert report["bytes_written"] == kernel["sectors_written"] * 512
    assert (report["flushes"], report["discards"]) == (kernel["flushes"], kernel["discards"])
    # This read came after the trace began, and before the counters were first taken.
    early = len(re.findall(r" D +RAM .*ext4lazyinit", text))
    assert report["reads"] == kernel["reads"] + early
    assert (report["fua_writes"] > 0) == (run == "nvme")
    assert not report["lossy"] and not report["unanswered"]


@pytest.mark.parametrize("run", DISKS)
def test_both_forms_of_a_blktrace_give_the_same_requests(traces, run):
    binary = str(traces.samples / run / f"{DISKS[run]}.blktrace.0.xz")
    device = one(binary)["device"]
    text = as_history(str(traces.samples / run / "blkparse.txt.xz"), device)
    untimed = [re.sub(rb',"time":\d+', b"", h.data) for h in (text, as_history(binary))]
    assert untimed[0].splitlines()[1:] == untimed[1].splitlines()[1:]


def test_the_log_of_a_target_agrees_with_its_blktrace(traces):
    log = one(traces.samples / "xfs/dm-log-writes.img.xz")
    top = one(traces.samples / "xfs/dm-0.blktrace.0.xz")
    assert counts(log) == counts(top) | {"reads": 0}
    assert (log["format"], log["fua_writes"], log["marks"]) == ("dm-log-writes", 15, 2)
    assert not log["truncated"]


@pytest.mark.parametrize("run", ["virtio-blk", "virtio-scsi"])
def test_qemus_log_agrees_with_nbdkits(traces, run):
    log = one(traces.samples / run / "blklogwrites.img.xz")
    served = one(traces.samples / run / "nbdkit.log.xz")
    text = traces.plain(f"{run}/nbdkit.log").decode()
    found = [len(re.findall(f" {verb} id=", text)) for verb in ("Read", "Write", "Zero", "Flush")]
    assert [served[key] for key in ("reads", "writes", "zeroes", "flushes")] == found
    assert log["format"] == "blklogwrites"
    assert log["writes"] == served["writes"] + served["zeroes"]
    assert log["bytes_discarded"] == served["bytes_discarded"]


def test_an_imported_history_gets_the_same_answers(traces):
    files = [*traces.samples.glob("*/*.0.xz"), *traces.samples.glob("*/*.[il][mo]g.xz")]
    assert len(files) > 15
    for file in map(str, files):
        history = as_history(file)
        before, after = one(file), one(history)
        for report in (before, after):
            del report["exposure"]["peak_at"]
        for key in (*COUNTS, "zeroes", "marks", "exposure", "lossy", "truncated", "seconds"):
            assert before[key] == after[key], (file, key)
        verdicts = [durcut.check(each) for each in (file, history)]
        assert [each.verdict for each in verdicts] == ["undecided"] * 2
        assert verdicts[0].undecided.advice == verdicts[1].undecided.advice


def test_a_long_header_still_marks_an_import(traces):
    header = json.dumps({"durcut": 1, "note": "x" * 2_000_000, "imported": {}})
    assert durcut.check(traces.of(header)).verdict == "undecided"


@pytest.mark.parametrize("padding", ["\ufeff\ufeff", "\xa0"])
def test_padding_does_not_hide_the_mark_of_an_import(traces, padding):
    history = as_history(str(traces.samples / "nvme/nbdkit.log.xz")).data
    assert durcut.check(traces.of(padding.encode() + history)).verdict == "undecided"


def test_without_its_mark_an_imported_history_is_well_formed(traces):
    header, *lines = as_history(str(traces.samples / "nvme/nbdkit.log.xz")).data.splitlines()
    header = json.loads(header) | {"imported": None}
    assert durcut.check([header, *map(json.loads, lines)]).verdict == "consistent"


@pytest.mark.parametrize("name", ["nvme/blkparse.txt", "nvme/nbdkit.log"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
        lambda text: f"Tuesday's run\n# of the {'long ' * 2000}test\n\n{text}".encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_text_may_be_saved_in_any_way(traces, name, save):
    text = traces.plain(name).decode()
    saved, plain = one(traces.of(save(text))), one(traces.of(text))
    assert counts(saved) == counts(plain)
    assert len(saved["warnings"]) == len(plain["warnings"])


# ---- blktrace ------------------------------------------------------------------------------------


@pytest.fixture
def cpus(traces):
    return [traces.plain(f"nvme/nvme0n1.blktrace.{cpu}") for cpu in (0, 1)]


def test_one_stream_may_hold_the_processors_one_after_another(traces, cpus):
    joined = one(traces.of(cpus[1] + cpus[0]))
    assert counts(joined) == counts(one(traces.samples / "nvme/nvme0n1.blktrace.0.xz"))
    assert not joined["lossy"]


def test_the_other_byte_order_and_version_8(traces, cpus):
    big = new = b""
    for fields, payload in traces.records(b"".join(cpus)):
        magic, number, time, sector, size, action, pid, *rest = fields
        big += struct.pack(">IIQQIIIIIHH", *fields) + payload
        head = (magic + 1, number, time, sector, size, pid, action, *rest)
        new += struct.pack("<IIQQIIQIIHH12x", *head) + payload
    expected = requests(traces.of(b"".join(cpus)))
    assert requests(traces.of(big)) == requests(traces.of(new)) == expected


def test_an_idle_processors_empty_file_leads_to_the_others(tmp_path, traces, cpus):
    for cpu, data in enumerate([b"", *cpus]):
        (tmp_path / f"sda.blktrace.{cpu}").write_bytes(data)
    (tmp_path / "sda.blktrace.1.gz").write_bytes(gzip.compress(cpus[0]))
    (tmp_path / "sdb.blktrace.3").write_bytes(b"another disk's")
    expected = counts(one(traces.of(b"".join(cpus))))
    for name in ("sda.blktrace.0", "sda.blktrace.1.gz", "sda"):
        assert counts(one(tmp_path / name)) == expected


def test_a_gap_in_the_files_is_a_loss(tmp_path, cpus):
    (tmp_path / "sda.blktrace.1").write_bytes(cpus[1])
    report = one(tmp_path / "sda.blktrace.1")
    assert report["lossy"] and warns(report, "no file for processor 0")


def test_a_missing_last_file_shows_where_requests_changed_processor(tmp_path, traces):
    (tmp_path / "dm-0.blktrace.0").write_bytes(traces.plain("dm-crypt/dm-0.blktrace.0"))
    assert one(tmp_path / "dm-0.blktrace.0")["lossy"]


def test_a_missing_last_file_shows_if_the_trace_was_started_there(tmp_path, traces):
    found = []
    for run, disk in DISKS.items():
        (tmp_path / f"{run}.blktrace.0").write_bytes(traces.plain(f"{run}/{disk}.blktrace.0"))
        records = traces.records(traces.plain(f"{run}/{disk}.blktrace.1"))
        found.append(any(fields[5] == 1 << 26 | 1 for fields, _ in records))
        assert warns(one(tmp_path / run), "note of the start is missing") == found[-1]
    assert any(found)


def test_events_that_the_kernel_dropped_are_noticed_without_a_gap(traces, cpus):
    records = [each for each in traces.records(cpus[0]) if not each[0][5] >> 26 & 1]
    completion = next(n for n in range(300, 999) if records[n][0][5] & 0xFF == 8)
    del records[completion - 40 : completion]
    renumbered = [((head[0], n, *head[2:]), rest) for n, (head, rest) in enumerate(records, 1)]
    report = one(traces.of(traces.packed(renumbered) + cpus[1]))
    assert report["lossy"] and warns(report, "completions without a request")


@pytest.mark.parametrize("end", [b"", bytes(4096)])
def test_a_blktrace_that_is_cut_short_says_so(traces, cpus, end):
    whole = traces.packed(list(traces.records(cpus[0]))[:100])
    report = one(traces.of(whole + (end or cpus[0][len(whole) :][:20])))
    assert report["truncated"] and warns(report, f"cut short in the event at byte {len(whole)}")


def test_damage_within_a_blktrace_is_an_error(traces, cpus):
    start = traces.packed(list(traces.records(cpus[0]))[:100])
    with pytest.raises(durcut.HistoryError, match=f"damaged at byte {len(start)}"):
        one(traces.of(start + bytes(48) + cpus[0]))


# ---- blkparse ------------------------------------------------------------------------------------


def test_a_flush_sequence_completes_once(traces):
    trace = traces.blkparse(
        *("Q FWFS 8 + 8 [a]", "G FWFS 8 + 8 [a]", "D FN [b]", "C FN 18446744073709551615 [0]"),
        *("D WFS 8 + 8 [b]", "D FN [b]", "C WFS 8 + 8 [0]", "C WFS 8 [0]", "C FWS 0 [0]"),
    )
    expected = [("flush",), ("ok", 1), ("write", 8, 8, ["fua"]), ("flush",), ("ok", 2)]
    assert requests(trace) == expected


def test_an_old_kernel_dispatches_a_flush_as_a_write(traces):
    trace = traces.blkparse("D FWS [a]", "C WS 0 [0]", "C WS 0 [0]")
    assert requests(trace) == [("flush",), ("ok", 1)]
    assert not one(trace)["warnings"]


def test_a_requeued_request_counts_once(traces):
    trace = traces.blkparse("D W 8 + 8 [a]", "R W 8 + 8 [0]", "D W 8 + 8 [a]", "C W 8 + 8 [0]")
    for report in (one(trace), one(as_history(trace))):
        assert (report["writes"], report["bytes_written"]) == (1, 4096)
        assert report["overlapping_writes"]["count"] == report["failed_writes"]["count"] == 0


def test_a_request_ends_with_its_last_part(traces):
    parts = ("C W 8 + 2 [0]", "R W 10 + 6 [0]", "D W 10 + 6 [a]", "D R 0 + 1 [a]", "C W 10 + 6 [0]")
    trace = traces.blkparse("D W 8 + 8 [a]", *parts)
    assert requests(trace) == [("write", 8, 8), ("read", 0, 1), ("ok", 1)]


def test_a_stacked_device_reports_only_the_last_part_of_a_split(traces):
    trace = traces.blkparse("Q W 8 + 64 [a]", "X W 8 / 40 [a]", "C W 40 + 32 [0]")
    assert requests(trace) == [("write", 8, 64), ("ok", 1)]


def test_failures_and_passthrough_commands(traces):
    report = one(
        traces.blkparse(
            *("D R 36 (12 01 00 ..) [smartctl]", "C R (12 01 00 ..) [0]", "D N 0 [a + b]"),
            *("D FN [a]", "C FN 0 [65531]", "D W 8 + 8 [a] b]", "C W 8 + 8 [-5]"),
        )
    )
    assert (report["reads"], report["exposure"]["peak_bytes"]) == (0, 0)
    assert warns(report, "passthrough commands, left out: 2")
    assert warns(report, "failed flushes: 1, at line 5") and warns(report, "failed writes: 1")


def test_a_remap_onto_a_partition_is_no_gap_and_no_device(traces):
    trace = traces.blkparse("D W 8 + 8 [a]", "A W 6 + 8 <- (253,0) 0", "C W 8 + 8 [0]")
    assert not one(traces.of(trace.data.replace(b"8,0 0 2", b"8,1 0 2")))["lossy"]


def test_repeated_lines_count_once(traces):
    text = traces.plain("nvme/blkparse.txt")
    lines = text.splitlines(keepends=True)
    report = one(traces.of(b"".join(lines[:200] + lines[190:])))
    assert counts(report) == counts(one(traces.of(text)))
    assert warns(report, "repeated events") and not report["lossy"]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda lines: lines[:200] + lines[203:], "sequence numbers show: 3"),
        (lambda lines: [*lines, b"Skips: 2 forward (1,234 -   9.0%)\n"], "were lost: 1234"),
        (lambda lines: lines + lines, "as if traces were joined"),
        (lambda lines: [line for line in lines if b" FN " not in line], "none was dispatched"),
    ],
)
def test_losses_in_blkparses_output_are_reported(traces, change, warning):
    lines = traces.plain("nvme/blkparse.txt").splitlines(keepends=True)
    report = one(traces.of(b"".join(change(lines))))
    assert report["lossy"] and warns(report, warning)


def test_a_cut_off_line_is_dropped_but_a_damaged_one_is_an_error(traces):
    text = traces.blkparse("D W 8 + 8 [a]", "C W 8 + 8 [0]", "D W 8 + 128 [a]").data
    report = one(traces.of(text[:-7]))
    assert report["writes"] == 1 and warns(report, "line 3 is cut off")
    with pytest.raises(durcut.HistoryError, match='line 2: expected a sector, found "x"'):
        one(traces.of(text.replace(b"C W 8", b"C W x")))


def test_several_devices_are_never_taken_for_one(traces):
    file = str(traces.samples / "xfs/blkparse.txt.xz")
    assert [report["device"] for report in stats(file)] == ["253,0", "254,32"]
    assert one(file, "254:32")["device"] == "254,32"
    assert "the trace has 2 devices" in durcut.check(file).warnings[-1]
    with pytest.raises(durcut.HistoryError, match='2 devices: "253,0", "254,32"; choose one'):
        as_history(file)
    with pytest.raises(durcut.HistoryError, match='no device is "8,0"'):
        stats(file, "8,0")


# ---- The logs of writes, of nbdkit and of fio ----------------------------------------------------


def test_a_log_of_writes_counts_in_its_own_sectors(traces):
    log = as_history(str(traces.samples / "xfs/dm-log-writes.img.xz")).data.splitlines()
    assert json.loads(log[0])["block_size"] == 4096
    # blkparse shows this first write as 307280 + 4096.
    assert (json.loads(log[1])["block"], json.loads(log[1])["count"]) == (38410, 512)


def test_a_log_of_writes_that_ends_early_says_so(traces):
    log = traces.plain("xfs/dm-log-writes.img")
    assert warns(one(traces.of(log[:3_000_000])), "truncated at entry")
    lagging = one(traces.of(log[:16] + struct.pack("<Q", 30) + log[24:]))
    assert lagging["truncated"] and warns(lagging, "more follows the 30 entries")
    with pytest.raises(durcut.HistoryError, match="no superblock"):
        one(traces.of(bytes(4096) + log[4096:]))


def test_nbdkits_connections_exports_failures_and_restarts(traces):
    trace = traces.nbdkit(
        "Ready thread_model=3",
        'connection=1 Connect export="a b" tls=0 size=0x1000',
        'connection=2 Connect export="a b" tls=0 size=0x1000',
        "connection=3 Connect export=other tls=0 size=0x1000",
        "connection=1 Write id=1 offset=0x1ff count=0x2 fua=0 ...",
        "connection=2 Flush id=1 ...",
        "connection=3 Zero id=1 offset=0x0 count=0x400 trim=1 fua=1 fast=0 ...",
        "connection=3 Extents id=2 offset=0x0 count=0x400 req_one=1 ...",
        'connection=3 ...Extents id=2 extents=(0x0 0x400 "hole,zero") return=0',
        "connection=2 ...Flush id=1 return=-1 error=EIO",
        "connection=1 ...Write id=1 return=0",
        "Ready thread_model=3",
    )
    first, other = stats(trace)
    assert (first["device"], first["bytes_written"], first["crashes"]) == ("a b", 2, 1)
    assert (other["device"], other["writes"], other["zeroes"]) == ("other", 0, 1)
    assert warns(first, "failed flushes: 1") and warns(first, "multi-conn") and not first["lossy"]
    assert requests(trace, "a b")[0] == ("write", 0, 2)


@pytest.mark.parametrize("gone", [[40], [41], [40, 41]])
def test_lines_missing_from_nbdkits_log_are_a_loss(traces, gone):
    lines = traces.plain("nvme/nbdkit.log").splitlines(keepends=True)
    assert not one(traces.of(b"".join(lines)))["lossy"]
    assert one(traces.of(b"".join(x for n, x in enumerate(lines) if n not in gone)))["lossy"]


def test_names_that_are_not_utf_8_stay_apart(traces):
    log = traces.of(b"fio version 2 iolog\n\xbc write 0 1\n\xdc sync 0 0\n")
    assert [report["device"] for report in stats(log)] == ["\\xbc", "\\xdc"]


def test_fios_version_2(traces):
    actions = ["add", "open", "write 4096 512", "wait 500 0", "datasync 0 0", "trim 0 1024"]
    text = "fio version 2 iolog\n" + "".join(f"/my disk {each}\n" for each in [*actions, "close"])
    expected = [("write", 8, 1), ("ok", 1), ("flush",), ("ok", 2), ("discard", 0, 2), ("ok", 3)]
    assert requests(traces.of(text)) == expected
    report = one(traces.of(text))
    assert (report["device"], report["seconds"], report["warnings"]) == ("/my disk", None, [])
    assert one(traces.of(text.removesuffix("/my disk close\n")))["truncated"]
    with pytest.raises(durcut.HistoryError, match="line 4: expected read, write"):
        one(traces.of(text.replace("write", "wirte")))
    with pytest.raises(durcut.HistoryError, match="version 4"):
        one(traces.of(text.replace("version 2", "version 4")))
