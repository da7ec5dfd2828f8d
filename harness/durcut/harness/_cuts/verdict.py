"""Is a disk, found after a crash, a durable cut of a log?"""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from durcut.checker import HistoryError, Model, Verdict

from .compare import Comparison, Kind, Run, compare
from .disk import Disk, is_zero, split
from .log import DISCARD, Log, refuse_unless_raw
from .order import Order

_PAGE = 4096
_MOST_PASSES = 8


@dataclass(frozen=True)
class ImageResult:
    verdict: Verdict
    comparison: Comparison
    as_of: int | None  # the whole disk is a durable cut of only this many entries


def judge_image(log: Log, image: Disk, model: Model, in_order: bool) -> ImageResult:
    refuse_unless_raw(image, log)
    try:
        log.disk_size(image.size)
    except HistoryError as error:
        raise HistoryError(image.name, None, error.cause) from None

    def against(end: int) -> Comparison:
        return compare(log, end, Order(log, end, in_order, model != "linux"), image)

    found = against(len(log.entries))
    unknown = [run for run in found.runs if run.kind == "unknown-content"]
    is_ahead = unknown or found.has_new_data_after_discard or log.truncated or log.has_uncounted
    if is_ahead and not log.is_closed:
        found = _excuse(log, image, found, unknown)
    if not any(run.kind == "rolled-back" for run in found.runs):
        return ImageResult(
            "undecided" if found.runs or log.truncated else "consistent", found, None
        )

    runs = found.runs
    for _ in range(_MOST_PASSES):
        if any(run.kind == "unknown-content" for run in runs):
            break
        end = min(run.replaced for run in runs) - 1
        if not (runs := against(end).runs):
            return ImageResult("violation", found, end)
    return ImageResult("violation", found, None)


def _excuse(log: Log, image: Disk, found: Comparison, unknown: Sequence[Run]) -> Comparison:
    """The disk took writes that the log lacks, and those can put a block's old bytes back.

    A bitmap does so whenever a file comes and goes, and a superblock whenever a flag does. So a
    block still convicts only if its bytes are one of a kind in the log, the lost write was no mere
    edit of them, and the rest of its page has nothing new.
    """
    stale = [run for run in found.runs if run.kind == "rolled-back"]
    blocks = (block for run in stale for block in split(run.start, run.end, log.sector))
    times = _times_written(log, {hash(image.read(*block)) for block in blocks})
    excused = replace(found, runs=[])
    for run in found.runs:
        if run.kind != "rolled-back":
            excused.add(run)
            continue
        for start, end in split(run.start, run.end, log.sector):
            data, page = image.read(start, end), start - start % _PAGE
            at = bisect.bisect(unknown, page, key=lambda other: other.end)
            is_beside_new = at < len(unknown) and unknown[at].start < page + _PAGE
            # The log cannot tell how often the base's data recurs.
            recurs = times[hash(data)] > 1 if run.held else times[hash(data)] or not is_zero(data)
            is_edit = _are_alike(data, log.data(log.entries[run.lost - 1], start, end))
            kind: Kind = "perhaps-rewritten" if recurs or is_edit or is_beside_new else run.kind
            excused.add(replace(run, start=start, end=end, kind=kind))
    return excused


def _are_alike(first: bytes, second: bytes) -> bool:
    """Do they agree in most of the bytes that are not zero in both?"""
    one, other, size = int.from_bytes(first), int.from_bytes(second), len(first)
    differing, used = (size - bits.to_bytes(size).count(0) for bits in (one ^ other, one | other))
    return 2 * differing < used


def _times_written(log: Log, wanted: set[int]) -> Counter[int]:
    """For the hash of each block's content, how many entries hold it."""
    times: Counter[int] = Counter()
    for entry in log.entries if wanted else ():
        if entry.flags & DISCARD:
            times[hash(bytes(log.sector))] += 2  # a workload that discards will do so again
        else:
            blocks = split(entry.start, entry.end, log.sector)
            times.update(wanted.intersection(hash(log.data(entry, *block)) for block in blocks))
    return times
