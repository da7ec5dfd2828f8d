"""The replicator's simulator, as the shared search takes it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from ..broken import REPAIRED, Core
from .hard_states import HARD_STATES
from .parameters import Fixed
from .run import PROPERTIES, Run, simulate


@dataclass(frozen=True)
class ReplicatorTrial:
    core: Core = REPAIRED
    fixed: Fixed = field(default_factory=Fixed)

    @property
    def properties(self) -> Mapping[str, str]:
        return PROPERTIES

    @property
    def hard_states(self) -> Mapping[str, str]:
        return {name: state.meaning for name, state in HARD_STATES.items()}

    def simulate(self, seed: int) -> Run:
        return simulate(seed, self.core, self.fixed)

    def options(self) -> list[str]:
        words = [f"--core {self.core.name}"] * bool(self.core.flaw)
        for name, value in asdict(self.fixed).items():
            if value is not None:
                words.append(f"{'-f' if name == 'f' else f'--{name}'} {value}")
        return words
