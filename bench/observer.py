"""Times `durcut record` and `durcut observe` with and without a trusted store, and `durcut audit`.

Prints Markdown tables. The exit status is 2 if the benchmark could not run.
"""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import click
import fio
import web
from measure import BenchError
from replicator import print_table

from durcut.model import dog

DURCUT = str(Path(sys.executable).with_name("durcut"))
WEB = [sys.executable, str(Path(web.__file__).absolute())]
AUDITED_LINES = 500_000
_START_SECONDS = 60

Rate = Callable[[], float]


class Rig:
    """The processes of one run, all in one folder and on loopback."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._stack = stack
        client, peer = _free_port(), _free_port()
        url, peer_url = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
        self.start(
            client,
            *("etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}"),
            *(f"--listen-peer-urls={peer_url}", f"--initial-advertise-peer-urls={peer_url}"),
            f"--initial-cluster=default={peer_url}",
        )
        self.stores = {"embedded store": [], "etcd": ["--etcd", url]}

    def start(self, ready: int | str, *command: str) -> None:
        """`ready` is a port that it will listen on, or a file that it will make."""
        log = self.folder / f"{ready}.log"
        with open(log, "wb") as file:
            process = subprocess.Popen(command, cwd=self.folder, stdout=file, stderr=file)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        deadline = time.monotonic() + _START_SECONDS
        while not (_listens(ready) if isinstance(ready, int) else (self.folder / ready).exists()):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{' '.join(command)} did not start: {log.read_text()[-500:]}")
            time.sleep(0.02)

    def run(self, *command: str) -> float:
        """Returns the seconds that it took."""
        start = time.monotonic()
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        return time.monotonic() - start


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--runs", default=3, type=click.IntRange(1), help="Runs per median.")
@click.option("--seconds", default=0.3, type=click.FloatRange(0.1), help="Of one run.")
def main(runs: int, seconds: float) -> None:
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    click.echo(
        f"{cores} cores, load {load:.1f} at the start; medians of {runs} runs of {seconds} s"
    )
    try:
        with tempfile.TemporaryDirectory(prefix="durcut-") as scratch, ExitStack() as stack:
            rig = Rig(Path(scratch), stack)
            compare("writes/s", "recorder, no store", recorders(rig, seconds), runs)
            compare("requests/s", "proxy, no observer", proxies(rig, seconds), runs)
            compare("lines/s", "durcut check", readers(rig), runs)
    except (BenchError, OSError, EOFError, subprocess.SubprocessError) as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)


def recorders(rig: Rig, seconds: float) -> dict[str, dict[str, Rate]]:
    rig.start("nbdkit.sock", "nbdkit", "-f", "-U", "nbdkit.sock", "memory", "64M")
    sockets = {"nbdkit alone": "nbdkit.sock"}
    variants: dict[str, list[str]] = {"no store": []}
    variants |= {name: ["--trusted-store=nbd.store", *more] for name, more in rig.stores.items()}
    for number, (name, options) in enumerate(variants.items()):
        front = sockets[f"recorder, {name}"] = f"{number}.sock"
        command = [DURCUT, "record", f"--listen=nbd+unix:///?socket={front}", *options]
        rig.start(
            front, *command, "--upstream=nbd+unix:///?socket=nbdkit.sock", f"-o{number}.jsonl"
        )

    def rate(name: str, depth: int) -> float:
        return fio.run(rig.folder / name, fio.Workload("write", depth), seconds).iops

    return {
        row: {f"depth {depth}": partial(rate, name, depth) for depth in (1, 32)}
        for row, name in sockets.items()
    }


def proxies(rig: Rig, seconds: float) -> dict[str, dict[str, Rate]]:
    rig.run(
        *("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=bench"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"),
    )
    tls = ssl.create_default_context(cafile=rig.folder / "cert.pem")
    rig.start(server := _free_port(), *WEB, "server", str(server))
    ports = {"server alone, no TLS": server}
    variants = {"no observer": [*WEB, "unobserved", "observe"]}
    variants |= {name: [DURCUT, "observe", *more] for name, more in rig.stores.items()}
    for name, command in variants.items():
        port = ports[f"proxy, {name}"] = _free_port()
        command += [f"--listen=127.0.0.1:{port}", f"--upstream=http://127.0.0.1:{server}"]
        command += ["--cert=cert.pem", "--key=key.pem", f"--trusted-store={port}.store"]
        rig.start(port, *command, f"-o{port}.jsonl")

    def rate(port: int, target: str, clients: int) -> float:
        security = None if port == server else tls
        return asyncio.run(web.requests_per_second(port, security, target, clients, seconds))

    slow = f"32 clients, {web.SLOW_SECONDS * 1000:.0f} ms a page"
    loads = {"1 client": ("/", 1), "32 clients": ("/", 32), slow: ("/slow", 32)}
    return {
        row: {column: partial(rate, port, *load) for column, load in loads.items()}
        for row, port in ports.items()
    }


def readers(rig: Rig) -> dict[str, dict[str, Rate]]:
    write = b'{"type":"invoke","id":%d,"op":"write","block":%d,"value":"%016x"}'
    with dog.Trace(rig.folder / "long.jsonl", dog.FileStore(rig.folder / "long.store")) as trace:
        for number in range(AUDITED_LINES // 2):
            trace.append(write % (number, number % 4096, number))
            trace.append(b'{"type":"ok","id":%d}' % number)

    def rate(*words: str) -> float:
        return AUDITED_LINES / rig.run(DURCUT, *words, "long.jsonl")

    return {
        f"durcut {words[0]}": {f"{AUDITED_LINES:,} lines": partial(rate, *words)}
        for words in (["check"], ["audit", "--trusted-store=long.store"])
    }


def compare(unit: str, baseline: str, rows: Mapping[str, Mapping[str, Rate]], runs: int) -> None:
    """The rows take turns in each run, so that a change of load falls on all alike."""
    columns = list(rows[baseline])
    cells = [(row, column) for column in columns for row in rows]
    samples = [{(row, column): rows[row][column]() for row, column in cells} for _ in range(runs)]

    def text(row: str, column: str) -> str:
        rate, base = (median(run[name, column] for run in samples) for name in (row, baseline))
        return f"{rate:,.0f} ({rate / base:.2f})"

    print_table([unit, *columns], ([row, *(text(row, c) for c in columns)] for row in rows))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return int(sock.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    main()
