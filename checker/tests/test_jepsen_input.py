"""Jepsen's formats, as people have them."""

import csv
import gzip
import json
from pathlib import Path

import pytest

import durcut
from durcut import HistoryError, check_linearizable
from durcut.checker._general import Written, check_any

PUBLISHED = Path(__file__).parents[3] / "shared" / "histories" / "porcupine"


def entries(seen):
    return [
        (0, "invoke", "write", 1),
        (0, "ok", "write", 1),
        (1, "invoke", "write", 2),
        (1, "info", "write", 2),
        (2, "invoke", "write", 3),
        (2, "fail", "write", 3),
        (0, "invoke", "read", None),
        (0, "ok", "read", seen),
    ]


def edn(seen, extra=""):
    rows = [(p, kind, f, "nil" if value is None else value) for p, kind, f, value in entries(seen)]
    return [
        f"{{:process {p}, :type :{kind}, :f :{f}, :value {v}{extra}}}" for p, kind, f, v in rows
    ]


def objects(seen):
    return [dict(zip(("process", "type", "f", "value"), row, strict=True)) for row in entries(seen)]


def log(seen, prefix="", end="\n"):
    rows = [(p, kind, f, "nil" if value is None else value) for p, kind, f, value in entries(seen)]
    return "".join(f"{prefix}{p}\t:{kind}\t:{f}\t{value}{end}" for p, kind, f, value in rows)


NEMESIS = '{:process :nemesis, :type :info, :f :start, :value [:isolated {"n1" #{"n2" "n3"}}]}'
ERROR = (
    r' :error [:timeout {:via [{:type java.io.IOException, :message "a \"}\" ;\né"}]'
    r' :at #inst "2020-01-01", :c \}, :o #object[Foo 0x1f "x"], :r 1/3, :n ##NaN, :p #"\d"}]'
)
FORMS = {
    "map per line": lambda seen: "\n".join(edn(seen)),
    "vector": lambda seen: "[" + "\n ".join(edn(seen)) + "]",
    "list on one line": lambda seen: "(" + " ".join(edn(seen)) + ")",
    "comments": lambda seen: "; {:a\n[#_{:process 9} " + " ; ]\n".join(edn(seen)) + "]",
    "nested errors": lambda seen: "\n".join(edn(seen, ERROR)),
    "records": lambda seen: "\n".join("#jepsen.history.Op" + line for line in edn(seen)),
    "nemesis": lambda seen: "\n".join([NEMESIS, *edn(seen), NEMESIS]),
    "json array": lambda seen: json.dumps(objects(seen), indent=2),
    "json lines": lambda seen: "\n".join(map(json.dumps, objects(seen))),
    "history.txt": log,
    "old log": lambda seen: log(seen, "INFO  jepsen.util - "),
    "log in colour": lambda seen: log(seen, "\x1b[34mINFO jepsen.util - ", "\x1b[0m\n"),
    "log with named processes": lambda seen: log(seen, "INFO jepsen.util - client-"),
    "log with old Mac line ends": lambda seen: log(seen, end="\r"),
    "log with a long set-up": lambda seen: (
        "2020-01-01 10:00:00,000 INFO [main] jepsen.core: installing\n" * 6000
        + "INFO jepsen.util - :nemesis\t:info\t:start\tCut off {:n1 #{:n2\n"
        + log(seen, "2020-01-01 10:00:01,000 INFO [worker 1] jepsen.util: ")
    ),
}


def saved(tmp_path, content):
    path = tmp_path / "history"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_each_form_has_the_same_meaning(form, tmp_path):
    results = [check_linearizable(saved(tmp_path, FORMS[form](seen))) for seen in (1, 2, 3)]
    assert [result.verdict for result in results] == ["consistent", "consistent", "violation"]
    assert {(r.model, r.tested.ok, r.tested.failed, r.tested.unknown) for r in results} == {
        ("register", 2, 1, 1)
    }
    assert check_linearizable(saved(tmp_path, results[2].violations[0].witness)).violations
    with pytest.raises(HistoryError, match="this is a Jepsen history"):
        durcut.check(saved(tmp_path, FORMS[form](1)))


@pytest.mark.parametrize("form", ["vector", "json array", "old log"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_how_it_was_saved_does_not_matter(form, save, tmp_path):
    plain = check_linearizable(saved(tmp_path, FORMS[form](3))).violations[0]
    other = check_linearizable(saved(tmp_path, save(FORMS[form](3)))).violations[0]
    assert (other.lines, other.order, other.next) == (plain.lines, plain.order, plain.next)


def write_then_read(written, read):
    write = f"0 :invoke :write {written}\n0 :ok :write {written}\n"
    return write + f"0 :invoke :read nil\n0 :ok :read {read}"


@pytest.mark.parametrize(
    ("written", "read", "same"),
    [
        ("{:a 1 :b #{1 2}}", "{:b #{2 1}, :a 1}", True),
        ("(1 2)", "[1 2]", True),
        ("7", "7N", True),
        ('"é"', r'"\u00e9"', True),
        ("1", '"1"', False),
        (":a", '"a"', False),
        ("false", "nil", False),
        ("18446744073709551616", "18446744073709551617", False),
        ('#uuid "a"', '#uuid "b"', False),
    ],
)
def test_values_are_equal_as_in_clojure(written, read, same, tmp_path):
    assert bool(check_linearizable(saved(tmp_path, write_then_read(written, read)))) == same


@pytest.mark.parametrize("text", ["[]\n", "()"])
def test_an_empty_history_is_refused_as_such(text, tmp_path):
    with pytest.raises(HistoryError, match="there is no operation"):
        check_any(saved(tmp_path, text))


def test_an_initial_number_compares_as_the_historys_do(tmp_path):
    path = saved(tmp_path, "0 :invoke :read nil\n0 :ok :read 0.0\n")
    assert check_linearizable(path, initial=Written("0.0"))
    assert not check_linearizable(path, initial=Written("0"))
    as_json = [{"process": 0, "type": kind, "f": "read", "value": 0.0} for kind in ("invoke", "ok")]
    assert check_linearizable(as_json, initial=0.0) and check_linearizable(as_json, initial=0)


def test_bytes_that_are_not_utf8_stay_apart(tmp_path):
    for read, same in ('"é"', True), ('"è"', False):
        path = saved(tmp_path, write_then_read('"é"', read).encode("latin-1"))
        assert bool(check_linearizable(path)) == same


INVOKE = "{:process 0 :type :invoke :f :read}\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "there is no operation"),
        ("0 :invoke :read nil\n0 :okay :read 1\n", 2, "the :type is :okay"),
        (INVOKE + INVOKE, 2, "process 0 invokes again, but its operation on line 1"),
        (INVOKE + "{:process 1 :type :ok :f :read}\n", 2, "process 1 has no operation"),
        (INVOKE + "{:process 0 :type :ok :f :write}\n", 2, "another :f"),
        (INVOKE + "{:process 0 :type :okay :f :read}\n", 2, "the :type is :okay"),
        (INVOKE + "{:type :ok :f :read}\n", 2, "no :process"),
        (INVOKE + "{:process 0 :type :ok :value}\n", 2, "a key without a value"),
        (INVOKE + "{:process 0 :value 1 :value 2}\n", 2, ":value twice"),
        (INVOKE + '{:process 0 :value "a}\n' + INVOKE, 2, "never closed"),
        ("[" + INVOKE, 1, r"this \[ is never closed"),
        (INVOKE + "{:value " + "[" * 10_000 + "\n", 2, "nest more than"),
        (INVOKE + "{:process 1 :type :invoke :f :pop}", 2, "no built-in model has :pop"),
        (INVOKE + "{:process 1 :type :invoke :f :cas :value 3}", 2, r"must be \[from to\]"),
        (INVOKE + "{:process 1 :type :invoke :f :read :key 1}", 1, "has no :key"),
        (INVOKE + "{:process 1 :type :invoke :f :read :value [1 nil]}", 1, "as on line 2"),
        ('[{"process": 0, "type": "invoke", "f": "read"},\n{oops}]', 2, "not JSON"),
        (gzip.compress(INVOKE.encode())[:-9], None, "damaged or cut short"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_bad_input_names_its_line_and_cause(text, line, cause, tmp_path):
    with pytest.raises(HistoryError, match=cause) as caught:
        check_linearizable(saved(tmp_path, text))
    assert line in (None, caught.value.line)


@pytest.mark.parametrize("form", ["map per line", "json lines"])
def test_a_last_line_that_is_cut_off_is_dropped_with_a_warning(form, tmp_path):
    result = check_linearizable(saved(tmp_path, FORMS[form](3)[:-4]))
    assert result and result.warnings[0] == "line 8 is cut off, and was dropped"


def test_the_listing_has_every_call_and_fault(tmp_path):
    listing = check_linearizable(saved(tmp_path, FORMS["nemesis"](2)), listing=True).listing
    assert [(c.text, c.outcome, c.line, c.end_line, c.rank) for c in listing.calls] == [
        ("write 1", "ok", 2, 3, 0),
        ("write 2", "info", 4, 5, 1),
        ("write 3", "fail", 6, 7, None),
        ("read -> 2", "ok", 8, 9, 2),
    ]
    assert listing.faults == ((1, 1, "start", NEMESIS), (10, 10, "start", NEMESIS))


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason=f"Porcupine's test data is not in {PUBLISHED}")
def test_every_published_verdict():
    with (PUBLISHED / "verdicts.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert {row["verdict"] for row in rows} == {"consistent", "violation"}
    for row in rows:
        result = check_linearizable(PUBLISHED / row["file"])
        assert (result.model, result.verdict) == (row["model"], row["verdict"]), row["file"]
