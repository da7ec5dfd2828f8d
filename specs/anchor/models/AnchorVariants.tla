--------------------------- MODULE AnchorVariants ---------------------------
(***************************************************************************)
(* Definitions that a claim puts in place of those of module Anchor.  That *)
(* of C1 is NoFingerprint, in module AuthenticatedLog.                     *)
(***************************************************************************)
EXTENDS Anchor

\* For any condition that a step waits for: it does not.
AtOnce == TRUE

\* C6, for IndexAfterUndo: the index has "the latest signatures" in the manifest.
LatestHashes(hashes, changes) == Apply(hashes, changes)

\* C6, for HashesAfterUndo: the same, but an object that the undo log restores is
\* hashed again, and allocations and frees are dropped.
Rehashed(entries) ==
  [o \in Object |-> IF Free \in {index[o], buffer[o]} \/ buffer[o] = Clean THEN index[o]
                    ELSE IF \E i \in DOMAIN entries : entries[i].object = o THEN Undone(entries).heap[o]
                    ELSE buffer[o]]

\* For BecomeStable: one write of the counters' file makes them all stable (section 5.5).
AllBecomeStable(l, n) ==
  /\ ~Stable(l) /\ logs' = [k \in LogName |-> StabilizeLog(logs[k])]
  /\ UNCHANGED <<memoryVars, phase, txVars, compactionVars, history>>

\* C6, for Acknowledge: a commit counts as stable from the stabilisation point.
AcknowledgeAtStabilisationPoint ==
  /\ phase = "committed" /\ LogsAreStable /\ allowed' = {Apply(index, buffer)}
  /\ UNCHANGED <<logs, memoryVars, phase, txVars, compactionVars, seen, attacked, whole>>

\* C6, for PoolAtFinish: a redo that has been applied is no longer in progress.
MarkCleared == [memory EXCEPT !.redoing = FALSE]

\* C7, for CopyAgain: transactions update the old manifest alone.
CopyOnce(changed) == {}

\* C7, for Named: the host says which manifest to open, and each has its own counter.
NamedByHost(entries) == {entries[i].manifest : i \in DOMAIN entries}

\* The rest are nobody's proposal.

\* For Matches: a read believes the block.
AnyImage(image, hash) == TRUE

\* For OutcomeIsFinal: recovery waits for a redo entry, which the crash may have lost.
AwaitsRedoEntry == Settled /\ (logs[current].counter.value > 3 => logs["redo"].file # <<>>)
=============================================================================
