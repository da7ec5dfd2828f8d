--------------------------- MODULE RecordedDevice ---------------------------
(***************************************************************************)
(* The disk of module BlockDevice, with a variable that records what its   *)
(* client sees.  That lets us say that the state machine and the           *)
(* definitions on histories describe the same thing.                       *)
(***************************************************************************)
EXTENDS BlockDevice, DurableCut, Promises

CONSTANT Blank   \* What every block holds at the start.
ASSUME Blank \in Value /\ Block \subseteq Nat

VARIABLE events

history == [knownInitial |-> TRUE, initial |-> Blank, events |-> events]

Invocation(s, r) ==
  [type |-> "invoke", id |-> s, op |-> r.op, flags |-> r.flags,
   block  |-> IF r.op = "flush" THEN 0 ELSE r.block,
   count  |-> IF r.op = "flush" THEN 0 ELSE 1,
   values |-> IF r.op = "write" THEN <<r.value>> ELSE <<>>]

Response(s) ==
  [type |-> "ok", id |-> s,
   values |-> IF slot[s].request.op = "read" THEN <<slot[s].value>> ELSE <<>>]

RecordedInit == StartsWith([b \in Block |-> Blank]) /\ events = <<>>

RecordedInvoke(s, r) == Invoke(s, r) /\ events' = Append(events, Invocation(s, r))
RecordedRespond(s)   == Respond(s)   /\ events' = Append(events, Response(s))
RecordedCrash(d)     == Crash(d)     /\ events' = Append(events, [type |-> "crash"])

(***************************************************************************)
(* The client does not see a request take effect, nor a write-back.        *)
(***************************************************************************)
Unseen == /\ \/ \E s \in Slot : ApplyRead(s) \/ ApplyWrite(s)
             \/ \E b \in Block : WriteBack(b)
          /\ UNCHANGED events

RecordedNext == \/ \E s \in Slot, r \in Request : RecordedInvoke(s, r)
                \/ \E s \in Slot : RecordedRespond(s)
                \/ \E d \in [Block -> Value] : RecordedCrash(d)
                \/ Unseen

RecordedSpec == RecordedInit /\ [][RecordedNext]_<<vars, events>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* Both disks keep Linux's promise.  Only the strict one is crash          *)
(* consistent in the paper's sense.                                        *)
(***************************************************************************)
THEOREM RecordedSpec => []Linux(history)

THEOREM Promise = "strict" /\ RecordedSpec
          => [](Strict(history) /\ CrashConsistent(history))
=============================================================================
