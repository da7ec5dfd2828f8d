"""Cuts a page's bulk into parts that the browser can unpack one at a time."""

import re
import sys
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from durcut._timeline.page import Finding, Page, Requests

REQUESTS_PER_PART = 8192
SOURCE_BYTES_PER_PART = 256 << 10

# A browser holds this much with ease. Beyond it, the parts far from any violation are left out.
MOST_REQUESTS = 2 << 20
MOST_SOURCE_BYTES = 384 << 20


@dataclass(frozen=True)
class Part:
    name: str
    data: Callable[[], bytes]


@dataclass(frozen=True)
class _Span:
    """Items `start` up to `stop`, which cover the ticks `first` to `last`."""

    first: int
    last: int
    start: int
    stop: int

    def distance(self, ticks: Sequence[int]) -> int:
        at = bisect_left(ticks, self.first)
        near = ticks[max(at - 1, 0) : at + 1]
        return min(max(self.first - tick, tick - self.last, 0) for tick in near)


def split(page: Page) -> tuple[dict[str, Any], list[Part]]:
    """The manifest, and the parts in the order in which the browser needs them."""
    opening = _ticks(page.findings[:1]) or page.crashes[:1] or [1]
    wanted = _ticks(page.findings) or opening
    all_requests = list(_request_spans(page.requests))
    all_source = list(_source_spans(page.source))
    requests = _nearest(all_requests, wanted, MOST_REQUESTS)
    source = _nearest(all_source, wanted, MOST_SOURCE_BYTES)
    labels = dict(zip(all_requests, _label_runs(page.requests.labels), strict=True))

    first = {*_closest(requests, opening), *_closest(source, opening)}
    ranked: list[tuple[tuple[bool, int], Part]] = []

    def add(kind: str, spans: list[_Span], rank: int, data: Callable[[_Span], bytes]) -> None:
        for number, span in enumerate(spans):
            part = Part(f"{kind}-{number}", partial(data, span))
            ranked.append(((span not in first, rank), part))

    add("requests", requests, 0, partial(_columns, page.requests))
    add("labels", requests, 1, lambda span: page.requests.labels[labels[span]])
    add("source", source, 3, lambda span: page.source[span.start : span.stop])
    for number, series in enumerate(page.series):
        points = _packed(array("d", series.values)) + _packed(array("I", series.lines))
        ranked.append(((False, 2), Part(f"series-{number}", partial(bytes, points))))
    if page.lines:
        ranked.append(((False, 0), Part("lines", lambda: _packed(array("I", page.lines)))))

    manifest = {
        "file": page.file,
        "verdict": page.verdict,
        "model": page.model,
        "notes": [*page.notes, *_omissions(page, requests, source)],
        "ticks": all_source[-1].last if all_source else 1,
        "requests": [
            {"last": span.last, "count": span.stop - span.start, "opens": span in first}
            for span in requests
        ],
        "omitted": [[span.first, span.last] for span in set(all_requests) - set(requests)],
        "source": [{"first": span.first, "last": span.last} for span in source],
        "findings": [asdict(finding) for finding in page.findings],
        "filter": page.filter,
        "series": [{"name": series.name, "unit": series.unit} for series in page.series],
        "clock": page.clock,
        "crashes": page.crashes,
        "flushed": page.flushed,
        "keys": page.keys,
        "processes": page.processes,
        "faults": [asdict(fault) for fault in page.faults],
        "hasLines": bool(page.lines),
    }
    return manifest, [part for _, part in sorted(ranked, key=lambda it: it[0])]


def _ticks(findings: Sequence[Finding]) -> list[int]:
    steps = (step for found in findings for steps in found.lists for step in steps.steps)
    focus = (tick for found in findings for tick in found.focus)
    return sorted({*focus, *(step.tick for step in steps if step.label)})


def _closest(spans: list[_Span], ticks: Sequence[int]) -> list[_Span]:
    least = min((span.distance(ticks) for span in spans), default=0)
    return [span for span in spans if span.distance(ticks) == least]


def _request_spans(requests: Requests) -> Iterator[_Span]:
    count = len(requests.start)
    for start in range(0, count, REQUESTS_PER_PART):
        stop = min(start + REQUESTS_PER_PART, count)
        yield _Span(requests.start[start], requests.start[stop - 1], start, stop)


def _source_spans(source: bytes) -> Iterator[_Span]:
    start, line = 0, 1
    while start < len(source):
        stop = source.find(b"\n", start + SOURCE_BYTES_PER_PART) + 1 or len(source)
        last = line + source.count(b"\n", start, stop - 1)
        yield _Span(line, last, start, stop)
        start, line = stop, last + 1


def _label_runs(labels: bytes) -> Iterator[slice]:
    runs = re.finditer(rb"(?:.*+\n){1,%d}+" % REQUESTS_PER_PART, labels)
    return (slice(*run.span()) for run in runs)


def _nearest(spans: list[_Span], ticks: Sequence[int], budget: int) -> list[_Span]:
    """The spans nearest to the ticks, while the budget lasts. Those at a tick always stay."""
    kept = []
    for span in sorted(spans, key=lambda span: span.distance(ticks)):
        budget -= span.stop - span.start
        if budget < 0 and span.distance(ticks):
            break
        kept.append(span)
    return sorted(kept, key=lambda span: span.first)


def _omissions(page: Page, requests: list[_Span], source: list[_Span]) -> Iterator[str]:
    kept, total = sum(span.stop - span.start for span in requests), len(page.requests.start)
    if kept < total:
        yield f"This page holds {kept:,} of the {total:,} requests. The rest are hatched."
    if sum(span.stop - span.start for span in source) < len(page.source):
        yield "This page holds only some of the source lines."


def _columns(requests: Requests, span: _Span) -> bytes:
    """Widest first, so that each is aligned."""
    columns = [requests.first, requests.last, requests.start, requests.end]
    columns += [column for column in (requests.process, requests.rank) if column is not None]
    columns += [requests.verb, requests.marks]
    return b"".join(
        _packed(array(it.format, it[span.start : span.stop].tobytes())) for it in columns
    )


def _packed(column: "array[Any]") -> bytes:
    if sys.byteorder == "big":
        column.byteswap()
    return column.tobytes()
