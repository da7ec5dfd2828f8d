import pytest

from durcut.harness._conform.lines import LogError
from durcut.harness._conform.log import parse_log, read_log


def content(log):
    return log.f, {n: [(s.seq, s.action, s.fields) for s in own] for n, own in log.steps.items()}


SAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.strip().encode(),
    "blank lines": lambda text: text.replace("\n", "\n\n  ").encode(),
    "doubles": lambda text: text.replace(": 1,", ": 1.0,").encode(),
    "fields of its own": lambda text: text.replace('"seq"', '"time": 0.5, "seq"').encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(sample, tmp_path, form):
    (tmp_path / "run.JSONL").write_bytes(SAVED[form](sample.text()))
    log = read_log([tmp_path])
    assert (content(log), log.cut_off) == (content(sample.log()), [])


def test_files_may_be_apart_joined_or_named_twice(sample, tmp_path):
    for name, text in sample.files().items():
        (tmp_path / name).write_text(text)
    (tmp_path / "notes.txt").write_text("not a log")
    joined = parse_log([("all", "".join(sample.files().values()))])
    apart = read_log([tmp_path, tmp_path / "b.jsonl"])
    assert content(apart) == content(joined) == content(sample.log())


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ('"durcut_protocol": 1', '"durcut_protocol": 2', 1, "reads version 1 of the format, not 2"),
        ('"durcut_protocol"', '"durcut"', 1, "a block history, for `durcut check`"),
        ('"durcut_protocol"', '"version"', 1, "starts with a header"),
        ('"f": 1', '"f": true', 1, "`f` must be a whole number, 0 or more, not true"),
        ('"MatchA"', '"MATCHA"', 2, "did you mean Match"),
        ('["p", "b"]', '["p", "p"]', 2, "`members` must be a list of distinct names"),
        ('["p", "b"]', '["p", ["b"]]', 2, "`members` must be a list of distinct names"),
        ('"matchmaker"', '"mm"', 3, 'but here "mm" takes MatchB'),
        ('"seq": 2, "node": "p"', '"seq": 1, "node": "p"', 4, "is also in run, line 2"),
        ('"seq": 2, "node": "p"', '"seq": 99, "node": "p"', 6, "follows its step 99"),
        ("[0, 0]", "[0]", 5, "`copy` must be [ballot, index], not [0]"),
        ('"index": 0}', '"index": 0.5}', 7, "`index` must be a whole number"),
        ('"index": 0}', '"index": 0', 7, "not JSON"),
        ('["fua"]', '["FUA"]', 9, '"fua" or "preflush"'),
        (', "flags": ["fua"]', "", 9, "`flags` is missing"),
        ('{"b": 0}', "[" * 100_000, 8, "nests too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named_with_its_line(sample, old, new, line, cause):
    with pytest.raises(LogError) as raised:
        parse_log([("run", sample.text().replace(old, new, 1))])
    assert (raised.value.file, raised.value.line) == ("run", line)
    assert cause in raised.value.cause


def test_files_must_agree_on_f(sample):
    with pytest.raises(LogError, match="two, line 1: f is 2 here, but 1 in one"):
        parse_log([("one", sample.text()), ("two", '{"durcut_protocol":1,"f":2}')])


def test_a_path_with_no_log_is_an_error(tmp_path):
    with pytest.raises(LogError, match=r"the folder has no \.jsonl file"):
        read_log([tmp_path])
    with pytest.raises(LogError, match="absent: No such file"):
        read_log([tmp_path / "absent"])
