"""A certificate is believed for nothing."""

import json
import random
from pathlib import Path

import pytest

from durcut.checker import MODELS
from durcut.checker._snapshot import NoCertificate, Snapshot

LITMUS = Path(__file__).parents[3] / "traces" / "litmus"

# Write "a", flush, write "b", crash, read "a".
HISTORY = b"""{"durcut":1,"initial":"0"}
{"type":"invoke","id":1,"op":"write","block":8,"value":"a"}
{"type":"ok","id":1}
{"type":"invoke","id":1,"op":"flush"}
{"type":"ok","id":1}
{"type":"invoke","id":1,"op":"write","block":8,"value":"b"}
{"type":"ok","id":1}
{"type":"crash"}
{"type":"invoke","id":1,"op":"read","block":8}
{"type":"ok","id":1,"value":"a"}
"""
CUT = "flushed 2 9\nfrom 0 0\nfrom 8 0\ncut 0 1 / 0 - / 0\ncut 0 / -\nfrom 9 0\n"
CACHE = "flushed 2 9\nfrom 0 0\nfrom 8 0\ncache 0 - / 0\ncache - / 0\nfrom 9 0\n"

TAMPERED = {
    "an order against real time": (CUT, "cut 0 1 /", "cut 1 0 /"),
    "a complete write left out": (CUT, "cut 0 1 /", "cut 0 - /"),
    "the read left out": (CUT, "cut 0 / -", "cut - / -"),
    "a cut without the flushed write": (CUT, "/ 0 - / 0", "/ - -"),
    "a cut with the lost write": (CUT, "/ 0 - / 0", "/ 0 1 / 0 1"),
    "an ending against real time": (CUT, "/ 0 - / 0", "/ 0 1 / 1 0"),
    "an ending that drops part of the cut": (CUT, "/ 0 - / 0", "/ 0 1 / 0 -"),
    "no ending": (CUT, "/ 0 - / 0", "/ 0 -"),
    "a level before the flush": (CUT, "flushed 2", "flushed 1"),
    "a level after the lost write": (CUT, "flushed 2", "flushed 6"),
    "a level too few": (CUT, "flushed 2 9", "flushed 2"),
    "an era too few": (CUT, "cut 0 / -\n", ""),
    "a block passed over": (CUT, "from 8 0\ncut 0 1 / 0 - / 0\ncut 0 / -\n", ""),
    "blocks that are not alike": (CUT, "from 0 0\n", ""),
    "the flushed write lost": (CACHE, "cache 0 - / 0", "cache - - / 0 1"),
    "the lost write kept": (CACHE, "cache 0 - / 0", "cache 0 1 /"),
    "a complete write dropped": (CACHE, "cache 0 - / 0", "cache 0 - / -"),
    "writes against real time": (CACHE, "cache 0 - / 0", "cache 1 0 /"),
    "an account of another model": (CACHE, "cache - / 0", "cut 0 / -"),
    "a negative rank": (CACHE, "cache 0", "cache -1"),
    "nothing": (CACHE, CACHE, ""),
}


def test_the_checker_writes_the_documented_format():
    assert Snapshot("", HISTORY).certificate("durable-cut") == CUT
    assert Snapshot("", HISTORY).certificate("linux") == CACHE


@pytest.mark.parametrize("change", TAMPERED)
def test_a_tampered_certificate_is_rejected(proved, change):
    certificate, old, new = TAMPERED[change]
    model = "durable-cut" if certificate is CUT else "linux"
    assert proved.accepts(model, HISTORY, certificate)
    assert not proved.accepts(model, HISTORY, certificate.replace(old, new))


def test_a_violation_has_no_certificate():
    with pytest.raises(NoCertificate, match="violation"):
        Snapshot.of(LITMUS / "flushed-write-lost.jsonl").certificate("linux")


def test_the_certificate_of_a_weaker_model_is_rejected(proved):
    history = Snapshot.of(LITMUS / "preflush-payload-lost.jsonl")
    assert proved.accepts("linux", history.data, history.certificate("linux"))
    assert not proved.accepts("strict", history.data, history.certificate("linux"))


def test_no_certificate_makes_a_violation_pass(proved, small_histories):
    """The best forgeries are those of the same history with a read's values left out."""
    rng, tried = random.Random(0), 0
    for history in small_histories:
        model = rng.choice(MODELS)
        if Snapshot("", history).check(model):
            continue
        for neighbour in _with_a_read_silenced(history):
            if neighbour.check(model):
                genuine = neighbour.certificate(model)
                assert proved.accepts(model, neighbour.data, genuine)
                for forged in [genuine, *(_mutated(genuine, rng) for _ in range(10))]:
                    assert not proved.accepts(model, history, forged), (model, history, forged)
                    tried += 1
    assert tried > 500


def test_no_witness_refutes_a_consistent_history(proved, small_histories):
    rng, tried = random.Random(0), 0
    for history in small_histories:
        model = rng.choice(MODELS)
        if not Snapshot("", history).check(model):
            continue
        places = [
            {"block": event["block"] + offset, "line": line}
            for line, event in enumerate(map(json.loads, history.splitlines()), 1)
            for offset in range(event.get("count", 0))
        ]
        for _ in range(3):
            witness = "".join(json.dumps(place) + "\n" for place in places if rng.random() < 0.6)
            assert not proved.refutes(model, history, witness), (model, history, witness)
            tried += 1
    assert tried > 300


def _with_a_read_silenced(history):
    lines = history.splitlines(keepends=True)
    for at, event in enumerate(map(json.loads, lines)):
        if event.get("type") == "ok" and event.pop("values", None):
            silent = json.dumps(event).encode() + b"\n"
            yield Snapshot("", b"".join([*lines[:at], silent, *lines[at + 1 :]]))


def _mutated(certificate, rng):
    lines = [line.split() for line in certificate.splitlines()]
    for _ in range(rng.randint(1, 3)):
        line = rng.choice(lines)
        at = rng.randrange(1, len(line))
        if line[at] != "/":
            line[at] = rng.choice("-0123" if line[0] in ("cut", "cache") else "0123456789")
    return "".join(" ".join(line) + "\n" for line in lines)
