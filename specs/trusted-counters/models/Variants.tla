------------------------------ MODULE Variants ------------------------------
(***************************************************************************)
(* Definitions that a claim puts in place of the spec's: readings of the   *)
(* published text, and a few faults that are nobody's proposal.  C1's      *)
(* reading is NoFingerprint, of module AuthenticatedLog.                   *)
(***************************************************************************)
EXTENDS Naive, Pessimistic, Optimistic

\* For Alongside: one hardware write serves both counters (section 2.5), so no
\* counterexample rests on a WAL counter that lags.
InOneWrite(log) == StabilizeLog(log)

\* For Attacks: an honest host, and an attacker who makes one of the named moves.
NoAttack == {}
OneMove  == Edits(wal)

\* For Complete: the naive recovery forgives a WAL that lacks its last entry.
AtMostOneShort(log, entries) == Len(entries) + 1 >= StableLength(log)

\* For Indexed and Conflict: the Index has the keys that were "updated/written" (section 3.4).
WrittenKeys(t)      == txn[t].writes
WriteConflict(a, b) == a.writes \cap b.writes # {}

\* C2, for NeedsMark: recovery leaves no trace of what it discarded.
NoMark(records) == FALSE

\* C2, for Acceptable: the `else` of Algorithm 5 belongs to the test of the timestamp.
NoFutureTimestamp(file) ==
  Verify(wal, file).ok /\ \A record \in Range(Verify(wal, file).data) : record.ts <= StableTimestamp

\* C3, for Listed and ClearedIndex: the Index has keys alone, and is emptied whole.
InIndex(k) == k \in DOMAIN index
EmptyIndex == <<>>

\* C3, for Advance: no step comes between the advance and the emptying.
AdvanceAndClear == AdvanceClock /\ index' = <<>>

\* C4, for Protected: a logged transaction is stable when its timestamp is (section 3.1).
TimestampIsStable(t) == txn[t].ts <= StableTimestamp

\* C4, for IncreaseCounter, with Protected <- WaitIsOver: the client waits for its own increment.
IncreaseAndRemember(t, pc) ==
  /\ clock' = Increment(clock)
  /\ txn' = [txn EXCEPT ![t].pc = pc, ![t].until = clock'.value]
  /\ UNCHANGED <<status, table, index, wal, disk, history>>

\* C5, for EpochOf: one Index, which is emptied at the very moment of each advance.
\* Alone, this is Figure 3.5.
PresentEpoch(t) == Epoch

\* C5, for TakeTimestamp and PassValidation: in Figure 3.4 the timestamp comes after the claims.
BeginClaims(t) ==
  /\ txn[t].pc \in {"open", "waiting"} /\ WaitIsOver(t)
  /\ txn' = [txn EXCEPT ![t].pc = "claiming", ![t].todo = Indexed(t)]
  /\ UNCHANGED <<status, table, index, clock, wal, disk, history>>

StampAndCommit(t) == HasClaimed(t) /\ Valid(t) /\ CommitInternal(t, Epoch)

\* C5, for TakenIfDeleted: a deleted Index is made anew, and has no key.
FreeIfDeleted == FALSE

\* C5, for Deletable: any policy at all that spares the present epoch's Index.
AnyPastEpoch(e) == e < Epoch

\* C5, for Prompted: only a commit raises the counter, as in Algorithm 3.
Unprompted(e) == clock

\* For MarkIsStable, and nobody's proposal: the store serves at once.
MarkIsNotAwaited == TRUE

\* For Valid, and nobody's proposal: the Index is trusted to find all conflicts.
AlwaysValid(t) == TRUE
=============================================================================
