-------------------------------- MODULE Naive -------------------------------
(***************************************************************************)
(* One synchronous counter (section 3.2, Algorithm 1).  Each transaction   *)
(* increments it, and waits until the new value is stable.  That value is  *)
(* both its timestamp and its WAL id, and transactions take turns.         *)
(*                                                                         *)
(* So `clock` has no part here, and the counter is a bare number.  A model *)
(* says so with StableTimestamp <- StableId and Fingerprint <-             *)
(* NoFingerprint.                                                          *)
(***************************************************************************)
EXTENDS Properties

StableId == wal.counter.stable

CounterIsIdle == IsStable(wal.counter, wal.counter.value)
MayStart(t)   == /\ In(t, "open") /\ CounterIsIdle
                 /\ \A u \in Txn : txn[u].pc \notin {"counted", "stored"}

Count(t, ts, pc) == /\ wal' = CountEntry(wal, Record(t, ts))
                    /\ txn' = [txn EXCEPT ![t].pc = pc, ![t].ts = ts]
                    /\ UNCHANGED <<status, table, index, clock, disk, history>>

Put(t, ts, pc) == wal' = StoreEntry(wal, Record(t, ts)) /\ Install(t, ts, ts, pc)

(***************************************************************************)
(* The thesis's order, inc-then-store.  A crash between the two leaves the *)
(* WAL one entry short.  So does an attacker who cuts off the last stable  *)
(* transaction, and recovery must give both one answer.                    *)
(***************************************************************************)
CountFirst(t)  == MayStart(t) /\ Count(t, NextId(wal), "counted")
StoreSecond(t) == In(t, "counted") /\ CounterIsIdle /\ Put(t, txn[t].ts, "done")

(***************************************************************************)
(* The other order, store-then-inc.  A crash between the two leaves an     *)
(* entry that recovery ignores, and whose value the next transaction gets  *)
(* too.                                                                    *)
(***************************************************************************)
StoreFirst(t)  == MayStart(t) /\ Put(t, NextId(wal), "stored")
CountSecond(t) == In(t, "stored") /\ Count(t, txn[t].ts, "done")

CountThenStore == \E t \in Txn : CountFirst(t) \/ StoreSecond(t)
StoreThenCount == \E t \in Txn : StoreFirst(t) \/ CountSecond(t)

NaiveSpec(Order) ==
  Init /\ [][\/ Order \/ StoreNext
             \/ \E t \in Txn, K \in SUBSET Key : \E W \in SUBSET K : Lock(t, K, W)]_vars

THEOREM NaiveSpec(CountThenStore) => []StableSurvives
THEOREM NaiveSpec(StoreThenCount) => []NoFalseAlarm
=============================================================================
