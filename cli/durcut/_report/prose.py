"""The manual's Markdown as HTML, with its links and its claims' ids leading into the site."""

from html import escape

from markdown_it.token import Token
from markupsafe import Markup

from durcut._report import highlight
from durcut._report.links import Links
from durcut.harness._review import manual
from durcut.harness._review.results import Entry


class Prose:
    def __init__(self, links: Links) -> None:
        self._links = links

    def block(self, text: str, page: str, deeper: int | None = None) -> Markup:
        """With `deeper`, it is part of another page: its headings sink, and have no ids."""
        tokens, anchors = manual.PARSER.parse(text), manual.Anchors()
        rewritten = []
        for number, token in enumerate(tokens):
            if token.type == "heading_open" and deeper is None:
                token.attrSet("id", anchors(tokens[number + 1].content))
            elif token.type.startswith("heading_") and deeper:
                token.tag = f"h{min(int(token.tag[1]) + deeper, 6)}"
            elif token.type == "inline":
                self._link(token, page)
            elif token.type == "fence":
                code = "\n".join(highlight.lines(token.content, token.info.partition(" ")[0]))
                token = _html(f'<pre tabindex="0"><code>{code}</code></pre>\n')
            if token.type == "table_open":
                rewritten.append(_html('<div class="scroll" tabindex="0">'))
            rewritten.append(token)
            if token.type == "table_close":
                rewritten.append(_html("</div>"))
        return _render(rewritten)

    def inline(self, text: str, page: str = "README.md") -> Markup:
        tokens = manual.PARSER.parseInline(text)
        self._link(tokens[0], page)
        return _render(tokens)

    def _link(self, inline: Token, page: str) -> None:
        links, parts = self._links, inline.children or []
        closing: str | None = None  # of the link that we are in
        for number, part in enumerate(parts):
            if part.type == "link_open":
                entry = links.suite.get(str(part.attrs.get("title", "")))
                if entry:
                    opening, closing = str(links.open_claim(entry)), str(links.close_claim(entry))
                elif address := links.in_manual(str(part.attrs["href"]), page):
                    opening, closing = f'<a href="{escape(address)}">', "</a>"
                else:
                    opening, closing = "", ""
                parts[number] = _html(opening)
            elif part.type == "link_close":
                parts[number], closing = _html(closing or ""), None
            elif part.type == "image":
                address = links.in_manual(str(part.attrs["src"]), page)
                if address and address.startswith(links.to("pictures/")):
                    part.attrSet("src", address)
                else:  # the site fetches nothing
                    parts[number] = _html(escape(part.content))
            elif closing is None and (entry := self._claim_named(part, page)):
                parts[number] = _html(links.claim(entry.claim.id, part.content))

    def _claim_named(self, part: Token, page: str) -> Entry | None:
        if part.type != "code_inline":
            return None
        suite, word = self._links.suite, part.content
        id = manual.page(page).claim_named(word, suite) if page in self._links.pages else word
        return suite.get(id or "")


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=str(content))


def _render(tokens: list[Token]) -> Markup:
    return Markup(manual.PARSER.renderer.render(tokens, manual.PARSER.options, {}))
