-------------------------------- MODULE Inbox --------------------------------
(***************************************************************************)
(* In module Recovery a backup tests the fence, applies a write and        *)
(* acknowledges it in one step.  A real one first receives the write, and  *)
(* may keep it for a while: until a worker is free, or until the writes    *)
(* before it have come.  This module says what that buffer must do to stay *)
(* invisible: test the whole fence again when a write leaves it (R5, R6).  *)
(***************************************************************************)
EXTENDS Recovery

VARIABLE inbox   \* inbox[n]: the <<ballot, index>> of writes received but not applied.

inboxVars == <<recoveryVars, inbox>>

InboxInit == RecoveryInit /\ inbox = [n \in Node |-> {}]

MayWait(n, i) == i > copy[n].writeIndex

Buffer(n, b, i) ==
  /\ n \in Backups(b) /\ Fence(n, b) /\ MayWait(n, i)
  /\ inbox' = [inbox EXCEPT ![n] = @ \cup {<<b, i>>}]
  /\ UNCHANGED recoveryVars

FenceOnApply(n, b) == Fence(n, b)

Unbuffer(n, b, i) ==
  /\ <<b, i>> \in inbox[n] /\ i = copy[n].writeIndex + 1 /\ FenceOnApply(n, b)
  /\ Hold(n, copy[n].ballot, Extended(copy[n], b, i))
  /\ inbox' = [inbox EXCEPT ![n] = @ \ {<<b, i>>}]

InboxStep ==
  \E n \in Node, b \in Ballot : \E i \in 1..Written(b) : Buffer(n, b, i) \/ Unbuffer(n, b, i)

InboxNext == InboxStep \/ (RecoveryNext /\ UNCHANGED inbox)

InboxSpec == InboxInit /\ [][InboxNext]_inboxVars
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE REFINEMENT.  A buffered write is one that is still in the network.  *)
(***************************************************************************)
\* This is RecoverySpec, with the case that TLC should try first.
IsRecovery == RecoveryInit /\ [][UNCHANGED recoveryVars \/ RecoveryNext]_recoveryVars

THEOREM InboxSpec => IsRecovery
=============================================================================
