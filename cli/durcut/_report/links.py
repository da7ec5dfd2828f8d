"""The addresses of the site's pages. It has a page for each source file that is linked to."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import quote, unquote, urlsplit

from markupsafe import Markup

from durcut._report import words
from durcut.harness._review import manual, places
from durcut.harness._review.places import Lines, Place
from durcut.harness._review.results import Entry

_KINDS = {"specs": "spec", "proofs": "proof"}


class Links:
    def __init__(self, suite: Mapping[str, Entry]) -> None:
        self.suite = suite
        self.root = ""  # from the page that is being written
        self.sources: dict[str, dict[str, Lines]] = defaultdict(dict)
        self.pictures: set[str] = set()
        self.dead: list[str] = []
        self.pages = set(manual.names())

    def to(self, page: str, anchor: str = "") -> str:
        return self.root + quote(page) + (f"#{quote(anchor)}" if anchor else "")

    def claim(self, id: str, text: str = "") -> Markup:
        """A link that bears the claim's label, in words unless it is a pass."""
        if not (entry := self.suite.get(id)):
            self.dead.append(f"the claim {id}")
            return Markup("<code>{}</code>").format(id)
        return (
            self.open_claim(entry)
            + Markup("<code>{}</code>").format(text or id)
            + self.close_claim(entry)
        )

    def open_claim(self, entry: Entry) -> Markup:
        id, label = entry.claim.id, entry.result.label
        return Markup('<a class="claim {}" href="{}" title="{}: {}">').format(
            label, self.to(f"claims/{id}.html"), id, words.LABELS[label]
        )

    def close_claim(self, entry: Entry) -> Markup:
        if entry.result.is_pass:
            return Markup("</a>")
        label = entry.result.label
        return Markup('</a> <span class="tag {}">{}</span>').format(label, words.LABELS[label])

    def source(self, link: str, role: str = "") -> Markup:
        if not (place := places.find(link)):
            self.dead.append(link)
            return Markup("<code>{}</code>, which is gone").format(link)
        where = posixpath.basename(place.path) + (f":{place.lines[0]}" if place.lines else "")
        name = Markup("<code>{}</code> ").format(place.name) if place.name else ""
        role = role or _KINDS.get(place.path.partition("/")[0], "code")
        return Markup('<a class="place" href="{}"><b>{}</b> {}<span>{}</span></a>').format(
            self.place(place), role, name, where
        )

    def place(self, place: Place) -> str:
        anchors = self.sources[place.path]
        if place.lines:
            anchors[place.name] = place.lines
        return self.to(source_page(place.path), place.name)

    def in_manual(self, address: str, page: str) -> str | None:
        """Where a link on a page of docs/ leads. None if the site has nothing for it."""
        parts = urlsplit(address)
        if parts.scheme:
            return address
        anchor = unquote(parts.fragment)
        path = posixpath.normpath(posixpath.join("docs", unquote(parts.path) or page))
        if path.startswith("docs/") and path[5:] in self.pages:
            return self.to(manual_page(path[5:]), anchor)
        if places.text_of(path) is None or path.endswith(".md"):
            return None
        if path.endswith(".svg"):
            self.pictures.add(path)
            return self.to(picture_file(path))
        return self.place(Place(path)) + (f"#{anchor}" if anchor else "")


def manual_page(name: str) -> str:
    return "manual/index.html" if name == "README.md" else f"manual/{name[:-3]}.html"


def source_page(path: str) -> str:
    return f"source/{path.replace('/', '.')}.html"


def picture_file(path: str) -> str:
    return f"pictures/{posixpath.basename(path)}"
