"""The `time` fields of a block history, as an axis."""

import io
import json
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import islice

MOST_SAMPLES = 20_000


def clock(source: bytes, crashes: Sequence[int]) -> list[tuple[int, int]]:
    """Some lines, each with the nanoseconds since the first. Empty if time does not pass."""
    samples: list[tuple[int, int]] = []
    origin = elapsed = era = 0
    for line, time in _times(source):
        last_era, era = era, bisect(crashes, line)
        # A crash may restart the clock. Otherwise a step back is jitter between threads.
        if not samples or (era != last_era and time - origin < elapsed):
            origin = time - elapsed
        elapsed = max(elapsed, time - origin)
        samples.append((line, elapsed))
    return samples if elapsed else []


def _times(source: bytes) -> Iterator[tuple[int, int]]:
    if b'"time"' not in source:
        return
    count = source.count(b"\n") + (not source.endswith(b"\n"))
    stride = count // MOST_SAMPLES + 1
    # Ending on the last line keeps the whole duration.
    for line, text in islice(enumerate(io.BytesIO(source), 1), (count - 1) % stride, None, stride):
        try:
            time = int(json.loads(text)["time"])
        except (ValueError, LookupError, TypeError, OverflowError):
            continue
        if abs(time) < 2**64:
            yield line, time
