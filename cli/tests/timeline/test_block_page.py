"""The page of a block history, in the browser."""

import json

import pytest

from durcut._timeline import Series, block_page, parts, write_page
from durcut.checker._snapshot import Snapshot

HEADER = {"durcut": 1, "initial": "0"}
CRASH = {"type": "crash"}
MARKUP = '</script><img src=x onerror=alert(1)><!--$script\u202e\x1b&amp;"'


def request(op, answer=None, **fields):
    return [
        {"type": "invoke", "id": 1, "op": op} | fields,
        {"type": "ok", "id": 1} | (answer or {}),
    ]


def write(block, value="a", **fields):
    return request("write", block=block, value=value, **fields)


def read(block, value):
    return request("read", {"value": value}, block=block)


def two_losses(filler=100):
    """Blocks 5 and 6 are written on lines 2 and 4, and found empty on the last four."""
    others = [event for block in range(filler) for event in write(100 + block)]
    written = [HEADER, *write(5), *write(6), *others, *request("flush")]
    return [*written, CRASH, *read(5, "0"), *read(6, "0")]


def test_a_violation_is_drawn_beside_its_explanation(show, litmus):
    tab = show(litmus("flushed-write-lost"))
    assert tab.text("#verdict") == "violation"
    assert "flushed write on line 2 was lost" in tab.text("#summary")
    assert tab.page.locator(".step .badge").all_inner_texts() == ["1", "2", "3", "4"]
    bars = tab.bars()
    for start, end, badge in [(2, 3, "1"), (4, 5, "2"), (7, 8, "4")]:
        bar = bars[start]
        assert [bar["left"], bar["right"]] == pytest.approx([tab.x(start), tab.x(end)], abs=1)
        assert bar["step"]["badge"] == badge
        assert tab.colour(bar["right"] - 9, bar["top"]) == "bad"
    assert tab.colour(bars[2]["right"] - 9, bars[2]["top"] + 3) == "write"
    assert tab.colour(bars[7]["right"] - 9, bars[7]["top"] + 3) == "read"

    below_the_lanes = 400
    assert tab.colour(bars[4]["left"], below_the_lanes) == "band"
    assert tab.colour(tab.x(6), below_the_lanes) == "bad"

    lines = litmus("flushed-write-lost").read_text().splitlines()
    told = tab.hover(*tab.middle(7))
    assert told.splitlines()[-4:] == ["line 7", lines[6], "line 8", lines[7]]
    assert tab.hover(tab.x(6), below_the_lanes).splitlines() == ["crash", "line 6", lines[5]]


def test_a_pass_shows_what_had_to_survive(show):
    unanswered = {"type": "invoke", "id": 2, "op": "write", "block": 9, "value": "c"}
    tab = show([HEADER, *write(1), *request("flush"), unanswered, *write(2), CRASH, *read(1, "a")])
    assert tab.text("#verdict") == "consistent"
    assert "1 durable write read back" in tab.text("#notes")
    bars = tab.bars()
    rims = {at: tab.colour(bar["left"] + 20, bar["top"] - 2) for at, bar in bars.items()}
    assert rims == {2: "cut", 4: "cut", 6: None, 7: None, 10: None}
    assert [tab.colour(tab.x(at), 400) for at in (3.5, 7.5, 9)] == ["flushed", None, "ink"]
    assert bars[6]["right"] == pytest.approx(tab.x(9), abs=1)
    assert bars[6]["lane"] != bars[7]["lane"]
    assert "In the durable cut of the crash on line 9" in tab.hover(*tab.middle(2))
    assert "Never answered" in tab.hover(*tab.middle(6))
    assert "Nothing requires it to survive" in tab.hover(*tab.middle(7))


def test_requests_that_overlap_never_share_a_lane(show, litmus):
    tab = show(litmus("x").parents[1] / "recorded" / "fio-nbdkit-writeback.jsonl")
    bars = list(tab.bars().values())
    assert len(bars) == 65
    for lane in {bar["lane"] for bar in bars}:
        edges = [bar[edge] for bar in bars if bar["lane"] == lane for edge in ("left", "right")]
        assert edges == sorted(edges)
    depth = max(sum(it["left"] <= bar["left"] < it["right"] for it in bars) for bar in bars)
    assert len({bar["lane"] for bar in bars}) == depth


def test_jumping_zooming_and_filtering(show):
    tab = show(two_losses())
    page = tab.page
    assert set(tab.bars()) == {2, 206, 209}
    assert min(bar["right"] - bar["left"] for bar in tab.bars().values()) > 80
    assert tab.text("#status") == "3 of 105 requests"
    tab.press("n")
    assert "line 4 was lost" in tab.text("#summary")
    assert set(tab.bars()) == {4, 206, 211}
    page.click("#next")
    assert "line 2 was lost" in tab.text("#summary")

    page.click("#whole")
    page.fill("#filter", "6, 0x64 - 101")
    assert set(tab.bars()) == {2, 206, 209} | {4, 211, 6, 8}
    page.fill("#filter", "7-3")
    assert "give blocks such as" in tab.text("#status")
    page.fill("#filter", "")
    assert len(tab.bars()) == 105

    first, last = tab.ticks()
    x = round(tab.x(100))
    page.mouse.move(*tab.on_screen(x, 300))
    page.mouse.wheel(0, -200)
    page.wait_for_function("() => timeline.view.from > 10")
    assert tab.ticks()[1] - tab.ticks()[0] == pytest.approx((last - first) / 2)
    assert tab.x(100) == pytest.approx(x, abs=2)
    page.mouse.down()
    page.mouse.move(*tab.on_screen(x + 50, 300))
    page.mouse.up()
    assert tab.x(100) == pytest.approx(x + 50, abs=2)

    page.click("#overview", position={"x": 850, "y": 15})
    assert tab.ticks()[1] > 212

    page.fill("#line", "150")
    page.press("#line", "Enter")
    assert 140 < tab.ticks()[0] < 150 < tab.ticks()[1] < 160
    page.click(".step >> nth=0")
    assert 2 in tab.bars()
    assert tab.ticks()[1] < 20


def test_the_address_names_a_violation(show):
    assert "line 4 was lost" in show(two_losses(), fragment="#violation=2").text("#summary")


def test_the_filter_tells_apart_the_last_blocks(show):
    last = 2**64 - 1
    tab = show([*write(last), *write(last - 1), *request("discard", block=1, count=last - 1)])
    for block, shown in [(last, {1}), (last - 1, {3, 5}), (2**32, {5}), (0, set())]:
        tab.page.fill("#filter", str(block))
        assert set(tab.bars()) == shown


def test_text_stays_text(show, tmp_path):
    history = tmp_path / "<b>$style&amp;.jsonl"
    events = [HEADER, *write(0, MARKUP, note=MARKUP), *write(0, "<i>"), *read(0, MARKUP)]
    history.write_text("".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events))
    tab = show(history)
    assert tab.text("#file") == str(history)
    assert '"</script><img src=x onerror=alert(1)>' in tab.text("#summary")
    assert '"<i>"' in tab.text("#lists")
    told = tab.hover(*tab.middle(2))
    assert "</script><img src=x onerror=alert(1)><!--$script\\u{202e}" in told
    assert "\u202e" not in told
    assert tab.page.locator("img, i, #file *").count() == 0


def test_on_a_phone(show):
    tab = show(two_losses(), phone=True, color_scheme="dark")
    page = tab.page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert all(0 < bar["left"] < bar["right"] < 344 for bar in tab.bars().values())
    page.touchscreen.tap(*tab.on_screen(*tab.middle(209)))
    assert '"op": "read", "block": 5' in tab.text("#tooltip")
    box = page.locator("#tooltip").bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= 360

    page.tap("#whole")
    first, last = tab.ticks()
    touch = page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", 40), ("touchMove", 80), ("touchMove", 120)]:
        fingers = [tab.on_screen(170 + side * spread, 200) for side in (-1, 1)]
        points = [{"x": x, "y": y} for x, y in fingers]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert tab.ticks()[1] - tab.ticks()[0] == pytest.approx((last - first) / 3, rel=0.1)


def test_a_series_is_drawn_over_time_and_keeps_its_peak(visit, tmp_path):
    events = [event for block in range(2000) for event in write(block)]
    for line, event in enumerate(events, 1):
        event["time"] = 10**18 + line * 1000 + (10**9 if line > 1000 else 0)
    lines = range(1, 4001)
    values = [3 << 20 if line == 777 else 1 << 20 for line in lines]
    page = block_page(Snapshot.of(events), series=[Series("at risk", "bytes", lines, values)])
    write_page(page, tmp_path / "page.html")
    tab = visit(tmp_path / "page.html")
    assert tab.page.is_hidden("#verdict")
    assert tab.x(1001) - tab.x(1000) > 1000  # the idle second
    assert tab.hover(tab.x(1000.5), 60).startswith("at risk: 1 MiB\nline 1000, 50")
    tab.page.select_option("#scale", "lines")
    tab.page.click("#whole")
    assert tab.x(1001) - tab.x(1000) < 1
    peak = int(tab.x(777))
    assert tab.hover(peak, 60).startswith("at risk: 3 MiB")
    assert [tab.colour(x, 42) for x in (peak, peak + 3)] == ["series", None]


def test_a_history_too_long_for_a_page_keeps_its_violations(visit, tmp_path, monkeypatch):
    limits = {"REQUESTS_PER_PART": 10, "MOST_REQUESTS": 35}
    for name, limit in (limits | {"SOURCE_BYTES_PER_PART": 500, "MOST_SOURCE_BYTES": 1}).items():
        monkeypatch.setattr(parts, name, limit)
    snapshot = Snapshot.of(two_losses())
    write_page(block_page(snapshot, snapshot.check(None)), tmp_path / "page.html")
    tab = visit(tmp_path / "page.html")
    assert "holds 35 of the 105 requests" in tab.text("#notes")
    assert '"op": "read", "block": 5' in tab.hover(*tab.middle(209))
    tab.page.fill("#filter", "")
    tab.page.click("#whole")
    assert 100 not in tab.bars()
    told = tab.hover(*tab.middle(200))
    assert told.startswith('write 197 ← "a"')
    assert "(not in this page)" in tab.hover(*tab.middle(184))


def test_a_million_requests_open_on_the_violation(check, visit, tmp_path):
    def writes(blocks):
        pair = (
            '{"type":"invoke","id":1,"op":"write","block":%d,"value":"a"}\n{"type":"ok","id":1}\n'
        )
        return "".join(pair % block for block in blocks)

    def lines(*events):
        return "".join(json.dumps(event) + "\n" for event in events)

    history, page = tmp_path / "history", tmp_path / "page.html"
    lost = lines(*request("flush"), CRASH, *read(300_000, "0"))
    history.write_text(lines(HEADER) + writes(range(900_000)) + lost + writes(range(99_998)))
    assert check(history, "--html", page)[0] == 1
    witness = {600_002, 1_800_002, 1_800_005}

    # The opening picture needs only the start of the file, however long the rest takes to read.
    head = tmp_path / "head.html"
    head.write_bytes(page.read_bytes()[: page.stat().st_size // 20])
    tab = visit(head)
    assert set(tab.bars()) == witness
    assert '"block":300000' in tab.hover(*tab.middle(600_002))
    assert "this file is cut short" in tab.text("#status")

    tab = visit(page)
    assert tab.text("#status") == "3 of 1,000,000 requests"
    assert set(tab.bars()) == witness
    tab.page.fill("#line", "1234568")
    tab.page.press("#line", "Enter")
    assert '"block":617283' in tab.hover(*tab.middle(1_234_568))
    tab.press("0")
    assert 400 < len(tab.bars()) < 2000  # about one for each pixel
