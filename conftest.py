"""Spreads the tests over the cores. `make test` hands out whole files, in this order."""

import gc
import signal

import pytest

from durcut.harness._tools.process import cores

# Longest first, so that no worker is left alone at the end.
SLOW = (
    "harness/tests/vm/test_probe_devices.py",
    "harness/tests/claims/test_tlc",
    "harness/tests/nbd/test_probe",
    "cli/tests/new/",
    "harness/tests/vm/",
    "harness/tests/cuts/test_real_logs.py",
    "model/tests/runtime/",
    "model/tests/attacks/test_attack_table.py",
    "model/tests/sim/",
    "cli/tests/",
    "harness/tests/",
    "model/tests/",
)


def pytest_configure():
    """Under `nohup` or `&` these are ignored, and so they would be by the commands under test."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)  # unlike SIG_IGN, it is not inherited


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, since many tests wait for servers and time-outs."""
    return cores() + 2


def pytest_collection_modifyitems(items):
    def rank(item):
        return next((n for n, start in enumerate(SLOW) if item.nodeid.startswith(start)), len(SLOW))

    items.sort(key=rank)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The collected tests live to the end, and to scan them again and again is a tenth of a run."""
    gc.set_threshold(20_000)
    collected = yield
    gc.freeze()
    return collected
