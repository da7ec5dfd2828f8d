"""What a campaign must offer, and what comes of each of its jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal


@dataclass(frozen=True)
class Finding:
    """`files` are the evidence of a job that did not pass. They come home from any machine."""

    job: int
    verdict: Literal["passed", "failed", "undecided"]
    broken: list[str] = field(default_factory=list)
    summary: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


class Campaign(ABC):
    """It is pickled for the workers, and its `repr` says whether a folder's results are its own."""

    batch: ClassVar[int] = 1  # how many jobs are worth sharing a start

    @property
    def can_overlap(self) -> bool:
        """Whether its jobs are sure not to disturb each other on one machine."""
        return True

    def prepare(self, say: Callable[[str], None]) -> None:  # noqa: B027
        """Does here, once, what each local worker would otherwise wait for."""

    @abstractmethod
    def run(self, jobs: Sequence[int]) -> list[Finding]:
        """One finding for each. Raises `SetupError` if no job could ever run."""

    def doubt(self, counts: Mapping[str, int]) -> str:
        """Why it shows nothing that all the jobs passed, given the sums of their counts."""
        return ""
