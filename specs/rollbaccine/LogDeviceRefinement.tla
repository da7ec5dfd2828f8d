------------------------- MODULE LogDeviceRefinement -------------------------
(***************************************************************************)
(* The log device is a block device under the strict promise.              *)
(*                                                                         *)
(* A block device remembers exactly what it has promised, and the log      *)
(* device only some prefix that covers it.  Two history variables make up  *)
(* the difference.  No guard reads them, so they rule out no behavior.     *)
(***************************************************************************)
EXTENDS LogDevice

VARIABLES owed,     \* owed[s]: the indices that the preflush in slot s must make durable.
          promised  \* The indices that the client may rely on.

historyVars == <<vars, owed, promised>>

InFlight(stages) ==
  {job[s].index : s \in {t \in Slot : job[t].stage \in stages /\ job[t].request.op # "read"}}

Applied  == DOMAIN log \ InFlight({"queued"})
Answered == DOMAIN log \ InFlight({"queued", "done"})

HInit == Init /\ owed = [s \in Slot |-> {}] /\ promised = {}

HInvoke(s, r) ==
  /\ Invoke(s, r)
  /\ owed' = [owed EXCEPT ![s] = IF "preflush" \in r.flags THEN Answered ELSE {}]
  /\ UNCHANGED promised

HExecute(s) == Execute(s) /\ promised' = promised \cup owed[s] /\ UNCHANGED owed

HRespond(s) ==
  /\ Respond(s)
  /\ promised' = promised \cup owed[s]
                   \cup (IF Synchronous(job[s].request) THEN {job[s].index} ELSE {})
  /\ owed' = [owed EXCEPT ![s] = {}]

HCrash(i)   == Crash(i) /\ promised' = 1..i /\ owed' = [s \in Slot |-> {}]
HPersist(i) == Persist(i) /\ UNCHANGED <<owed, promised>>
HPad        == Pad /\ UNCHANGED <<owed, promised>>

HNext == \/ \E s \in Slot : HExecute(s) \/ HRespond(s) \/ \E r \in Request : HInvoke(s, r)
         \/ \E i \in 0..Len(log) : HPersist(i) \/ HCrash(i)
         \/ HPad

HSpec == HInit /\ [][HNext]_historyVars
-----------------------------------------------------------------------------
(***************************************************************************)
(* Module BlockDevice speaks of tails.  The tail of block k from a set of  *)
(* indices is what k held from the last write among them on.               *)
(***************************************************************************)
AppliedTo(k) == {i \in Applied : WritesTo(log[i], k)}
ValueAt(i)   == IF i = 0 THEN Unwritten ELSE log[i].value

TailOf(k, S) ==
  LET all  == AppliedTo(k) \cup {0}
      from == Max((all \cap S) \cup {0})
  IN  {ValueAt(i) : i \in {j \in all : j >= from}}

Tails(S) == [k \in Block |-> TailOf(k, S)]

SlotOf(j) ==
  CASE j = NoJob                              -> [stage |-> "free"]
    [] j # NoJob /\ (j.stage = "queued" \/ j.request = Flush)
                                              -> [stage |-> "invoked", request |-> j.request]
    [] OTHER -> [stage |-> "applied", request |-> j.request, value |-> j.value]

Device == INSTANCE BlockDevice WITH
  Promise   <- "strict",
  slot      <- [s \in Slot |-> SlotOf(job[s])],
  latest    <- [k \in Block |-> ValueAt(Max(AppliedTo(k) \cup {0}))],
  survivors <- Tails(promised),
  answered  <- Tails(Answered),
  covers    <- [s \in Slot |-> IF job[s] # NoJob /\ "preflush" \in job[s].request.flags
                               THEN Tails(owed[s]) ELSE [k \in Block |-> Value]],
  since     <- [s \in Slot |-> [k \in Block |->
                  IF job[s].stage = "done" /\ WritesTo(job[s].request, k)
                  THEN TailOf(k, {job[s].index}) ELSE Value]]

IsBlockDevice == Device!Spec

THEOREM HSpec => IsBlockDevice
=============================================================================
