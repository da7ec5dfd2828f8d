----------------------------- MODULE Pessimistic ----------------------------
(***************************************************************************)
(* Algorithm 2, one action for each line.  A transaction holds the locks   *)
(* of its keys throughout, so those that conflict come one after the       *)
(* other.  The Index only has to keep them in different epochs.            *)
(*                                                                         *)
(* Here index[k] is the timestamp of the last commit that touched key k.   *)
(***************************************************************************)
EXTENDS Properties

(***************************************************************************)
(* The thesis's Index has keys alone, and is emptied when the counter      *)
(* advances.  By then it may hold keys of the new epoch (C3).  So an entry *)
(* counts, and stays, for just as long as its timestamp is unstable.       *)
(***************************************************************************)
Outdated(k) == index[k] <= StableTimestamp
Listed(k)   == k \in DOMAIN index /\ ~Outdated(k)

\* Lines 8 to 10.
Search(t) ==
  /\ In(t, "open")
  /\ LET found == {k \in Indexed(t) : Listed(k)}
     IN  txn' = [txn EXCEPT ![t].pc = "searched", ![t].until = IF found = {} THEN 0 ELSE Epoch]
  /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

\* Line 11, after any commit-wait.
Stamp(t) == /\ In(t, "searched") /\ WaitIsOver(t)
            /\ txn' = [txn EXCEPT ![t].pc = "stamped", ![t].ts = Epoch, ![t].until = 0]
            /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

\* Line 12.
Commit(t) == In(t, "stamped") /\ CommitInternal(t, txn[t].ts)

\* Line 14.
UpdateIndex(t) == /\ In(t, "logged") /\ Goto(t, "indexed")
                  /\ index' = [k \in Indexed(t) |-> txn[t].ts] @@ index
                  /\ UNCHANGED <<status, table, clock, wal, disk, history>>

\* Line 15.
Increase(t) == In(t, "indexed") /\ IncreaseCounter(t, "increased")

\* Line 16.
Release(t) == /\ In(t, "increased") /\ Goto(t, "done")
              /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

\* The counter advances, and some time later the Index is cleared.
Advance == AdvanceClock /\ UNCHANGED index

ClearedIndex == [k \in {k \in DOMAIN index : ~Outdated(k)} |-> index[k]]

Clear == /\ \E k \in DOMAIN index : Outdated(k)
         /\ index' = ClearedIndex
         /\ UNCHANGED <<status, table, txn, clock, wal, disk, history>>

PessimisticStep ==
  \/ \E t \in Txn : \/ Search(t) \/ Stamp(t) \/ Commit(t)
                    \/ UpdateIndex(t) \/ Increase(t) \/ Release(t)
  \/ Advance \/ Clear

PessimisticSpec ==
  Init /\ [][\/ PessimisticStep \/ StoreNext
             \/ \E t \in Txn, K \in SUBSET Key : \E W \in SUBSET K : Lock(t, K, W)]_vars

THEOREM PessimisticSpec =>
          /\ [](Serializable /\ DistinctTimestamps /\ StableSurvives)
          /\ [](NoFalseAlarm /\ NoEndlessWait) /\ RecoversPossibleState
=============================================================================
