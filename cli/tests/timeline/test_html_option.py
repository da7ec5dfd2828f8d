"""`--html` as a shell uses it."""

import gzip
import json
import re

import pytest

from durcut._timeline import document
from durcut._timeline.blocks import block_page
from durcut._timeline.clock import clock
from durcut.checker._snapshot import Snapshot


def manifest(page):
    return json.loads(re.search(r'id="manifest">(.*?)</script>', page.read_text())[1])


def test_the_page_changes_neither_the_output_nor_the_status(check, litmus, tmp_path):
    for name in ("flushed-write-lost", "read-sees-write"):
        assert check(litmus(name), "--html", tmp_path / "page") == check(litmus(name))
        assert name in manifest(tmp_path / "page")["file"]
    assert [path.name for path in tmp_path.iterdir()] == ["page"]


def test_a_compressed_pipe_in_utf_16_keeps_its_lines(check, visit, litmus, tmp_path):
    lines = litmus("flushed-write-lost").read_text().splitlines()
    saved = gzip.compress("\r\n\r\n".join(lines).encode("utf-16"))
    assert check("-", "--html", tmp_path / "page.html", input=saved)[0] == 1
    tab = visit(tmp_path / "page.html")
    assert tab.hover(*tab.middle(13)).splitlines()[-4:] == [
        "line 13",
        lines[6],
        "line 15",
        lines[7],
    ]


def test_a_history_without_requests_has_a_page(show):
    assert show([{"type": "crash"}]).text("#status") == "0 requests"


def test_a_request_that_is_lost_on_many_blocks_is_one_violation(check, litmus, tmp_path):
    wide = litmus("flushed-write-lost").read_bytes().replace(b'"block":0', b'"block":0,"count":8')
    check("-", "--html", tmp_path / "page", input=wide)
    [finding] = manifest(tmp_path / "page")["findings"]
    assert finding["title"] == "lost-flushed-write, block 0 and 7 more"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--html", "history"], "would overwrite it"),
        (["--html", "page", "--witness", "./page"], "name one file"),
        (["--html", "page", "history"], "one history at a time"),
        (["--html", "-"], "name of a file"),
        (["--html", "no/such/folder"], "cannot write the page to no/such/folder: No such file"),
        (["--html", "."], "cannot write the page to .: Is a directory"),
        (["--html", "page", "--memory", "1K"], "outgrew the memory limit"),
    ],
)
def test_bad_usage_is_status_2_and_writes_nothing(check, litmus, tmp_path, arguments, cause):
    history = litmus("flushed-write-lost").read_text() + '{"type":"crash"}\n' * 100
    (tmp_path / "history").write_text(history)
    status, _, err = check(*arguments, "history", cwd=tmp_path)
    assert status == 2
    assert cause in err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"history": history}


def test_an_interrupted_page_leaves_the_old_one(litmus, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "page").write_text("old")
    monkeypatch.setattr(document, "_element", interrupt)
    with pytest.raises(KeyboardInterrupt):
        document.write_page(block_page(Snapshot.of(litmus("stale-read"))), tmp_path / "page")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"page": "old"}


def test_the_clock_outlasts_jitter_restarts_and_nonsense():
    times = [100, 130, 120, "soon", None, 140, 5, 25, float("inf")]
    source = "".join(json.dumps({"time": time}) + "\n" for time in times).encode()
    assert clock(source, crashes=[7]) == [(1, 0), (2, 30), (3, 30), (6, 40), (7, 40), (8, 60)]
    assert clock(b'{"time":5}\n{"time":5}\n', crashes=[]) == []
