"""The probe of a server that it starts and kills itself: a campaign within its budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from durcut.checker import Result, check

from .._nbd.errors import ProtocolError, SetupError
from .._nbd.uri import Uri, parse_uri
from .._record.logfile import LogFile
from .campaign import Campaign, Stalled
from .server import Server
from .verdict import Outcome, chosen_seed, doubted, judged, vacuity

CRASHES = 120
SECONDS = 20.0
PATIENCE = 15.0


def probe(
    uri: str,
    command: str,
    output: Path | None = None,
    *,
    seed: int | None = None,
    crashes: int = CRASHES,
    seconds: float = SECONDS,
    patience: float = PATIENCE,
    destroy_data: bool = False,
    overwrite: bool = False,
    on_crash: Callable[[int], None] = lambda _: None,
) -> Outcome:
    """Raises `SetupError` and `Interrupted`. Call it from the main thread."""
    seed = chosen_seed(seed)
    run = _Run(parse_uri(uri), command, seed, crashes, seconds, patience, destroy_data, on_crash)
    return judged(run.judge, uri, seed, output, overwrite=overwrite)


@dataclass(frozen=True)
class _Run:
    uri: Uri
    command: str
    seed: int
    crashes: int
    seconds: float
    patience: float
    destroy_data: bool
    on_crash: Callable[[int], None]

    async def judge(self, file: LogFile) -> Result:
        deadline = time.monotonic() + self.seconds
        trouble: Exception | None = None
        async with Server(self.uri, self.command, self.patience) as server:
            campaign = await Campaign.prepare(
                server, file, self.seed, destroy_data=self.destroy_data, patience=self.patience
            )
            try:
                await self._drive(campaign, file.path, deadline)
            except (SetupError, Stalled, ProtocolError) as error:
                trouble = error
            finally:
                campaign.close()
        result = check(file.path)
        # A violation stands, whatever went wrong after it.
        if result.verdict == "violation":
            return result
        if isinstance(trouble, SetupError):
            raise trouble
        warnings = tuple(self._caveats(campaign, result, cut_short=trouble is None))
        reason = str(trouble) if trouble else vacuity(campaign.shape, result)
        return doubted(replace(result, warnings=warnings), reason)

    async def _drive(self, campaign: Campaign, history: Path, deadline: float) -> None:
        if not self.crashes:
            return
        next_check = 1.0
        async with aclosing(campaign.crashes(self.seed)) as crashes:
            async for done in crashes:
                self.on_crash(done)
                if done >= self.crashes or time.monotonic() > deadline:
                    break
                # At growing intervals: a conviction comes early, and the total stays linear.
                if done >= next_check:
                    next_check = done * 1.25
                    if check(history).verdict == "violation":
                        return
        await campaign.read_everything()

    def _caveats(self, campaign: Campaign, result: Result, *, cut_short: bool) -> Iterator[str]:
        tested = result.tested
        if not campaign.shape.flush:
            yield "flush went untested: the server does not offer it"
        elif not tested.unflushed_writes_lost:
            yield (
                "flush went untested: no kill lost an unflushed write, and a server with no cache "
                "of its own passes even if it ignores flush and FUA"
            )
        if not campaign.shape.fua:
            yield "FUA went untested: the server does not offer it"
        if campaign.errors:
            counts = ", ".join(f"{n} {op}" for op, n in sorted(campaign.errors.items()))
            yield f"requests failed, and a failed request promises nothing: {counts}"
        if campaign.hang_ups:
            yield f"the server hung up by itself in {campaign.hang_ups} rounds"
        if cut_short and tested.crashes < self.crashes:
            yield (
                f"time ran out after {tested.crashes} of {self.crashes} crashes, which can miss "
                "a rare fault; raise --duration"
            )
