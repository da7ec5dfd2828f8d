"""A trace that shows any tampering, as the trusted observer DOG keeps one. See docs/audit.md.

with Trace("log.jsonl", FileStore("/trusted/log.store")) as trace:
    trace.append(b'{"request": 1}')
    trace.commit()  # only now act on the request
assert audit("log.jsonl", FileStore("/trusted/log.store")).verdict == "intact"
"""

from ._dog.errors import ObserverError
from ._dog.report import Report, audit
from ._dog.stores import EtcdStore, FileStore
from ._dog.trace import Trace

__all__ = ["EtcdStore", "FileStore", "ObserverError", "Report", "Trace", "audit"]
