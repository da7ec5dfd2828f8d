"""Every guest maps the one saved memory, and none may leave a mark on it."""

import asyncio
import hashlib

import pytest

from durcut.harness._vm.guest import prepare, resumed
from durcut.harness._vm.machine import MEMORY, Machine

pytestmark = pytest.mark.timeout(1200)


def test_a_guest_remembers_nothing_of_the_one_before(tmp_path):
    saved = prepare(Machine(), print)

    def digest():
        with open(saved.state / MEMORY, "rb") as memory:
            return hashlib.file_digest(memory, "sha256").digest()

    async def status_of(script):
        async with resumed(saved, tmp_path) as guest:
            return (await guest.start(script, {}, print).wait()).status

    before = digest()
    assert asyncio.run(status_of("echo mark > /tmp/mark; test -e /tmp/mark")) == 0
    assert digest() == before
    assert asyncio.run(status_of("test -e /tmp/mark")) == 1
