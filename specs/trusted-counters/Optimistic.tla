----------------------------- MODULE Optimistic -----------------------------
(***************************************************************************)
(* Algorithms 3 and 4.  There are no locks.  A transaction takes its       *)
(* timestamp, and then claims its keys one by one in the Index of that     *)
(* timestamp's epoch.  If one is taken, it waits for the next epoch, and   *)
(* tries once more.                                                        *)
(*                                                                         *)
(* Here index[e] is the Index of epoch e: its keys, and how often the      *)
(* counter has advanced since it was last used.  The present epoch always  *)
(* has one.                                                                *)
(***************************************************************************)
EXTENDS Properties

NewIndex == [keys |-> {}, age |-> 0]
Indices  == index @@ (Epoch :> NewIndex)

\* Lines 18 and 22.
TakeTimestamp(t) ==
  /\ txn[t].pc \in {"open", "waiting"} /\ WaitIsOver(t)
  /\ txn' = [txn EXCEPT ![t].pc = "claiming", ![t].ts = Epoch, ![t].todo = Indexed(t)]
  /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

(***************************************************************************)
(* Algorithm 4's atomic search and update.  The keys may go in any order,  *)
(* of which the sorted one is a case.  A slow transaction may find that    *)
(* its Index has been deleted, and must then take every key as claimed     *)
(* (C5).                                                                   *)
(***************************************************************************)
EpochOf(t) == txn[t].ts

TakenIfDeleted == TRUE

Taken(e, k) == IF e \in DOMAIN Indices THEN k \in Indices[e].keys ELSE TakenIfDeleted

Used(e, K) == (e :> [keys |-> (Indices @@ (e :> NewIndex))[e].keys \cup K, age |-> 0]) @@ index
Looked(e)  == IF e \in DOMAIN index THEN Used(e, {}) ELSE index

Claiming(t, k) == In(t, "claiming") /\ k \in txn[t].todo

Claim(t, k) == /\ Claiming(t, k) /\ ~Taken(EpochOf(t), k)
               /\ index' = Used(EpochOf(t), {k})
               /\ txn' = [txn EXCEPT ![t].todo = @ \ {k}]
               /\ UNCHANGED <<status, table, clock, wal, disk, history>>

(***************************************************************************)
(* Line 21.  The key's claimant may abort, and never raise the counter.    *)
(* So the waiter makes sure that the epoch will end.                       *)
(***************************************************************************)
Prompted(e) == IF clock.value < e THEN Increment(clock) ELSE clock

HasWaited(t) == txn[t].until > 0

CommitWait(t, k) ==
  /\ Claiming(t, k) /\ Taken(EpochOf(t), k) /\ ~HasWaited(t)
  /\ txn' = [txn EXCEPT ![t].pc = "waiting", ![t].until = EpochOf(t), ![t].ts = 0, ![t].todo = {}]
  /\ index' = Looked(EpochOf(t)) /\ clock' = Prompted(EpochOf(t))
  /\ UNCHANGED <<status, table, wal, disk, history>>

\* Line 24.
Busy(t, k) == /\ Claiming(t, k) /\ Taken(EpochOf(t), k) /\ HasWaited(t)
              /\ Become(t, At("ended")) /\ index' = Looked(EpochOf(t))
              /\ UNCHANGED <<status, table, clock, wal, disk, history>>

(***************************************************************************)
(* Line 25.  RocksDB's writer thread commits a transaction only if nobody  *)
(* has written its keys since it touched them (section 2.4.2).             *)
(***************************************************************************)
HasClaimed(t) == In(t, "claiming") /\ txn[t].todo = {}
Valid(t)      == \A k \in Keys(t) : table[k] = txn[t].saw[k]

PassValidation(t) == HasClaimed(t) /\ Valid(t) /\ CommitInternal(t, txn[t].ts)
FailValidation(t) == HasClaimed(t) /\ ~Valid(t) /\ End(t)

\* Lines 27 and 28.
Finish(t) == In(t, "logged") /\ IncreaseCounter(t, "done")

(***************************************************************************)
(* Deletion is lazy.  An Index may go once a whole epoch has passed in     *)
(* which nobody used it.                                                   *)
(***************************************************************************)
MaxAge == 2

Older(i) == [i EXCEPT !.age = IF @ < MaxAge THEN @ + 1 ELSE @]

NewEpoch == AdvanceClock /\ index' = [e \in DOMAIN Indices |-> Older(Indices[e])]

Deletable(e) == index[e].age = MaxAge

Delete(e) == /\ e \in DOMAIN index /\ Deletable(e)
             /\ index' = [d \in DOMAIN index \ {e} |-> index[d]]
             /\ UNCHANGED <<status, table, txn, clock, wal, disk, history>>

OptimisticStep ==
  \/ \E t \in Txn : \/ TakeTimestamp(t) \/ PassValidation(t) \/ FailValidation(t) \/ Finish(t)
                    \/ \E k \in txn[t].todo : Claim(t, k) \/ CommitWait(t, k) \/ Busy(t, k)
  \/ NewEpoch
  \/ \E e \in DOMAIN index : Delete(e)

OptimisticSpec ==
  Init /\ [][\/ OptimisticStep \/ StoreNext
             \/ \E t \in Txn, K \in SUBSET Key : \E W \in SUBSET K : Touch(t, K, W)]_vars

THEOREM OptimisticSpec =>
          /\ [](Serializable /\ DistinctTimestamps /\ StableSurvives)
          /\ [](NoFalseAlarm /\ NoEndlessWait) /\ RecoversPossibleState
=============================================================================
