"""The observer on real files, with a power failure before each call that changes or syncs one."""

import itertools
import os
from contextlib import suppress

import pytest

from durcut.model.dog import FileStore, ObserverError, Trace, audit


class PowerFailure(BaseException):
    pass


class Machine:
    """Knows what has been synced: each file's bytes, and its name in its folder."""

    def __init__(self, folder):
        self.trace, self.store = folder / "host" / "trace", folder / "safe" / "store"
        self.trace.parent.mkdir(parents=True)
        self.store.parent.mkdir()
        self.synced, self.named, self.released = {}, set(), []

    def run(self, batches, calls=1000):
        """False if the power failed, which it does after so many calls."""
        budget, write, truncate = iter(range(calls)), os.write, os.ftruncate

        def counted(action):
            def call(*arguments):
                if next(budget, None) is None:
                    raise PowerFailure
                return action(*arguments)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(PowerFailure):
            patch.setattr(os, "write", counted(lambda file, data: write(file, data[:90])))
            patch.setattr(os, "ftruncate", counted(truncate))
            patch.setattr(os, "fsync", counted(self._sync))
            patch.setattr(os, "fdatasync", counted(self._sync))
            with Trace(self.trace, FileStore(self.store), if_exists="append") as trace:
                trace.start()
                for batch in batches:
                    for entry in batch:
                        trace.append(entry)
                    trace.commit()
                    self.released += batch
            return True
        return False

    def _sync(self, descriptor):
        status = os.fstat(descriptor)
        for path in filter(os.path.exists, (self.trace, self.store)):
            if os.path.samestat(status, path.stat()):
                self.synced[path] = path.read_bytes()
            if os.path.samestat(status, path.parent.stat()):
                self.named.add(path)

    def lose_unsynced(self, files):
        for path in (getattr(self, name) for name in files):
            if path in self.named:
                path.write_bytes(self.synced.get(path, b""))
            else:
                path.unlink(missing_ok=True)

    def verdict(self):
        """Also checks that all that was released is evidence."""
        try:
            report = audit(self.trace, FileStore(self.store))
        except ObserverError:
            assert not self.released
            return "nothing committed"
        assert set(self.released) <= set(self.trace.read_bytes().split()[: report.verified])
        return report.verdict


@pytest.mark.parametrize("lost", [(), ("trace",), ("store",), ("trace", "store")], ids=str)
def test_no_power_failure_accuses_the_host_or_keeps_the_trace_from_going_on(tmp_path, lost):
    verdicts = set()
    for calls in itertools.count():
        machine = Machine(tmp_path / str(calls))
        finished = machine.run([[b"a" * 60, b"b" * 60], [b"c" * 60, b"d" * 60]], calls)
        machine.lose_unsynced(lost)
        verdicts.add(machine.verdict())
        for batches in ([], [[b"later"]]):  # an idle run must make its trim durable too
            assert machine.run(batches)
            machine.lose_unsynced(["trace", "store"])
            assert machine.verdict() in ("intact", "nothing committed")
        if finished:
            break
    assert verdicts == {"nothing committed", "unconfirmed", "intact"}


def test_a_first_batch_that_was_never_committed_is_set_aside_and_a_longer_file_is_not(tmp_path):
    path, store = tmp_path / "trace", FileStore(tmp_path / "store")
    with Trace(path, store) as trace:
        trace.start()
    store.path.write_bytes(store.path.read_bytes().splitlines(True)[0])
    path.write_bytes(b"line\n" * 257)
    with pytest.raises(ObserverError, match="knows nothing of it"):
        Trace(path, store, if_exists="append")
    path.write_bytes(b"line\n" * 256)
    with Trace(path, store, if_exists="append") as trace:
        trace.append(b"new")
    assert (path.read_bytes(), trace.set_aside.read_bytes()) == (b"new\n", b"line\n" * 256)
