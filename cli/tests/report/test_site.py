"""The site, written with no tools and no runs, and opened from files in Chromium."""

import dataclasses
import functools
import html
import json
import os
import posixpath
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from durcut._report import layout, output, plots, words
from durcut._report.site import Site
from durcut.harness._claims import latest
from durcut.harness._claims.claim import Outcome
from durcut.harness._review import catalogue, recorded, results

DURCUT = Path(sys.executable).with_name("durcut")
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
KINDS = [
    "index.html",
    "papers/rollbaccine.html",
    "findings/index.html",
    "findings/D2.html",
    "claims/tamarin-log-c1-reused-value.html",
    "overview/attacks.html",
    "overview/benchmarks.html",
    "overview/scope.html",
    "manual/index.html",
    "manual/tutorial.html",
    "source/specs.dog.Dog.tla.html",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("review")
    folder = home / "my sité #1"
    bare = os.environ | {"PATH": "", "DURCUT_CACHE": str(home / "cache")}
    done = subprocess.run([DURCUT, "report", "-o", folder, "--json"], env=bare, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    counts = json.loads(done.stdout)
    assert counts["here"] == counts["failed"] == 0 < counts["release"]
    return folder


@pytest.fixture
def tab(browser):
    """The test fails if a page raises, logs, or asks for anything but a file beside it."""
    contexts, trouble = [], []

    def tab(folder, **options):
        contexts.append(
            browser.new_context(offline=True, base_url=f"{folder.as_uri()}/", **options)
        )
        page, home = contexts[-1].new_page(), folder.as_uri()
        page.set_default_timeout(120_000)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda asked: asked.url.startswith(home) or trouble.append(asked.url))
        return page

    yield tab
    for context in contexts:
        context.close()
    assert trouble == []


def test_no_links_or_anchors_are_dead(site):
    @functools.cache
    def ids(name):
        found = re.findall(r'<[^<>]* id="([^"]*)"', (site / name).read_text())
        assert len(found) == len({*found}), f"{name} repeats an id"
        return {*map(html.unescape, found)}

    dead, count = set(), 0
    for file in site.rglob("*.html"):
        name = file.relative_to(site).as_posix()
        for key, address in {*re.findall(r'<[^<>]* (href|src)="([^"]*)"', file.read_text())}:
            parts, count = urlsplit(html.unescape(address)), count + 1
            if parts.scheme:
                assert key == "href"
                continue
            path = posixpath.join(posixpath.dirname(name), unquote(parts.path) or file.name)
            target = posixpath.normpath(path)
            if not (site / target).is_file() or (
                parts.fragment and unquote(parts.fragment) not in ids(target)
            ):
                dead.add(f"{name}: {address}")
    assert count > 5000
    assert dead == set()


def test_a_fresh_site_says_where_its_results_are_from(site):
    assert "These results were recorded at release" in (site / "index.html").read_text()
    for file in site.rglob("*.html"):
        text = file.read_text()
        assert str(Path(__file__).parents[3]) + "/" not in text or file.parent.name == "source"
        assert file.name == "index.html" or not re.search('class="(tag|claim) here', text), file


def test_each_kind_of_page_fits_a_phone(site, tab):
    page = tab(site, **PHONE, color_scheme="dark")
    for name in KINDS:
        page.goto(name)
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
        assert page.evaluate("[...document.images].every((each) => each.naturalWidth)"), name
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"

    page.goto("findings/R1.html")
    page.get_by_label("Next step").tap()
    assert page.inner_text(".sentence").startswith("The matchmaker registers ballot 1")
    mark, panel = (page.locator(each).bounding_box() for each in ("svg .now rect", ".panel"))
    assert 0 < mark["y"] < panel["y"] - mark["height"] < 740 - panel["height"]


def test_a_reviewer_goes_from_a_paper_to_its_lines_by_keyboard(site, tab):
    page = tab(site, **DESKTOP)
    page.goto("papers/rollbaccine.html")
    page.locator("#claim-1 .chip", has_text=re.compile("^R1$")).press("Enter")
    stepper = page.locator(".stepper")
    stepper.wait_for()
    page.wait_for_load_state()
    sentences = stepper.locator("li").all_inner_texts()
    promise = next(n for n, text in enumerate(sentences) if "b1 answers P1a of ballot 2" in text)
    for _ in range(promise):
        stepper.press("ArrowRight")
    assert page.inner_text(".sentence") == sentences[promise]
    assert page.inner_text(".nodes").split() == ["b1", "seenBallot", "1", "→", "2"]
    assert page.text_content("svg .now text") == "P1a"
    page.get_by_label("all state").press("Space")
    assert page.locator(".node h4").all_inner_texts()[:3] == ["p1", "b1", "p2"]
    stepper.press("End")
    stepper.press("ArrowRight")
    assert page.inner_text("output") == f"{len(sentences)} of {len(sentences)}"

    page.locator(".place", has_text="Recovery.tla").press("Enter")
    assert page.inner_text(".listing :target").startswith("Fence(n, b)")

    page.goto("findings/R10.html")
    page.locator(".stepper").first.press("ArrowRight")
    assert page.locator("svg .now text").first.text_content().startswith("2. ")

    page.goto("manual/tutorial.html")
    answer = page.locator("details").first
    assert not answer.locator("p").first.is_visible()
    answer.locator("summary").press("Enter")
    assert answer.locator("p").first.is_visible()

    page.goto("claims/index.html?dog-d2-swap")
    assert page.locator(".evidence li:visible code").all_inner_texts() == ["dog-d2-swap"]


def test_a_failure_is_on_every_page_and_its_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    entry, hostile = results.entries()["dog-tampering"], "<script>alert(1)</script>"
    entry.check.claim = dataclasses.replace(entry.claim, statement=hostile)
    latest.note(entry.claim, Outcome("failed", hostile), entry.digest, "TLC 1", 1)
    files = Site({"dog-tampering": entry}, pytest.fail).build()
    pages = {name: content.decode() for name, content in files.items() if name.endswith(".html")}
    for name, text in pages.items():
        assert "1 claim failed on this machine" in text and hostile not in text, name
    assert pages["claims/dog-tampering.html"].count(html.escape(hostile)) == 2
    assert "but its evidence failed here" in pages["papers/dog.html"]
    assert "These results were recorded" not in pages["index.html"]


def test_an_edited_theory_leaves_no_verdict_or_graph_unmarked(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path))
    ids = (
        "tamarin-attestation",
        "tamarin-attestation-no-nonce",
        "tamarin-attestation-unbound-quote",
    )
    every = results.entries()
    every[ids[1]].check.defines.append("ANOTHER")
    files = Site({id: every[id] for id in ids}, pytest.fail).build()
    marked = [words.EARLIER in files[f"claims/{id}.html"].decode() for id in ids]
    assert marked == [False, True, False]
    gallery = files["overview/attacks.html"].decode()
    assert "unbound-quote.svg" in gallery and "no-nonce.svg" not in gallery
    assert f'title="{ids[1]}">but one of our checks has' in files["papers/anchor.html"].decode()


def test_two_arrows_from_one_party_do_not_look_like_one_that_is_relayed():
    begin, *_ = layout.rows(recorded.read_counterexample("anchor-c1-reused-value").diagram)
    assert len({line.x1 for line in begin.lines}) == 1
    assert len({line.y2 for line in begin.lines}) == len(begin.lines) == 2


def test_a_file_in_the_folders_place_is_spared(tmp_path):
    (tmp_path / "site").write_text("mine")
    done = subprocess.run([DURCUT, "report", "-o", tmp_path / "site"], capture_output=True)
    assert (done.returncode, (tmp_path / "site").read_text()) == (2, "mine")
    assert not (tmp_path / output.LEDGER).exists()


def test_each_plot_finds_its_figures_and_its_method():
    for plot in catalogue.plots():
        table = plots.table_of(plot)
        assert table, plot.title
        assert all(plots.manual.page(plot.page).opening(each).strip() for each in plot.method)
        for chart in plots.charts(plot, table) or pytest.fail(plot.title):
            bars = [bar for bars in chart.groups.values() for bar in bars]
            assert len(bars) > 1
            assert all(float(re.sub("[>, ]", "", bar.text)) == bar.value for bar in bars)
            assert "ratio" not in {bar.series for bar in bars}
