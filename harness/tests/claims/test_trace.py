import shutil

import psutil
import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._tools import folders

LITMUS = folders.suite_root() / "traces" / "litmus"
GOOD, BAD = "unflushed-write-lost.jsonl", "flushed-write-lost.jsonl"
COPY = f'cp {GOOD} "$HISTORY"'


@pytest.fixture
def folder(folder):
    for name in (GOOD, BAD, "preflush-payload-lost.jsonl"):
        shutil.copy(LITMUS / name, folder.path)
    return folder


@pytest.mark.parametrize(
    ("claim", "status", "reason"),
    [
        ({"history": GOOD, "at_least": {"crashes": 1}}, "passed", "crashes: 1"),
        ({"history": GOOD, "at_least": {"crashes": 2}}, "failed", "vacuous: crashes is 1"),
        ({"history": "*-write-lost.jsonl"}, "failed", f"{BAD}: a violation"),
        ({"history": BAD, "property": "lost-flushed-write"}, "passed", "breaks"),
        ({"history": BAD, "property": ["lost-flushed-write", "stale-read"]}, "failed", "stale"),
        ({"history": GOOD, "property": "lost-flushed-write"}, "failed", "is consistent"),
        ({"history": "preflush-*", "model": "linux"}, "passed", ""),
        ({"history": "preflush-*", "model": "strict"}, "failed", "strict"),
        ({"history": "Cache.cfg", "property": "stale-read"}, "failed", "Cache.cfg"),
        ({"command": COPY}, "passed", ""),
        ({"command": f"{COPY}; exit 1", "exit_status": 1}, "passed", ""),
        ({"command": f"{COPY}; echo oops; exit 1"}, "failed", "exited with 1, not 0\noops"),
        ({"command": f"false; {COPY}"}, "failed", "exited with 1"),
        ({"command": "true"}, "failed", "wrote no history"),
        ({"command": COPY, "needs": ["sh", "absent-tool"]}, "not-run", "absent-tool"),
        ({"command": f'durcut -h; test -d "$SCRATCH"; "$PYTHON" -V; {COPY}'}, "passed", ""),
    ],
)
def test_verdicts(folder, claim, status, reason):
    outcome = folder.outcome(engine="trace", **claim)
    assert outcome.status == status, outcome.reason
    assert reason in outcome.reason


def test_a_conviction_is_told_in_the_checkers_words(folder):
    report = folder.report(engine="trace", history=BAD, property="lost-flushed-write", show=True)
    assert report.story[0].startswith("lost-flushed-write: ")
    assert any("line" in line and "crash" in line for line in report.story)


def test_a_live_run_is_never_cached(folder):
    folder.claims({"engine": "trace", "command": f"echo ran >> log; {COPY}"})
    assert [folder.run()[0].outcome.status for _ in range(2)] == ["passed"] * 2
    assert (folder.path / "log").read_text() == "ran\nran\n"


@pytest.mark.parametrize(
    ("then", "timeout", "status"), [(COPY, 200, "passed"), ("sleep 600", 5, "undecided")]
)
def test_even_a_daemon_is_killed_afterwards(folder, then, timeout, status):
    daemon = "(setsid sh -c 'echo $$ > pid; exec sleep 600' &); until [ -s pid ]; do :; done"
    outcome = folder.outcome(engine="trace", command=f"{daemon}; {then}", timeout=timeout)
    assert outcome.status == status
    assert not psutil.pid_exists(int((folder.path / "pid").read_text()))


def test_a_table_names_each_wrong_cell(folder):
    folder.write("v.tsv", f"file\tlinux\tstrict\n{GOOD}\tconsistent\tviolation\n")
    outcome = folder.outcome(engine="trace", table="v.tsv")
    assert outcome.status == "failed"
    assert outcome.reason == f"{GOOD} under strict: consistent, but the table says violation"


def test_a_table_as_a_spreadsheet_saves_it(folder):
    folder.write("v.tsv", f"Linux\tFile\tSTRICT\t\nConsistent\t{GOOD}\tViolation\t\n")
    outcome = folder.outcome(engine="trace", table="v.tsv")
    assert outcome.reason == f"{GOOD} under strict: consistent, but the table says violation"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file\tlinux\n", "lists no history"),
        (f"file\n{GOOD}\n", "v.tsv:1: the heading"),
        (f"file\tlinux\n\n{GOOD}\tfine\n", "v.tsv:3: linux needs .* not 'fine'"),
        (f"file\tlinux\tstrict\n{GOOD}\tconsistent\n", "v.tsv:2: strict needs"),
        (f"file\tlinux\tstrikt\n{GOOD}\tconsistent\tconsistent\n", "not 'strikt'"),
        (f"file\tlinux\n{GOOD}\tconsistent\tviolation\n", "under no heading"),
        ("file\tlinux\nabsent\tviolation\n", "v.tsv:2: there is no file"),
    ],
)
def test_a_table_that_checks_nothing_is_refused(folder, table, cause):
    folder.write("v.tsv", table)
    with pytest.raises(ClaimError, match=cause):
        folder.outcome(engine="trace", table="v.tsv")


def test_tlc_sees_histories_in_the_documented_shape(folder):
    folder.write(
        "h.jsonl",
        '{"type":"invoke","id":1,"op":"write","block":8,"value":7,"count":2,"flags":["FUA"]}\n'
        '{"type":"ok","id":1}\n{"type":"invoke","id":1,"op":"flush"}\n{"type":"fail","id":1}\n'
        '{"type":"crash"}\n{"type":"invoke","id":"r","op":"read","block":8,"count":2}\n'
        '{"type":"ok","id":"r","values":["7","x"]}\n',
    )
    folder.write("H.cfg", "INIT Init NEXT Next INVARIANT AsDocumented")
    folder.write(
        "H.tla",
        """---- MODULE H ----
EXTENDS Histories
VARIABLE h
Init == h = Histories[1]
Next == UNCHANGED h
Invoke(id, op, block, count, values, flags) == [type |-> "invoke", id |-> id, op |-> op,
    block |-> block, count |-> count, values |-> values, flags |-> flags]
AsDocumented == h = [name |-> "h", knownInitial |-> FALSE, initial |-> "",
    verdict |-> [m \\in {"durable-cut", "linux", "strict"} |-> "violation"],
    events |-> <<Invoke("1", "write", 8, 2, <<"7", "7">>, {"fua"}),
                 [type |-> "ok", id |-> "1", values |-> <<>>],
                 Invoke("1", "flush", 0, 0, <<>>, {}), [type |-> "fail", id |-> "1"],
                 [type |-> "crash"], Invoke("r", "read", 8, 2, <<>>, {}),
                 [type |-> "ok", id |-> "r", values |-> <<"7", "x">>]>>]
====""",
    )
    assert folder.outcome(spec="H.tla", histories="h.jsonl").status == "passed"
    folder.edit("h.jsonl", '"x"', '"7"')
    assert folder.outcome(spec="H.tla", histories="h.jsonl").status == "failed"
