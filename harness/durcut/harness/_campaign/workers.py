"""Who runs the jobs: processes of this machine, or a Dask cluster. Each is an `Executor`."""

import multiprocessing
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection

from .._nbd.errors import SetupError
from .._tools import process

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    # What a job's future raises if it was the death of its workers, and not of the campaign.
    deaths: tuple[type[Exception], ...] = ()


@contextmanager
def local(count: int) -> Iterator[Workers]:
    """Leaving ends the workers at once, and all that they had started."""
    context = multiprocessing.get_context("spawn")
    watched, held = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="durcut-", ignore_cleanup_errors=True) as scratch:
        executor = ProcessPoolExecutor(count, context, _start_worker, (watched, scratch))
        try:
            yield Workers(executor, count)
        finally:
            held.close()
            executor.shutdown()


def _start_worker(parent: Connection, scratch: str) -> None:
    """The pipe closes however the parent ends."""
    os.setpgrp()  # out of reach of Ctrl-C
    tempfile.tempdir = scratch

    def watch() -> None:
        parent.poll(None)
        process.kill_family(os.getpid())

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SetupError("--scheduler needs Dask: install durcut with its extra `dask`") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        threads = sum(client.nthreads().values())
        yield Workers(client.get_executor(pure=False), max(1, threads), (KilledWorker,))
