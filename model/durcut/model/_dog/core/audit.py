"""The audit: holds a trace against the records of the trusted store, one batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain as concatenate
from itertools import islice, zip_longest
from typing import Literal

from .records import ORIGIN, Record, chain, mark, marks_of

Verdict = Literal["intact", "unconfirmed", "tampered"]
Fault = Literal["edited", "inserted", "deleted", "reordered", "truncated", "extended", "unrelated"]

# A trace is another's if no entry is in its place, and it shares none of this many first ones.
_KINSHIP = 64


@dataclass(frozen=True, slots=True)
class Finding:
    """`unconfirmed`: every committed entry is intact, and no more follows than a crash leaves."""

    verdict: Verdict
    verified: int  # entries from the start that are as the observer saw them
    fault: Fault | None = None
    extra: int = 0  # entries beyond the store's counter
    belongs_at: int | None = None  # where the first bad entry was recorded, if it was

    @property
    def first_bad(self) -> int | None:
        return None if self.verdict == "intact" else self.verified + 1


class Auditor:
    def audit(
        self, entries: Iterable[bytes], records: Iterable[Record], since: Record = ORIGIN
    ) -> Finding:
        """`entries` and `records` are those after `since`, up to which an earlier audit went."""
        entries, records, last = iter(entries), iter(records), since
        limit = since.limit
        for record in records:
            if record.kind == "batch":
                batch = list(islice(entries, record.counter - last.counter))
                if not self._matches(last, record, batch):
                    return self._locate(last, record, batch, entries, records)
                limit = 0
            # A start may be cut short before it has trimmed what an earlier observer left.
            last, limit = record, max(limit, record.limit)
        return self._judge_tail(last, sum(1 for _ in entries), limit)

    def _matches(self, last: Record, record: Record, batch: list[bytes]) -> bool:
        return chain(last, "batch", batch) == record.digest

    def _judge_tail(self, last: Record, extra: int, limit: int) -> Finding:
        if not extra:
            return Finding("intact", last.counter)
        if last.kind != "stop" and extra <= limit:
            return Finding("unconfirmed", last.counter, extra=extra)
        return Finding("tampered", last.counter, "extended", extra)

    def _judge_missing(self, present: int, record: Record, is_newest: bool) -> Finding:
        """A batch is durable before it is committed, so no crash explains this."""
        return Finding("tampered", present, "truncated")

    def _locate(
        self,
        last: Record,
        record: Record,
        batch: list[bytes],
        entries: Iterator[bytes],
        records: Iterator[Record],
    ) -> Finding:
        wanted, found = marks_of(record), list(map(mark, batch))
        good = next((at for at, seen in enumerate(found) if seen != wanted[at]), len(found))
        if good == len(wanted):  # a forged mark: only the batch is known
            return Finding("tampered", last.counter, "edited")
        if good == len(found):
            is_newest = all(later.kind != "batch" for later in records)
            return self._judge_missing(last.counter + good, record, is_newest)
        return _classify(
            last.counter + good,
            concatenate(wanted[good:], concatenate.from_iterable(map(marks_of, records))),
            concatenate(found[good:], map(mark, entries)),
        )


def _classify(verified: int, wanted: Iterator[bytes], found: Iterator[bytes]) -> Finding:
    """Both start at the first bad entry. Each is searched for the other's first."""
    next_wanted, next_found = list(islice(wanted, _KINSHIP)), list(islice(found, _KINSHIP))
    belongs_at, comes_later = None, False
    is_related = bool(verified or set(next_wanted) & set(next_found))
    pairs = zip_longest(concatenate(next_wanted, wanted), concatenate(next_found, found))
    for place, (recorded, present) in enumerate(pairs, verified + 1):
        if not belongs_at and recorded == next_found[0]:
            belongs_at = place
        comes_later |= present == next_wanted[0]
        is_related |= present == recorded
        if belongs_at and comes_later:
            break
    fault: Fault
    if belongs_at:
        fault = "reordered" if comes_later else "deleted"
    elif comes_later:
        fault = "inserted"
    else:
        fault = "edited" if is_related else "unrelated"
    return Finding("tampered", verified, fault, belongs_at=belongs_at)
