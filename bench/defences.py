"""Simulates the counter protocols' throughput against contention, and plots it.

Prints Markdown tables. Time is simulated, so the figures are the same on any machine.
"""

from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from math import comb
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click
import matplotlib
from matplotlib.figure import Figure
from replicator import print_table

from durcut.model._counters.core import Core
from durcut.model._counters.naive import CountThenStore
from durcut.model._counters.optimistic import Optimistic
from durcut.model._counters.pessimistic import Pessimistic
from durcut.model._counters.throughput import PUTS, Throughput, simulate

PLOT = Path(__file__).parent.parent / "docs" / "defences.svg"
CORES: dict[str, type[Core]] = {
    "naive": CountThenStore,
    "pessimistic": Pessimistic,
    "optimistic": Optimistic,
}
DELAYS = (0.06, 0.12, 0.25)
KEY_RANGES = tuple(10**power for power in range(8, 1, -1))
CLIENTS = 8
# Section 5.3.3: times the naive rate, by clients, when a fifth of pessimistic commits wait.
THESIS = {1: 4, 8: 30}
THESIS_WAITS = 0.2


class Point(NamedTuple):
    protocol: str
    keys: int
    delay: float
    clients: int = CLIENTS


Results = Mapping[Point, Throughput]


def measure(point: Point) -> Throughput:
    # Few epochs are enough where each has hundreds of commits.
    epochs = 20 if point.keys > 10**5 and point.protocol != "naive" else 200
    return simulate(
        CORES[point.protocol],
        keys=point.keys,
        clients=point.clients,
        delay=point.delay,
        seconds=epochs * point.delay or 0.5,
    )


def contention(keys: int) -> float:
    """The chance that two transactions share a key."""
    return 1 - comb(keys - PUTS, PUTS) / comb(keys, PUTS)


@click.command(help=__doc__)
@click.option("-o", "plot", default=PLOT, type=click.Path(dir_okay=False, path_type=Path))
def main(plot: Path) -> None:
    points = [Point(name, k, delay) for name in CORES for k in KEY_RANGES for delay in DELAYS]
    points += [Point("pessimistic", keys, 0) for keys in KEY_RANGES]
    with ProcessPoolExecutor() as pool:
        results = dict(zip(points, pool.map(measure, points), strict=True))
        beside_thesis = list(pool.map(_row_beside_thesis, THESIS))
    _print_rates(results)
    print_table(["clients", "keys", "commits that wait", "times naive", "thesis"], beside_thesis)
    _print_exposures(results)
    _draw(results, plot)


def _print_rates(results: Results) -> None:
    rows = []
    for keys in KEY_RANGES:
        naive, locking, optimistic = (results[Point(name, keys, DELAYS[0])] for name in CORES)
        free = results[Point("pessimistic", keys, 0)]
        rates = (f"{each.rate:,.0f}" for each in (free, naive, locking, optimistic))
        waits = locking.commit_waits / locking.commits
        aborts = optimistic.aborts / (optimistic.aborts + optimistic.commits)
        rows.append([f"{keys:,}", *rates, f"{waits:.1%}", f"{aborts:.1%}"])
    headings = ["no counter", *CORES, "pessimistic commits that wait", "optimistic aborts"]
    print_table(["keys", *headings], rows)


def _row_beside_thesis(clients: int) -> list[str]:
    """Finds the range of keys by trial, as the thesis did."""
    few, many = 10**2, 10**5
    while many > few * 1.02:
        keys = round((few * many) ** 0.5)
        result = measure(Point("pessimistic", keys, DELAYS[0], clients))
        waits = result.commit_waits / result.commits
        few, many = (keys, many) if waits > THESIS_WAITS else (few, keys)
    gain = result.rate / measure(Point("naive", keys, DELAYS[0], clients)).rate
    return [str(clients), f"{keys:,}", f"{waits:.0%}", f"{gain:.1f}", str(THESIS[clients])]


def _print_exposures(results: Results) -> None:
    def exposure(protocol: str, delay: float) -> str:
        runs = (results[Point(protocol, keys, delay)] for keys in KEY_RANGES)
        times = [1000 * seconds for run in runs for seconds in run.exposures]
        return f"{mean(times):.0f}, at most {max(times):.0f}"

    headings = ["ms exposed", *(f"delay {1000 * delay:.0f} ms" for delay in DELAYS)]
    print_table(headings, ([name, *(exposure(name, d) for d in DELAYS)] for name in CORES))


def _draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    shared = [100 * contention(keys) for keys in KEY_RANGES]
    for delay in DELAYS:
        axes = figure.add_subplot(1, len(DELAYS), DELAYS.index(delay) + 1)
        lines = [("no counter", "pessimistic", 0.0, "k:")]
        lines += [(n, n, delay, style) for n, style in zip(CORES, ("^-", "o-", "x--"), strict=True)]
        for label, protocol, cost, style in lines:
            rates = [results[Point(protocol, keys, cost)].rate for keys in KEY_RANGES]
            axes.loglog(shared, rates, style, label=label)
        axes.set(title=f"counter delay {1000 * delay:.0f} ms", ylim=(2, 8000))
        axes.xaxis.set_major_formatter("{x:g}%")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
    figure.axes[0].legend(loc="lower left", ncols=2, fontsize="small")
    figure.supxlabel("chance that two transactions share a key", fontsize="medium")
    figure.supylabel(f"commits per second, {CLIENTS} clients", fontsize="medium")
    with matplotlib.rc_context({"svg.hashsalt": "durcut", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
