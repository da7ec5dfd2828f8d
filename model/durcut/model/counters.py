"""A transactional key-value store that notices a rollback of its files.

with Store("data", key=key, counters="counters.json") as store, store.transaction() as txn:
    txn.put("greeting", b"hello")
"""

from ._counters.store import Aborted, Store, Transaction
from ._trusted import StorageError, Tampered

__all__ = ["Aborted", "StorageError", "Store", "Tampered", "Transaction"]
