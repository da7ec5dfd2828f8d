"""A TEE without files or real randomness, so that a run can be repeated."""

from hashlib import sha256
from pathlib import Path
from random import Random

from ..._rollbaccine.runtime.tee import SimulatedTee
from ..channel import Enclave
from ..service import IMAGE


class _FixedTee(SimulatedTee):
    def _secret(self, name: str) -> bytes:
        return sha256(name.encode()).digest()


def fixed_enclave() -> Enclave:
    return Enclave(_FixedTee(Path(), IMAGE), Random(0).randbytes)
