"""Files as people have them give the clean verdict; bad input names its line and cause."""

import gzip
import json
import lzma
from pathlib import Path

import pytest

import durcut

LITMUS = Path(__file__).parents[2] / "traces" / "litmus"
LOST = (LITMUS / "flushed-write-lost.jsonl").read_text()
WRITE = '{"type":"invoke","id":1,"op":"write","block":0,"value":"a"}\n'
READ = '{"type":"invoke","id":1,"op":"read","block":0}\n'


@pytest.fixture
def check(tmp_path):
    def run(content):
        path = tmp_path / "history"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return durcut.check(path)

    return run


def zstd(data):
    """One frame of one uncompressed block: Python 3.11 has no zstd of its own."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def reshaped(change, **options):
    return "".join(json.dumps(change(json.loads(x)), **options) + "\n" for x in LOST.splitlines())


def numbers_as(convert):
    return reshaped(lambda e: {k: convert(v) if isinstance(v, int) else v for k, v in e.items()})


SAVED_AS = {
    "crlf": LOST.replace("\n", "\r\n"),
    "cr": LOST.replace("\n", "\r"),
    "no final line end": LOST.rstrip(),
    "bom": LOST.encode("utf-8-sig"),
    "utf-16": LOST.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + LOST).encode("utf-16-be"),
    "utf-16 without a bom": LOST.encode("utf-16-le"),
    "capitals": LOST.upper(),
    "indented": "".join(f"\t {line} \n" for line in LOST.splitlines()),
    "sorted keys": reshaped(dict, sort_keys=True),
    "other fields": reshaped(lambda e: e | {"time": 1.5e9, "by": {"é": [None, '"}']}}),
    "nulls": reshaped(lambda e: {"count": None, "flags": None} | e),
    "floats": numbers_as(float),
    "numbers as text": numbers_as(str),
    "escapes": LOST.replace('"0"}\n', '"\\u0030"}\n', 1),
    "integer values": LOST.replace('"value":"0"', '"value":0'),
    "gzip": gzip.compress(LOST.encode()),
    "two gzip members": gzip.compress(LOST[:99].encode()) + gzip.compress(LOST[99:].encode()),
    "xz": lzma.compress(LOST.encode()),
    "zstd": zstd(LOST.encode()),
    "gzip of utf-16": gzip.compress(LOST.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_clean_verdict(check, form):
    result = check(SAVED_AS[form])
    [violation] = result.violations
    assert (violation.kind, violation.lines) == ("lost-flushed-write", (2, 3, 4, 5, 6, 7, 8))
    assert "(the initial value)" in violation.story[-1].text
    assert result.warnings == ()


def test_blank_lines_count_in_line_numbers(check):
    [violation] = check("\n" + LOST.replace("\n", "\n \n")).violations
    assert violation.lines == (4, 6, 8, 10, 12, 14, 16)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("zeros", [b"", bytes(512)])
def test_a_last_line_cut_at_any_byte_is_dropped(check, encoding, zeros):
    last = '{"type":"invoke","id":-9,"op":"write","block":0,"value":"é😀\\n","a":[true,1.5e-3]}'
    whole = (LOST + last).encode(encoding)
    # In UTF-16 the last byte is zero, so zeros would make the line whole again.
    for end in range(len(LOST.encode(encoding)) + 1, len(whole) - (encoding == "utf-16")):
        result = check(whole[:end] + zeros)
        assert result.verdict == "violation"
        assert result.warnings == ("line 9 is cut off, and was dropped",), whole[:end]


def test_values_differ_unless_they_are_the_same_string(check):
    def read_back(written, read):
        write = WRITE.replace('"a"', written) + '{"type":"ok","id":1}\n'
        return bool(check(write + READ + f'{{"type":"ok","id":1,"value":{read}}}\n'))

    assert read_back(str(10**40), f'"{10**40}"')
    assert read_back('"é"', '"\\u00e9"')
    assert not read_back(str(10**40), str(10**40 + 1))
    assert not read_back('"a"', '"A"')
    assert not read_back("7", '"07"')
    assert not read_back('""', '" "')


BAD = [
    ("", 1, "empty"),
    ("\n \n", 1, "empty"),
    ('{"type":"inv', 1, "empty but for a line that is cut off"),
    ('{"durcut":2}\n', 1, "format version 2 is later"),
    ('{"durcut":1,"model":"posix"}\n', 1, 'unknown model "posix"'),
    (WRITE + '{"durcut":1}\n', 2, "header may only be the first line"),
    (WRITE.replace("write", "erase"), 1, 'unknown op "erase"'),
    (WRITE.replace("invoke", "info"), 1, 'unknown type "info"'),
    (WRITE.replace("}", ',"flags":["sync"]}'), 1, 'unknown flag "sync"'),
    (WRITE.replace("}", ',"flags":"fua"}'), 1, '"flags" must be a list'),
    (WRITE.replace("}", ',"block":1}'), 1, '"block" twice'),
    (WRITE.replace("}", ',"values":["a"]}'), 1, 'both "value" and "values"'),
    (WRITE.replace("}", ',"count":0}'), 1, "covers no block"),
    (WRITE.replace('"value":"a"', '"values":["a"],"count":2'), 1, '"count" differs'),
    (WRITE.replace('"a"', "1.5"), 1, "a string or an integer, not 1.5"),
    (WRITE.replace(":0", ":-1"), 1, "an integer from 0"),
    (WRITE.replace(":0", f":{2**64}"), 1, "an integer from 0"),
    (WRITE.replace(":0", f':{2**64 - 1},"count":2'), 1, "past the last block"),
    (WRITE.replace('"block":0,', ""), 1, 'no "block"'),
    (WRITE.replace('"id":1,', ""), 1, 'no "id"'),
    (WRITE * 2, 2, "id 1 is still in flight from line 1"),
    (WRITE + '{"type":"ok","id":2}\n', 2, "id 2, which is not in flight"),
    (WRITE + '{"type":"crash"}\n{"type":"fail","id":1}\n', 3, "since the crash on line 2"),
    (READ + '{"type":"ok","id":1,"values":[1,2]}\n', 2, "the read on line 1 has count 1"),
    (WRITE[:20] + "\n" + WRITE, 1, "does not end on this line"),
    (WRITE + "garbage", 2, "expected one JSON object"),
    (WRITE + WRITE.strip() * 2, 2, "trailing characters"),
    (WRITE.encode().replace(b'"a"', b'"\xff"'), 1, "not UTF-8"),
    (WRITE + '{"a":' + "[" * 100_000, 2, "limit of 64 levels"),
    (WRITE + " " * (17 << 20), 2, "limit of 16 MiB"),
    (gzip.compress(WRITE.encode())[:-9], 1, "gzip data is damaged or cut short"),
    (lzma.compress(WRITE.encode())[:-9], 1, "xz data is damaged or cut short"),
    (zstd(WRITE.encode())[:-9], 1, "zstd data is damaged or cut short"),
    (WRITE.encode("utf-32"), 1, "UTF-32"),
]


@pytest.mark.parametrize(("content", "line", "cause"), BAD, ids=[cause for *_, cause in BAD])
def test_bad_input_names_its_line_and_cause(check, content, line, cause):
    with pytest.raises(durcut.HistoryError) as caught:
        check(content)
    assert caught.value.line == line
    assert cause in caught.value.cause


def test_the_first_error_wins_across_batches(check):
    padding = (WRITE + '{"type":"ok","id":1}\n') * 20_000
    with pytest.raises(durcut.HistoryError, match="line 40001: a response to id 5"):
        check(padding + '{"type":"ok","id":5}\n' + padding + "garbage\n")


def test_a_line_may_span_batches(check):
    values = [f"{block:032x}" for block in range(30_000)]
    events = [
        {"type": "invoke", "id": 1, "op": "write", "block": 0, "values": values},
        {"type": "ok", "id": 1},
        {"type": "invoke", "id": 1, "op": "read", "block": 0, "count": len(values)},
        {"type": "ok", "id": 1, "values": [*values[:-1], "other"]},
    ]
    [violation] = check("".join(json.dumps(event) + "\n" for event in events)).violations
    assert (violation.kind, violation.block) == ("stale-read", 29_999)
