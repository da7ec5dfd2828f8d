------------------------ MODULE TraceTrustedCounters ------------------------
(***************************************************************************)
(* Is a protocol log a behaviour of the spec?  Each line is the spec's own *)
(* action, with its arguments from the log, and its results compared with  *)
(* the log.  The header names the protocol, and no other protocol's        *)
(* actions are allowed.                                                    *)
(***************************************************************************)
EXTENDS Variants, TraceLog

CONSTANT Protocol   \* "pessimistic", "optimistic" or "naive".

ByClient == Logged.t \in Txn
Written  == IF Logged.write THEN {Logged.k} ELSE {}

Read     == Agrees("saw", txn'[Logged.t].saw[Logged.k])
Stamped  == Agrees("ts", txn'[Logged.t].ts)
Appended == Stamped /\ Agrees("id", txn'[Logged.t].id)
Waits    == Agrees("until", txn'[Logged.t].until)
Raised   == Agrees("counter", IF Protocol = "naive" THEN wal'.counter.value ELSE clock'.value)
Advanced == Agrees("stable", clock'.stable)

InNaive       == Protocol = "naive"
InPessimistic == Protocol = "pessimistic"
InOptimistic  == Protocol = "optimistic"

(***************************************************************************)
(* Tamper logs the file that the attacker really made, so Verify must      *)
(* agree with the implementation on it.  It may hold an entry that the     *)
(* spec never wrote: one whose commit a crash cut short.                   *)
(***************************************************************************)
TraceStep ==
  LET a == Logged.action
      t == Logged.t
      k == Logged.k
  IN  CASE a = "Lock"           -> ~InOptimistic /\ ByClient /\ k \in Key /\ Lock(t, {k}, Written) /\ Read
        [] a = "Touch"          -> InOptimistic /\ ByClient /\ k \in Key /\ Touch(t, {k}, Written) /\ Read
        [] a = "Abort"          -> ByClient /\ Abort(t)
        [] a = "Report"         -> ByClient /\ Report(t)
        [] a = "StabilizeWal"   -> StabilizeWal /\ Agrees("stable", wal'.counter.stable)
        [] a = "Crash"          -> Crash
        [] a = "Tamper"         -> Tamper(Logged.file)
        [] a = "Recover"        -> /\ Recover /\ Agrees("table", table')
                                   /\ Agrees("marked", wal'.counter.value > wal.counter.value)
        [] a = "Refuse"         -> Refuse
        [] a = "Resume"         -> Resume

        [] a = "CountFirst"     -> InNaive /\ ByClient /\ CountFirst(t) /\ Raised
        [] a = "StoreSecond"    -> InNaive /\ ByClient /\ StoreSecond(t) /\ Appended
        [] a = "StoreFirst"     -> InNaive /\ ByClient /\ StoreFirst(t) /\ Appended
        [] a = "CountSecond"    -> InNaive /\ ByClient /\ CountSecond(t) /\ Raised

        [] a = "Search"         -> InPessimistic /\ ByClient /\ Search(t) /\ Waits
        [] a = "Stamp"          -> InPessimistic /\ ByClient /\ Stamp(t) /\ Stamped
        [] a = "Commit"         -> InPessimistic /\ ByClient /\ Commit(t) /\ Appended
        [] a = "UpdateIndex"    -> InPessimistic /\ ByClient /\ UpdateIndex(t)
        [] a = "Increase"       -> InPessimistic /\ ByClient /\ Increase(t) /\ Raised
        [] a = "Release"        -> InPessimistic /\ ByClient /\ Release(t)
        [] a = "Advance"        -> InPessimistic /\ Advance /\ Advanced
        [] a = "Clear"          -> InPessimistic /\ Clear

        [] a = "TakeTimestamp"  -> InOptimistic /\ ByClient /\ TakeTimestamp(t) /\ Stamped
        [] a = "Claim"          -> InOptimistic /\ ByClient /\ Claim(t, k)
        [] a = "CommitWait"     -> InOptimistic /\ ByClient /\ CommitWait(t, k) /\ Waits
        [] a = "Busy"           -> InOptimistic /\ ByClient /\ Busy(t, k)
        [] a = "PassValidation" -> InOptimistic /\ ByClient /\ PassValidation(t) /\ Appended
        [] a = "FailValidation" -> InOptimistic /\ ByClient /\ FailValidation(t)
        [] a = "Finish"         -> InOptimistic /\ ByClient /\ Finish(t) /\ Raised
        [] a = "NewEpoch"       -> InOptimistic /\ NewEpoch /\ Advanced
        [] a = "Delete"         -> InOptimistic /\ Delete(Logged.e)
=============================================================================
