"""Makes every page of the site, in memory."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

import jinja2
from markupsafe import Markup

from durcut._report import highlight, layout, plots, words
from durcut._report.links import Links, manual_page, picture_file, source_page
from durcut._report.prose import Prose
from durcut._timeline.document import theme
from durcut.harness._claims.claim import ClaimError
from durcut.harness._review import catalogue, counterexamples, graphs, manual, places
from durcut.harness._review.catalogue import Paper, Thesis
from durcut.harness._review.places import Lines
from durcut.harness._review.results import LABELS, Entry, doubts

_WEB = Path(__file__).with_name("web")


class Site:
    def __init__(self, suite: Mapping[str, Entry], on_replay: counterexamples.Notice) -> None:
        self.files: dict[str, bytes] = {}
        self.suite = suite
        self.links = Links(suite)
        self._papers, self._findings = catalogue.papers(), catalogue.findings()
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_WEB),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals.update(
            version=version("durcut"),
            suite=suite,
            papers={paper.id: paper for paper in self._papers},
            findings={finding.id: finding for finding in self._findings},
            failed=[id for id, entry in suite.items() if entry.result.label == "failed"],
            told={id for finding in self._findings for id in finding.counterexamples},
            links=self.links,
            prose=Prose(self.links),
            tally=self.tally,
            drawn=functools.cache(lambda id: counterexamples.find(suite[id], on_replay)),
            graph=functools.cache(lambda id: graphs.graph_of(suite[id])),
            doubts=lambda ids: doubts(ids, suite),
            picture_of=self._picture_of,
            layout=layout,
            manual=manual,
            manual_page=manual_page,
            words=words,
        )

    def build(self) -> dict[str, bytes]:
        self._page("index.html", "index", releases=self._releases())
        for paper in self._papers:
            self._page(f"papers/{paper.id}.html", "paper", paper=paper)
        self._page("findings/index.html", "findings")
        for finding in self._findings:
            self._page(f"findings/{finding.id}.html", "finding", finding=finding)
        self._claims()
        self._page("overview/attacks.html", "attacks", theories=self._theories())
        self._page("overview/benchmarks.html", "benchmarks", listed=catalogue.plots(), plots=plots)
        self._page("overview/scope.html", "scope", engines=self._by_engine())
        self._page("manual/index.html", "contents", pages=list(map(manual.page, manual.names())))
        for name in manual.names():
            self._page(manual_page(name), "manual", page=manual.page(name))
        for path, anchors in sorted(self.links.sources.items()):
            self._page(source_page(path), "source", path=path, code=_listing(path, anchors))
        for path in sorted(self.links.pictures):
            self.files[picture_file(path)] = (places.text_of(path) or "").encode()
        self.files["assets/site.css"] = theme().encode() + (_WEB / "site.css").read_bytes()
        self.files["assets/site.js"] = (_WEB / "site.js").read_bytes()
        return self.files

    def tally(self, ids: Iterable[str]) -> dict[str, int]:
        """How many of these claims have each label, the worst first."""
        counts = Counter(self.suite[id].result.label for id in {*ids} if id in self.suite)
        return {label: counts[label] for label in LABELS if counts[label]}

    def _page(self, file: str, template: str, **values: object) -> None:
        self.links.root = "../" * file.count("/")
        text = self._templates.get_template(f"{template}.html").render(file=file, **values)
        self.files[file] = text.encode(errors="backslashreplace")

    def _claims(self) -> None:
        theses: dict[str, list[tuple[Paper, int, Thesis]]] = defaultdict(list)
        for paper in self._papers:
            for number, thesis in enumerate(paper.theses, 1):
                for id in thesis.claims:
                    theses[id].append((paper, number, thesis))
        folders = defaultdict(list)
        for id, entry in self.suite.items():
            folders[places.path_of(entry.claim.folder)].append(id)
            self._page(
                f"claims/{id}.html",
                "claim",
                entry=entry,
                parts=_parts(entry),
                theses=theses[id],
                settled=[finding for finding in self._findings if id in finding.claims],
            )
        self._page("claims/index.html", "claims", folders=folders)

    def _releases(self) -> list[str]:
        results = (entry.result for entry in self.suite.values())
        return sorted({each.version for each in results if each.label == "release"} - {""})

    def _theories(self) -> dict[str, list[str]]:
        """Tamarin's attacks, by the file of their theory."""
        theories = defaultdict(list)
        for id, entry in self.suite.items():
            if entry.claim.engine == "tamarin" and entry.claim.expect == "refuted":
                theories[_parts(entry)[0][1].partition("#")[0]].append(id)
        return theories

    def _picture_of(self, id: str) -> str | None:
        file = graphs.file_of(self.suite[id])
        return self.links.in_manual(f"../{places.path_of(file)}", "") if file else None

    def _by_engine(self) -> dict[str, list[str]]:
        engines = defaultdict(list)
        for id, entry in self.suite.items():
            engines[entry.claim.engine].append(id)
        return engines


def _parts(entry: Entry) -> list[tuple[str, str]]:
    try:
        return list(places.links_of(entry.check))
    except ClaimError:  # its result says why
        return [("claim", f"{places.path_of(entry.claim.file)}#{entry.claim.id}")]


def _listing(path: str, anchors: Mapping[str, Lines]) -> Markup:
    """Each line has an id, and each definition that is linked to is one element."""
    lines = highlight.lines(places.text_of(path) or "", Path(path).suffix[1:])
    lines = [f'<span id="L{number}">{line}</span>' for number, line in enumerate(lines, 1)]
    for name, (first, last) in sorted(anchors.items(), key=lambda each: each[1][1] - each[1][0]):
        lines[first - 1] = f'<div id="{Markup.escape(name)}">{lines[first - 1]}'
        lines[min(last, len(lines)) - 1] += "</div>"
    return Markup("".join(lines))
