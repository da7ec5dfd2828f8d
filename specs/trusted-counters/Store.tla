-------------------------------- MODULE Store -------------------------------
(***************************************************************************)
(* What the protocols of "Serializable and Rollback-Resilient Transaction  *)
(* Protocols using Trusted Counters", chapter 3, have in common: a table   *)
(* in an enclave, a write-ahead log (WAL) on the attacker's disk, two      *)
(* trusted counters, and recovery.  Modules Naive, Pessimistic and         *)
(* Optimistic each add a way to commit, and module Properties says what    *)
(* they promise.                                                           *)
(*                                                                         *)
(* The repairs are in place, and marked C1 to C5.  Module Variants has the *)
(* published text.                                                         *)
(***************************************************************************)
EXTENDS AuthenticatedLog, TLC

CONSTANTS Txn, Key

VARIABLES status,  \* "up", "down", "recovering", or "halted" once tampering is reported.
          table,   \* table[k]: the transaction that last wrote key k, which stands for the value.
          txn,     \* txn[t]: how far transaction t has come.
          index,   \* The Index.  Each protocol has its own kind, and a crash empties it.
          clock,   \* The timestamp counter.
          wal,     \* The WAL, with the WAL counter and its running digest (C1).
          disk,    \* What recovery will be given as the WAL.
          history  \* History: the commits that stand, in the order in which they were made.

vars == <<status, table, txn, index, clock, wal, disk, history>>

Nobody     == "nobody"
EmptyTable == [k \in Key |-> Nobody]
Range(f)   == {f[x] : x \in DOMAIN f}

(***************************************************************************)
(* `saw` has the value of each key when the transaction first touched it.  *)
(* `until` is the timestamp that its commit-wait waits for, or 0, and      *)
(* `todo` has the keys that it has yet to put in the Index.  `id` is its   *)
(* place in the WAL.                                                       *)
(***************************************************************************)
At(pc) == [pc |-> pc, saw |-> <<>>, writes |-> {}, until |-> 0, todo |-> {}, ts |-> 0, id |-> 0]

Keys(t)   == DOMAIN txn[t].saw
In(t, pc) == txn[t].pc = pc
Active(t) == txn[t].pc \notin {"new", "done", "stable", "ended"}

\* The keys that it looks for in the Index, and puts there.  The thesis may mean only the written.
Indexed(t) == Keys(t)

Init == /\ status = "up" /\ table = EmptyTable /\ index = <<>>
        /\ txn = [t \in Txn |-> At("new")]
        /\ clock = NewCounter /\ wal = NewLog("wal") /\ disk = <<>>
        /\ history = <<>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* EPOCHS (section 3.3).  The time between two advances of the stable      *)
(* value is an epoch.  Transactions that commit in it take the next value  *)
(* as their timestamp, so none is stable before its epoch ends.            *)
(***************************************************************************)
StableTimestamp == clock.stable
Epoch           == StableTimestamp + 1

WaitIsOver(t) == txn[t].until <= StableTimestamp

(***************************************************************************)
(* The two counters become stable apart.  That allows more than section    *)
(* 2.5, where one hardware write serves both.                              *)
(***************************************************************************)
Alongside(log) == log

AdvanceClock == /\ status = "up"
                /\ clock' \in Stabilizations(clock)
                /\ wal' = Alongside(wal)
                /\ UNCHANGED <<status, table, txn, disk, history>>

StabilizeWal == /\ wal' \in LogStabilizations(wal)
                /\ UNCHANGED <<status, table, txn, index, clock, disk, history>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* TRANSACTIONS.  One touches the keys K, and buffers writes to those in   *)
(* W.  It may do so again and again before it commits.  It reads all that  *)
(* it touches, which is the hardest case.                                  *)
(***************************************************************************)
Become(t, new) == txn' = [txn EXCEPT ![t] = new]
Goto(t, pc)    == txn' = [txn EXCEPT ![t].pc = pc]

Touch(t, K, W) ==
  /\ status = "up" /\ txn[t].pc \in {"new", "open"}
  /\ txn' = [txn EXCEPT ![t].pc = "open", ![t].writes = @ \cup W,
                        ![t].saw = @ @@ [k \in K |-> table[k]]]
  /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

\* Under locks, a key belongs to one transaction from its first touch to the end (section 2.4.2).
Unlocked(t, K) == \A u \in Txn \ {t} : Active(u) => Keys(u) \cap K = {}

Lock(t, K, W) == Unlocked(t, K) /\ Touch(t, K, W)

End(t) == /\ Become(t, At("ended"))
          /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

\* Its client gives up, or a lock times out.
Abort(t) == In(t, "open") /\ End(t)

(***************************************************************************)
(* CommitInternal updates the WAL and the table "in an atomic fashion"     *)
(* (Algorithm 1).  The WAL's order need not be that of the timestamps.     *)
(***************************************************************************)
Record(t, ts) == [txn |-> t, ts |-> ts, writes |-> txn[t].writes]

Install(t, ts, id, pc) ==
  /\ table' = [k \in Key |-> IF k \in txn[t].writes THEN t ELSE table[k]]
  /\ history' = Append(history, Record(t, ts) @@ [saw |-> txn[t].saw])
  /\ txn' = [txn EXCEPT ![t].pc = pc, ![t].ts = ts, ![t].id = id, ![t].until = 0]
  /\ UNCHANGED <<status, index, clock, disk>>

CommitInternal(t, ts) == /\ wal' = AppendEntry(wal, Record(t, ts))
                         /\ Install(t, ts, NextId(wal), "logged")

IncreaseCounter(t, pc) == /\ clock' = Increment(clock) /\ Goto(t, pc)
                          /\ UNCHANGED <<status, table, index, wal, disk, history>>

(***************************************************************************)
(* A client is told that its transaction is stable when recovery would     *)
(* keep it.  That takes the WAL id too, since a slow transaction may log   *)
(* after its epoch has ended (C4).                                         *)
(***************************************************************************)
Protected(t) == txn[t].ts <= StableTimestamp /\ IsStable(wal.counter, txn[t].id)

Report(t) == /\ In(t, "done") /\ Protected(t)
             /\ Become(t, At("stable"))
             /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* CRASHES AND ATTACKS (section 2.2).  A crash may come at any time, in    *)
(* recovery too.  The attacker may then truncate the WAL, reorder and      *)
(* repeat its entries, and swap in any that was ever written, as often as  *)
(* it likes.  Forgeries has every outcome of that.                         *)
(***************************************************************************)
Crash ==
  /\ status # "halted" /\ status' = "down"
  /\ table' = EmptyTable /\ index' = <<>>
  /\ txn' = [t \in Txn |-> IF Active(t) \/ In(t, "done") THEN At("ended") ELSE txn[t]]
  /\ clock' = CrashCounter(clock) /\ wal' = CrashLog(wal)
  /\ disk' = IF status = "down" THEN disk ELSE wal'.file
  /\ UNCHANGED history

Attacks == Forgeries(wal) \ {wal.file}

Tamper(file) == /\ status = "down" /\ disk' = file
                /\ UNCHANGED <<status, table, txn, index, clock, wal, history>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* RECOVERY (Algorithm 5).  Verify tests the WAL ids: lines 37, 38 and 45. *)
(* Of the records that pass, those with a stable timestamp are applied, in *)
(* the order of their timestamps.                                          *)
(*                                                                         *)
(* The rest are discarded, but stay in the WAL, and the counter will pass  *)
(* their timestamps.  So recovery logs a mark with the stable timestamp,   *)
(* which voids every earlier record above it (C2).                         *)
(***************************************************************************)
Mark == [txn |-> Nobody, ts |-> StableTimestamp, writes |-> {}]

Standing(records) ==
  {i \in DOMAIN records :
     /\ records[i].txn # Nobody
     /\ ~\E j \in DOMAIN records : j > i /\ records[j].txn = Nobody /\ records[j].ts < records[i].ts}

Kept(records) == {i \in Standing(records) : records[i].ts <= StableTimestamp}

Replay(records) ==
  LET Before(i, j) == records[i].ts < records[j].ts \/ (records[i].ts = records[j].ts /\ i <= j)
      Last(S)      == CHOOSE j \in S : \A i \in S : Before(i, j)
      Writers(k)   == {i \in Kept(records) : k \in records[i].writes}
  IN  [k \in Key |-> IF Writers(k) = {} THEN Nobody ELSE records[Last(Writers(k))].txn]

Acceptable(file)   == Verify(wal, file).ok
NeedsMark(records) == Kept(records) # Standing(records)

Recover ==
  /\ status = "down" /\ Acceptable(disk)
  /\ LET records == Verify(wal, disk).data
         kept    == {records[i].txn : i \in Kept(records)}
         opened  == Reopen(wal, disk)
     IN  /\ table' = Replay(records)
         /\ wal' = IF NeedsMark(records) THEN AppendEntry(opened, Mark) ELSE opened
         /\ history' = SelectSeq(history, LAMBDA commit : commit.txn \in kept)
  /\ status' = "recovering" /\ disk' = <<>>
  /\ UNCHANGED <<txn, index, clock>>

Refuse == /\ status = "down" /\ ~Acceptable(disk)
          /\ status' = "halted"
          /\ UNCHANGED <<table, txn, index, clock, wal, disk, history>>

\* No timestamp may become stable before the mark is.
MarkIsStable == IsStable(wal.counter, wal.counter.value)

Resume == /\ status = "recovering" /\ MarkIsStable
          /\ status' = "up"
          /\ UNCHANGED <<table, txn, index, clock, wal, disk, history>>
-----------------------------------------------------------------------------
RecoveryStep == Recover \/ Refuse \/ Resume

StoreNext == \/ \E t \in Txn : Abort(t) \/ Report(t)
             \/ StabilizeWal \/ Crash \/ RecoveryStep
             \/ \E file \in Attacks : Tamper(file)
=============================================================================
