"""Lost writes, as `durcut cuts` prints them and `durcut replay --lose` reads them."""

import itertools
import re
from collections.abc import Iterable, Iterator

from durcut._cli.status import BadInput
from durcut._cli.write_logs import span
from durcut.harness._cuts.log import Log, Loss


def merged(lost: Iterable[Loss]) -> list[Loss]:
    joined: list[Loss] = []
    for loss in sorted(lost):
        if joined and (joined[-1].entry, joined[-1].end) == (loss.entry, loss.start):
            joined[-1] = joined[-1]._replace(end=loss.end)
        else:
            joined.append(loss)
    return joined


def losses_text(log: Log, lost: Iterable[Loss]) -> str:
    """As `--lose` takes them."""
    return ",".join(
        str(loss.entry)
        if loss == Loss.of(log.entries[loss.entry - 1])
        else f"{loss.entry}:{loss.start // log.sector}-{loss.end // log.sector - 1}"
        for loss in merged(lost)
    )


def parse_losses(log: Log, end: int, texts: Iterable[str]) -> Iterator[Loss]:
    for text in itertools.chain.from_iterable(text.split(",") for text in texts):
        match = re.fullmatch(r"(\d{1,19})(?::(\d{1,19})(?:-(\d{1,19}))?)?", text.strip())
        if not match:
            raise BadInput(f"--lose: {text!r} is neither ENTRY nor ENTRY:BLOCK-BLOCK")
        number = int(match[1])
        if not 1 <= number <= end or not log.entries[number - 1].writes:
            raise BadInput(f"--lose: entry {number} is not a write among the first {end}")
        whole = loss = Loss.of(log.entries[number - 1])
        if match[2]:
            first, last = int(match[2]), int(match[3] or match[2])
            loss = Loss(number, first * log.sector, (last + 1) * log.sector)
        if not whole.start <= loss.start < loss.end <= whole.end:
            blocks = span("block", whole.start, whole.end, log.sector)
            raise BadInput(f"--lose: {text!r} is not within that entry, which writes {blocks}")
        yield loss
