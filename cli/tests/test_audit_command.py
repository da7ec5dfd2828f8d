import gzip
import json
import lzma
import os
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner

from durcut._cli import main
from durcut.model import dog

LINES = [b'{"line":%d}\n' % number for number in range(1, 21)]
WHOLE = b"".join(LINES)


@pytest.fixture(autouse=True)
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("history", "store", LINES)
    return Path("history")


def write(path, store, lines, **options):
    with dog.Trace(path, dog.FileStore(store), **options) as trace:
        for number, line in enumerate(lines, 1):
            trace.append(line.rstrip())
            if number % 8 == 0:
                trace.commit()


def audit(*options, store="store"):
    return CliRunner().invoke(main, ["audit", "history", "--trusted-store", store, *options])


def edit_store(change):
    Path("store").write_bytes(b"".join(change(Path("store").read_bytes().splitlines(True))))


def test_an_untouched_history_is_intact():
    done = audit()
    assert (done.exit_code, done.output.splitlines()[0]) == (0, "history: intact, 20 lines")


@pytest.mark.parametrize(
    ("lines", "line", "fault"),
    [
        ([*LINES[:10], b'{"line":11} \n', *LINES[11:]], 11, "edited"),
        ([b"{}\n", *LINES[1:]], 1, "edited"),
        ([*LINES[:4], b"\xff" * (3 << 20) + b"\n", *LINES[5:]], 5, "edited"),
        ([*LINES[:7], LINES[8], LINES[7], *LINES[9:]], 8, "reordered"),
        (LINES[:2] + LINES[3:], 3, "deleted"),
        (LINES[:13] + LINES[12:], 14, "inserted"),
        ([*LINES[:3], b"\n", *LINES[3:]], 4, "inserted"),
        (LINES[:16], 17, "truncated"),
        (LINES[:19], 20, "truncated"),
        ([WHOLE[:-3]], 20, "truncated"),
        ([], 1, "truncated"),
        ([*LINES, b"{}"], 21, "extended"),
    ],
)
def test_the_first_bad_line_is_named(history, lines, line, fault):
    history.write_bytes(b"".join(lines))
    done = audit()
    assert done.exit_code == 1
    assert done.output.startswith(f"history:{line}: tampered ({fault})")
    report = json.loads(audit("--json").output)
    assert (report["first_bad_line"], report["fault"], report["committed"]) == (line, fault, 20)


def test_a_rollback_to_an_earlier_clean_stop_is_caught_and_not_continued(history):
    write("history", "store", [b"later"], if_exists="append")
    history.write_bytes(WHOLE)
    assert "history:21: tampered (truncated)" in audit().output
    with pytest.raises(dog.ObserverError, match="fails its audit"):
        write("history", "store", [b"cover"], if_exists="append")
    assert history.read_bytes() == WHOLE


def test_what_a_crash_leaves_is_not_called_tampering(history):
    edit_store(lambda records: records[:-1])
    assert (audit().exit_code, "crashed or was killed" in audit().output) == (0, True)
    edit_store(lambda records: records[:-1])
    for tail in (WHOLE, WHOLE[:-3], WHOLE + bytes(4096)):
        history.write_bytes(tail)
        done = audit()
        assert (done.exit_code, done.output.splitlines()[0]) == (3, "history:17: unconfirmed")
        assert "head -n 16" in done.output
    history.write_bytes(WHOLE * 20)
    assert "history:17: tampered (extended)" in audit().output


@pytest.mark.parametrize(
    ("resave", "note"),
    [
        (lambda data: data.replace(b"\n", b"\r\n"), "CRLF line ends"),
        (lambda data: b"\xef\xbb\xbf" + data, "a byte order mark"),
        (lambda data: data[:-1], "no line end on the last line"),
        (lambda data: data + b"\n\n", "blank lines at the end"),
        (lambda data: data.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress, "gzip"),
        (lzma.compress, "xz"),
    ],
)
def test_saving_again_is_noted_and_hides_no_edit(history, resave, note):
    history.write_bytes(resave(WHOLE))
    done = audit("--json")
    assert (done.exit_code, json.loads(done.output)["resaved"]) == (0, [note])
    history.write_bytes(resave(WHOLE.replace(b":7}", b":0}")))
    assert audit().output.startswith("history:7: tampered (edited)")


@pytest.mark.parametrize("padding", [0, 4, 1 << 17])
@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
def test_no_line_hides_in_a_later_stream_of_an_archive(history, pack, padding):
    gap = bytes(padding)
    history.write_bytes(pack(WHOLE[:50]) + gap + pack(WHOLE[50:]) + gap)
    assert audit().exit_code == 0
    history.write_bytes(pack(WHOLE) + gap + pack(b"{}\n"))
    assert audit().output.startswith("history:21: tampered (extended)")
    for spoilt in (pack(WHOLE) + gap + b"{}\n", pack(WHOLE)[:-4]):
        history.write_bytes(spoilt)
        assert (audit().exit_code, "cannot decode" in audit().output) == (2, True)


def test_a_large_xz_history_is_read_whole():
    write("large", "large.store", [os.urandom(5000).hex().encode() for _ in range(40)])
    Path("history").write_bytes(lzma.compress(Path("large").read_bytes(), preset=0))
    assert audit(store="large.store").output.startswith("history: intact, 40 lines")


def test_a_long_edit_of_the_first_lines_does_not_pass_for_the_wrong_store(history):
    write("long", "long.store", [b"%d" % number for number in range(100)])
    history.write_bytes(Path("long").read_bytes().replace(b"\n", b"!\n", 99))
    done = audit(store="long.store")
    assert (done.exit_code, done.output.splitlines()[0]) == (1, "history:1: tampered (edited)")


def test_a_store_that_shares_lines_with_another_history_is_suspected():
    write("twin", "twin.store", [b"another run", *LINES[1:]])
    assert "Check that the store is this" in audit(store="twin.store").output


def test_appending_with_the_wrong_store_does_not_advise_overwriting(history):
    with pytest.raises(dog.ObserverError, match="name the store that it was recorded with"):
        write("history", "mistyped", [b"later"], if_exists="append")
    with pytest.raises(ValueError, match="'apend'"):
        write("history", "store", [b"later"], if_exists="apend")
    assert (history.read_bytes(), sorted(os.listdir())) == (WHOLE, ["history", "store"])


@pytest.mark.parametrize("entry", [b"BZh9", b"PK\3\4", b"\xef\xbb\xbf{}", b"\x1f\x8b"])
def test_no_history_is_begun_that_the_audit_would_misread(entry):
    with pytest.raises(ValueError, match="the first entry"):
        write("new", "new.store", [entry])


def test_a_history_that_lost_its_last_line_end_can_be_continued(history):
    history.write_bytes(WHOLE[:-1])
    write("history", "store", [b"later"], if_exists="append")
    assert (history.read_bytes(), audit().exit_code) == (WHOLE + b"later\n", 0)


@pytest.mark.parametrize(
    ("store", "cause"),
    [
        ("absent", "is empty or does not exist"),
        ("empty", "is empty or does not exist"),
        ("started", "holds no entry"),
        ("other", "another history's"),
        ("history", "something other"),
        (".", "not a regular file"),
        ("etcd://host/name", "--etcd"),
    ],
)
def test_the_wrong_store_never_passes(store, cause):
    Path("empty").touch()
    write("another", "other", [b"one", b"two"])
    with dog.Trace("third", dog.FileStore("started")) as trace:
        trace.start()
    done = audit(store=store)
    assert (done.exit_code, cause in done.output) == (2, True), done.output
    assert not os.path.exists("absent")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: r[:1] + r[2:], "damaged at record 2"),
        (lambda r: [*r[:2], r[2].replace(b'"limit":2', b'"limit":9'), *r[3:]], "at record 3"),
        (lambda r: [each.replace(b"\n", b"\r") for each in r], "damaged at record 1"),
        (lambda r: [*r[:3], r[3].replace(b"\n", b","), r[4][:-5]], "damaged at record 4"),
        (lambda r: [r[0].replace(b'store":1', b'store":2')], "format version 2"),
    ],
)
def test_a_damaged_store_accuses_nobody(change, cause):
    edit_store(change)
    assert (audit().exit_code, cause in audit().output) == (2, True)


def test_an_unreadable_history_is_an_error(history):
    history.write_bytes(gzip.compress(WHOLE)[:-12])
    assert (audit().exit_code, "cannot decode" in audit().output) == (2, True)
    history.unlink()
    assert (audit().exit_code, "cannot read history" in audit().output) == (2, True)


def test_an_observer_that_runs_on_raises_no_alarm():
    class Slow(dog.FileStore):
        def records(self):
            run_on()
            snapshot = super().records()
            run_on()
            return snapshot

    def run_on():
        for number in range(600):
            trace.append(b"%d" % number)
        trace.commit()

    with dog.Trace("live", dog.FileStore("live.store")) as trace:
        run_on()
        report = dog.audit("live", Slow("live.store"))
    assert (report.verdict, report.verified) == ("intact", 1200)


def test_an_observer_that_restarts_during_the_audit_raises_no_alarm(history):
    class Overtaken(dog.FileStore):
        def records(self):
            snapshot = super().records()
            if not os.path.exists("history.unconfirmed"):
                write("history", "store", [b"x"] * 300, if_exists="append")
            return snapshot

    edit_store(lambda records: records[:-1])
    history.write_bytes(WHOLE + b"long" * 1000)
    report = dog.audit("history", Overtaken("store"))
    assert (report.verdict, report.verified) == ("unconfirmed", 20)
    assert audit().exit_code == 0


def test_a_large_history_is_streamed():
    with dog.Trace("large", dog.FileStore("large.store")) as trace:
        for number in range(20_000):
            trace.append(b"%0500d" % number)
    tracemalloc.start()
    report = dog.audit("large", dog.FileStore("large.store"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (report.verified, peak < 2 << 20) == (20_000, True)
