"""Times the timeline of a million requests beside that of a thousand, in Chromium.

All times are processor time. The browser's is that of the page's own thread.
"""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import LOSS, MILLION, Case
from playwright.sync_api import Browser, sync_playwright
from prepare import build_generator, generate

DURCUT = Path(sys.executable).with_name("durcut")
CASES = [
    Case("timeline-1k", 1000, "--crashes 2 --blocks 64", LOSS),
    Case("crashes-violation-1M", MILLION, "--crashes 1000", LOSS),
]
RUNS = 3

# The long history's first picture may take this many times as long as the short one's.
OPENING_COST = 3.0

DRAW_EVERYTHING = """() => {
    timeline.setFilter("");
    timeline.showWhole();
    timeline.draw();
    performance.mark("before redraw");
    timeline.draw();
    performance.mark("after redraw");
}"""


def check_seconds(*arguments: str | Path) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    if subprocess.run([DURCUT, "check", *arguments], stdout=subprocess.DEVNULL).returncode != 1:
        sys.exit(f"durcut missed the violation in {arguments[0]}")
    return used() - before


def browser_seconds(browser: Browser, page: Path) -> tuple[float, float, float]:
    """Until the first picture, until all requests are there, and to draw them all once more."""
    tab = browser.new_page(offline=True)
    tab.set_default_timeout(300_000)
    browser.start_tracing(page=tab, categories=["blink.user_timing"])
    tab.goto(page.as_uri())
    tab.wait_for_function("() => window.timeline?.isLoaded", polling=200)
    tab.evaluate(DRAW_EVERYTHING)
    events = json.loads(browser.stop_tracing())["traceEvents"]
    tab.close()
    at = {event["name"]: event["tts"] / 1e6 for event in events if "tts" in event}
    return at["first picture"], at["whole history"], at["after redraw"] - at["before redraw"]


def measure(browser: Browser, history: Path, page: Path) -> list[float]:
    runs = [
        (
            check_seconds(history),
            check_seconds(history, "--html", page),
            *browser_seconds(browser, page),
        )
        for _ in range(RUNS)
    ]
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is missing; run `make setup`")
    generator = build_generator()
    heads = ("history", "page", "check", "--html", "first picture", "all loaded", "redraw all")
    print(f"{'requests':>9}", *(f"{head:>13}" for head in heads))
    openings = []
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for case in CASES:
            history, page = generate(case, generator)[0], Path(folder, "page.html")
            seconds = measure(browser, history, page)
            openings.append(seconds[2])
            sizes = (f"{file.stat().st_size / 1e6:>10.1f} MB" for file in (history, page))
            print(f"{case.requests:>9,}", *sizes, *(f"{each:>11.2f} s" for each in seconds))
    cost = openings[1] / openings[0]
    print(f"\nThe first picture takes {cost:.1f} times as long; the limit is {OPENING_COST:g}.")
    sys.exit(cost > OPENING_COST)


if __name__ == "__main__":
    main()
