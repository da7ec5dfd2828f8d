"""Pages made by the command, and opened from files in Chromium."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

DURCUT = Path(sys.executable).with_name("durcut")
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


class Tab:
    """What a user sees and does. Only the places of things come from the page's own objects."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        """Waits until all that was asked for has been unpacked and drawn."""
        self.page.evaluate("""async () => {
            const { dataset } = document.getElementById("status");
            const busy = () => !(window.timeline?.isLoaded || dataset.error)
                || timeline.isDrawPending || [...timeline.store.texts.values()].includes(null);
            do await new Promise(requestAnimationFrame);
            while (busy());
        }""")
        return self

    def text(self, selector):
        return self.settle().page.inner_text(selector)

    def press(self, key):
        self.page.locator("#plot").press(key)
        self.settle()

    def ticks(self):
        return self.settle().page.evaluate("timeline.view.ticks")

    def bars(self):
        """Those in view, by the tick of their invocation."""
        bars = self.settle().page.evaluate(
            "timeline.plot.bars.map((bar) => [timeline.store.start[bar.row], bar])"
        )
        return dict(bars)

    def x(self, tick):
        return self.settle().page.evaluate("(tick) => timeline.view.x(tick)", tick)

    def middle(self, tick):
        bar = self.bars()[tick]
        return (bar["left"] + bar["right"]) / 2, bar["top"] + bar["height"] / 2

    def on_screen(self, x, y):
        box = self.page.locator("#plot").bounding_box()
        return box["x"] + x, box["y"] + y

    def hover(self, x, y):
        self.page.mouse.move(*self.on_screen(x, y))
        return self.text("#tooltip")

    def colour(self, x, y):
        """The name that the style sheet has for this pixel's colour, if any."""
        return self.settle().page.evaluate(
            """([x, y]) => {
                const copy = new OffscreenCanvas(1, 1).getContext("2d");
                copy.drawImage(timeline.plot.canvas, -Math.floor(x), -Math.floor(y));
                const pixel = copy.getImageData(0, 0, 1, 1).data.slice(0, 3);
                const hex = [...pixel].map((byte) => byte.toString(16).padStart(2, "0")).join("");
                const names = "read write other flush cut flushed good bad doubt series ink band";
                return names.split(" ").find((name) => timeline.plot.colour(name) === `#${hex}`);
            }""",
            [x, y],
        )


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page raises, logs, or asks for anything else."""
    contexts, trouble = [], []

    def visit(path, phone=False, fragment="", **options):
        contexts.append(
            browser.new_context(offline=True, **(PHONE if phone else DESKTOP), **options)
        )
        page, address = contexts[-1].new_page(), path.as_uri()
        page.set_default_timeout(120_000)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("dialog", trouble.append)
        page.on("request", lambda asked: asked.url == address or trouble.append(asked.url))
        page.goto(address + fragment)
        return Tab(page).settle()

    yield visit
    for context in contexts:
        context.close()
    assert trouble == []


@pytest.fixture
def check():
    def check(*arguments, **options):
        done = subprocess.run([DURCUT, "check", *arguments], capture_output=True, **options)
        assert b"internal error" not in done.stderr
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return check


@pytest.fixture
def show(check, visit, tmp_path):
    """Checks a file, a text or a list of events, and opens its page."""

    def show(history, *arguments, **options):
        if isinstance(history, list):
            history = "".join(json.dumps(event) + "\n" for event in history)
        if isinstance(history, str):
            (tmp_path / "history").write_text(history)
            history = tmp_path / "history"
        status, _, err = check(history, "--html", tmp_path / "page.html", *arguments)
        assert status != 2, err
        return visit(tmp_path / "page.html", **options)

    return show


@pytest.fixture
def litmus():
    return lambda name: Path(__file__).parents[3] / "traces" / "litmus" / f"{name}.jsonl"
