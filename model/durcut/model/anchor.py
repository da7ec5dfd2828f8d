"""A secure object pool after Anchor: transactions on encrypted files, with rollback detected.

    with Pool("pool", key, counters="trusted/counters.json") as pool:
        with pool.transaction() as tx:
            note = tx.allocate(b"hello")
            tx.write(Pool.ROOT, b"%d" % note)
        assert pool.read(note) == b"hello"

It is a model: its enclave is this process, and its trusted hardware a file.
"""

from ._anchor.core import PoolFull
from ._anchor.pool import Pool, Transaction
from ._trusted import StorageError, Tampered

__all__ = ["Pool", "PoolFull", "StorageError", "Tampered", "Transaction"]
