"""Mutated input for each parser that we wrote. It may be refused, but only with a message.

DURCUT_FUZZ=N runs N times as many cases, with other seeds.
"""

import lzma
import os
import random
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

import durcut
from durcut.checker._general import check_linearizable
from durcut.checker._snapshot import Snapshot
from durcut.checker._traces import Layer, as_history, compare, stats
from durcut.harness._claims.claim import ClaimError
from durcut.harness._conform.lines import LogError
from durcut.harness._conform.log import parse_log
from durcut.harness._conform.ordered.log import parse_ordered
from durcut.harness._nbd.errors import SetupError
from durcut.harness._nbd.uri import parse_uri
from durcut.harness._tla.config import parse_config
from durcut.harness._tla.values import parse_value, to_tla
from durcut.harness._vm.faults import parse_fault
from durcut.model.dog import FileStore, ObserverError, Trace, audit

ROOT = Path(__file__).parents[2]
SCALE = int(os.environ.get("DURCUT_FUZZ", 1))
NUMBERS = [0, 1, 511, 2**31, 2**32 - 1, 2**55, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 10**40]
SCRAPS = [b"\n", b"\r", b" ", b"\0", b"\xff", b"-", b".", b'"', b"\\", b"[", b"]", b"{", b"(", b"#"]


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data) + 1)
        # Most sectors of a log of writes are data, and only their first bytes can be a header.
        field = at // 512 * 512 + rng.randrange(4) * 8 if rng.random() < 0.5 else at // 4 * 4
        span = slice(at, at + rng.choice([1, 3, 48, 300]))
        lines = data.splitlines(keepends=True) or [b""]
        a, b = rng.randrange(len(lines)), rng.randrange(len(lines))
        match rng.randrange(9):
            case 0:
                data[at : at + 1] = [rng.randrange(256)]
            case 1:
                del data[span]
            case 2:
                del data[at:]
            case 3:
                data[at:at] = rng.choice(SCRAPS) * rng.choice([1, 1, 100])
            case 4:
                data[field : field + 8] = struct.pack("<Q", rng.choice(NUMBERS) % 2**64)
            case 5 | 6 if found := re.compile(rb"(0x)?\d+").search(data, at):
                number = rng.choice(NUMBERS)
                data[slice(*found.span())] = (hex(number) if found[1] else str(number)).encode()
            case 7:
                lines[a], lines[b] = lines[b], lines[a]
                data = bytearray(b"".join(lines))
            case _:
                data = bytearray(b"".join([*lines[:a], lines[b], *lines[a:]]))
    return bytes(data)


def fuzz(seed, parse, error, cases):
    """`error` is all that it may raise."""
    parse(seed)
    outcomes = Counter()
    for case in range(cases * (SCALE - 1) // 2, cases * (3 * SCALE - 1) // 2):
        data = mutate(seed, random.Random(case))
        try:
            parse(data)
            outcomes["read"] += 1
        except error as refusal:
            assert str(refusal)
            outcomes["refused"] += 1
        except BaseException as crash:
            crash.add_note(f"in case {case}")
            raise
    assert outcomes["read"] and (outcomes["refused"] or not error), outcomes


def sample(name, size):
    data = lzma.decompress((ROOT / f"checker/tests/traces/samples/{name}.xz").read_bytes())
    return data[:size]


def write_log():
    entries = [(0, 1, 0, 0), (0, 0, 3, 0), (8, 1, 2, 0), (0, 9, 4, 0), (0, 0, 8, 4), (0, 0, 1, 0)]
    sectors = [struct.pack("<QQQI", 0x6A736677736872, 1, len(entries), 512)]
    for entry in entries:
        sectors += [struct.pack("<QQQQ", *entry) + b"mark", *[b"data"] * (entry[1] == 1)]
    return b"".join(sector.ljust(512, b"\0") for sector in sectors)


FIO = (
    b"0 f add\n1 f open\n5 f write 0 4096\n6 f sync 0 0\n8 f trim 100 7\n9 f read 1 1\n9 f close\n"
)
TRACES = {
    "blktrace": lambda: sample("nvme/nvme0n1.blktrace.0", 6000),
    "blktrace of dm": lambda: sample("xfs/dm-0.blktrace.0", 6000),
    "blkparse": lambda: sample("nvme/blkparse.txt", 6000),
    "nbdkit": lambda: sample("nvme/nbdkit.log", 12000),
    "log of writes": write_log,
    "fio 3": lambda: b"fio version 3 iolog\n" + FIO,
    "fio 2": lambda: b"fio version 2 iolog\n" + re.sub(rb"(?m)^\d ", b"", FIO),
    "imported": lambda: as_history(Snapshot("x", sample("nvme/blkparse.txt", 9000))).data,
}


@pytest.mark.parametrize("form", TRACES)
def test_traces(form):
    seed = Snapshot("seed", TRACES[form]())

    def parse(data):
        trace = Snapshot("trace", data)
        reports = stats(trace, points=8)
        try:
            again(trace, reports)
        except durcut.HistoryError as error:
            raise AssertionError("it was read once, and then refused") from error

    def again(trace, reports):
        device = reports[0]["device"] if len(reports) > 1 else None
        if reports[0]["format"] != "history":
            history = as_history(trace, device)
            assert durcut.check(trace).verdict == durcut.check(history).verdict == "undecided"
            [imported] = stats(history)
            for key in ("reads", "writes", "flushes", "fua_writes", "bytes_written", "lossy"):
                assert imported[key] == reports[0][key], key
            trace = history
        for same_file in (False, True):
            compare(trace, seed, Layer(same_file=same_file))
            compare(seed, trace, Layer(same_file=same_file))

    fuzz(seed.data, parse, durcut.HistoryError, 300)


@pytest.mark.parametrize("pack", [bytes, lzma.compress])
def test_histories(pack):
    seed = pack((ROOT / "traces/litmus/overlapping-fua-writes-swap.jsonl").read_bytes())

    def parse(data):
        durcut.check(Snapshot("history", data), timeout=5, memory=64 << 20)

    fuzz(seed, parse, durcut.HistoryError, 400)


@pytest.mark.parametrize(
    "seed",
    [
        b'[{:process 0, :type :invoke, :f :cas, :value [1 "a\\n"]} ; note\n'
        b" {:process 0 :type :info :f :cas :value nil :error #foo/bar {:a #{1.5 \\c}}}]",
        b'{"process":0,"type":"invoke","f":"write","value":[3,{"a":1e3}]}\n'
        b'{"process":0,"type":"ok","f":"write","value":[3,{"a":1e3}]}\n',
        b"INFO jepsen.util - 0\t:invoke\t:write\t3\nINFO jepsen.util - 0\t:ok\t:write\t3\n",
    ],
)
def test_jepsen_histories(seed):
    def parse(data):
        check_linearizable(Snapshot("history", data), "cas-register", timeout=5)

    fuzz(seed, parse, durcut.HistoryError, 400)


def as_text(parse):
    return lambda data: parse(data.decode(errors="replace"))


def documented_logs():
    return re.findall(r"(?s)```json\n(.*?)```", (ROOT / "docs/protocol-log.md").read_text())


def test_the_replicators_protocol_logs():
    seed = documented_logs()[0].encode()
    fuzz(seed, as_text(lambda text: parse_log([("log", text)])), LogError, 500)


def test_totally_ordered_logs():
    seed = documented_logs()[1].encode()
    fuzz(seed, as_text(lambda text: parse_ordered("log", text)), LogError, 1000)


@pytest.mark.parametrize("damaged", ["trace", "store"])
def test_audited_traces_and_their_stores(tmp_path, damaged):
    trace, store = tmp_path / "trace", tmp_path / "store"
    lines = [b'{"order":%d}' % number for number in range(4)]
    with Trace(trace, FileStore(store)) as observer:
        for line in lines:
            observer.append(line)
            observer.commit()

    def parse(data):
        (tmp_path / damaged).write_bytes(data)
        verdict = audit(trace, FileStore(store)).verdict
        if verdict == "intact":
            assert trace.read_bytes().split() == lines
        else:
            raise ObserverError(verdict)

    fuzz((tmp_path / damaged).read_bytes(), parse, ObserverError, 1000)


def test_tlc_configurations():
    seed = b'CONSTANTS N = {a, "b", 3} (* c *) F <- G \\* d\nINIT Init\nINVARIANTS Safe Sound\n'
    fuzz(seed, as_text(lambda text: parse_config(text, "cfg")), ClaimError, 1000)


def test_tla_values():
    seed = b'[a |-> <<1, "x\\"">>, b |-> (p :> {q, -2} @@ r :> {})]'
    fuzz(seed, as_text(lambda text: to_tla(parse_value(text))), (), 1000)


@pytest.mark.parametrize("seed", [b"nbd://[::1]:10809/a%20b", b"nbd+unix:///a?socket=/b/1.sock"])
def test_nbd_uris(seed):
    fuzz(seed, as_text(parse_uri), SetupError, 1000)


def test_faults():
    fuzz(b"rollback of backup at flush 20..30", as_text(parse_fault), ValueError, 1000)
