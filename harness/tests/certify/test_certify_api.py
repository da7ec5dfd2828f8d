"""`durcut.certify` as a program uses it."""

import dataclasses
import gzip
import json
import lzma
import re
import shutil
from pathlib import Path

import pytest

import durcut
from durcut.checker._snapshot import Snapshot
from durcut.harness._certify import build, events
from durcut.harness._tools import folders

LITMUS = Path(__file__).parents[3] / "traces" / "litmus"
PASSES = LITMUS / "preflush-payload-lost.jsonl"  # under linux
LOST = LITMUS / "flushed-write-lost.jsonl"


def answered(op, response=None, **fields):
    invocation = {"type": "invoke", "id": 1, "op": op, **fields}
    return [invocation, {"type": "ok", "id": 1, **(response or {})}]


def test_only_a_certified_pass_is_true():
    passed, lost = durcut.certify(PASSES, "linux"), durcut.certify(LOST)
    assert (passed.verdict, passed.certified, bool(passed)) == ("consistent", True, True)
    assert (lost.verdict, lost.certified, bool(lost)) == ("violation", True, False)
    assert not dataclasses.replace(passed, certified=False)


@pytest.mark.parametrize("model", ["durable-cut", "strict"])
def test_requests_over_the_whole_disk_are_not_spread_out(model):
    last = 2**64 - 1
    history = [
        *answered("discard", block=0, count=last),
        *answered("write", block=2**40, count=2**63, value="z", flags=["fua"]),
        *answered("write", block=last - 1, values=["a", "b"]),
        *answered("flush"),
        {"type": "crash"},
        *answered("read", {"value": "z"}, block=5, count=2**62),
        *answered("read", {"values": ["?", "a", "b"]}, block=last - 2, count=3),
    ]
    assert durcut.certify(history, model)


def test_one_long_era_fits_the_stack():
    history = []
    for number in range(40_000):
        history += answered("write", block=0, value=number)
    assert durcut.certify([*history, *answered("read", {"value": 39_999}, block=0)])


def test_a_rejected_certificate_is_reported(monkeypatch):
    monkeypatch.setattr(Snapshot, "certificate", lambda *_: "flushed 0 0\nfrom 0 0\n")
    result = durcut.certify(PASSES, "linux")
    assert (result.verdict, result.certified, bool(result)) == ("consistent", False, False)
    assert "rejects" in result.certification


def test_a_false_alarm_is_reported(monkeypatch):
    alarm = dataclasses.replace(durcut.check(PASSES, "strict"), model="linux")
    monkeypatch.setattr(Snapshot, "check", lambda *_: alarm)
    result = durcut.certify(PASSES, "linux")
    assert not result.certified
    assert "finds the first witness consistent" in result.certification


def test_a_witness_of_another_history_is_reported(monkeypatch):
    alarm = durcut.check(LOST)
    kept = [json.loads(line) for line in LOST.read_text().splitlines()]
    kept[-1]["value"] = "a"
    monkeypatch.setattr(Snapshot, "check", lambda *_: alarm)
    result = durcut.certify(kept)
    assert not result.certified
    assert "does not follow from the history" in result.certification


def test_a_violation_is_certified_past_blank_lines_and_without_a_header(tmp_path):
    body = LOST.read_text().replace('"value":"0"', '"value":"b"').splitlines()[1:]
    (tmp_path / "history").write_text("\n\n".join(["", *body]))
    result = durcut.certify(tmp_path / "history")
    assert (result.verdict, result.certified) == ("violation", True)


@pytest.mark.parametrize(
    ("limit", "reason"), [({"timeout": 1e-3}, "time limit"), ({"memory": 1 << 20}, "memory limit")]
)
def test_a_limit_leaves_the_verdict_uncertified(limit, reason):
    result = durcut.certify(PASSES, "linux", **limit)
    assert not result.certified
    assert reason in result.certification


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("Validator.v", r"forallb \(λ L, .* Ls", "true", r"Validator\.v does not compile"),
        ("Refute.v", r"(?s)Proof\.\n  unfold refutes.*", "Admitted.", "(?s)closed.*refutes_sound"),
        ("Extract.v", r"Redirect .*", "", "its assumptions are not listed"),
    ],
    ids=["wrong", "admitted", "unlisted"],
)
def test_a_broken_proof_builds_no_validator(tmp_path, monkeypatch, file, old, new, message):
    shutil.copytree(folders.suite_root() / "proofs/coq", tmp_path / "proofs/coq")
    proof = tmp_path / "proofs/coq/Certify" / file
    text, edits = re.subn(old, new, proof.read_text(), count=1)
    assert edits
    proof.write_text(text)
    monkeypatch.setattr(folders, "suite_root", lambda: tmp_path)
    monkeypatch.setattr(build, "_built", {})
    with pytest.raises(durcut.CannotCertify, match=message):
        durcut.certify(PASSES)


TEXT = PASSES.read_text()


def reshaped(change):
    return "".join(json.dumps(change(json.loads(line))) + "\n" for line in TEXT.splitlines())


def numbers_as(convert):
    return reshaped(lambda e: {k: convert(v) if isinstance(v, int) else v for k, v in e.items()})


SAVED_AS = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no final line end": TEXT.rstrip().encode(),
    "zeros at the end": TEXT.rstrip().encode() + bytes(9),
    "a cut-off end": (TEXT + '{"type":"crash","a":"é').encode()[:-1],
    "padding": "".join(f"\ufeff\t {line} \n\n" for line in TEXT.splitlines()).encode() + b"\x1a",
    "capitals": TEXT.upper().encode(),
    "other fields": reshaped(lambda e: e | {"time": 1.5e30, "bloc\u212a": 7}).encode(),
    "nulls": reshaped(lambda e: {"count": None, "flags": None, "type": None} | e).encode(),
    "floats": numbers_as(float).encode(),
    "numbers as text": numbers_as(str).encode(),
    "integer values": TEXT.replace('"value":"0"', '"value":-0.0').encode(),
    "xz": lzma.compress(TEXT.encode()),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_second_parser_reads_what_the_checker_reads(form):
    snapshot = Snapshot("", SAVED_AS[form])
    assert snapshot.check("linux")
    assert list(events.words(snapshot.text())) == list(events.words(TEXT.encode()))


def test_the_second_parser_tells_values_apart():
    values = '[7, "7", 7.0, "07", "7.0", "a", "A", "\\u0061", "", null, "-"]'
    line = f'{{"type":"ok","id":"x","values":{values}}}\n'
    assert list(events.words(line.encode())) == ["ok 0 each 0 0 0 1 2 3 4 3 5 - 6\n"]
