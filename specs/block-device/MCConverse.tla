----------------------------- MODULE MCConverse -----------------------------
(***************************************************************************)
(* The converse of RecordedDevice's theorems: the disk can do all that its *)
(* promise allows, and so turns away no honest refinement.  One era and    *)
(* its crash are enough, since the disk and the definition both start the  *)
(* next era from nothing but the contents.                                 *)
(*                                                                         *)
(* TLC cannot ask whether some behavior exists, so we build one.  First we *)
(* write any script for an era.  Then we take from the definition any      *)
(* linearization of it and any outcome of its crash.  Then we make the     *)
(* disk act that out, and assert that it never gets stuck.                 *)
(***************************************************************************)
EXTENDS RecordedDevice

CONSTANTS Flags, MaxRequests, MaxInFlight

MCSlot  == 1..MaxRequests
MCValue == 0..MaxRequests

VARIABLES script,   \* The events that the disk must produce.
          phase,    \* "writing", "acting" or "done".
          plan,     \* plan[b]: the operations on b that have yet to take effect.
          outcome   \* What the crash must leave.

Author == INSTANCE MCAnyHistory WITH events <- script, MaxCrashes <- 1

MCInit == /\ RecordedInit
          /\ script = <<>> /\ phase = "writing" /\ plan = <<>> /\ outcome = <<>>

WriteScript == /\ phase = "writing"
               /\ Author!WithinEra
               /\ UNCHANGED <<vars, events, phase, plan, outcome>>

DurableFlags == IF Promise = "linux" THEN {"fua"} ELSE {"fua", "preflush"}

ChoosePlan ==
  /\ phase = "writing" /\ phase' = "acting"
  /\ \E E \in Completions(Operations(Author!history)) :
       \E p \in Choices([b \in Block |-> Linearizations(On(E, b), Known(Blank))]) :
         \E d \in Choices([b \in Block |-> Leaves(p[b], Known(Blank), E, DurableFlags)]) :
            plan' = p /\ outcome' = [b \in Block |-> d[b][1]]
  /\ UNCHANGED <<vars, events, script>>

(***************************************************************************)
(* An operation takes effect as soon as it is invoked and its turn comes.  *)
(***************************************************************************)
Due == {b \in DOMAIN plan : plan[b] # <<>> /\ Head(plan[b]).invoked <= Len(events)}

ActEffect(b) ==
  /\ LET s == script[Head(plan[b]).invoked].id IN ApplyRead(s) \/ ApplyWrite(s)
  /\ plan' = [plan EXCEPT ![b] = Tail(@)]
  /\ UNCHANGED <<events, script, phase, outcome>>

(***************************************************************************)
(* When none is due, the disk must record the script's next event e.       *)
(***************************************************************************)
Cue(type) == IF phase = "acting" /\ Due = {} /\ Len(events) < Len(script)
             THEN {e \in {script[Len(events) + 1]} : e.type = type} ELSE {}

Says(e) == events' = Append(events, e) /\ UNCHANGED <<script, phase, plan, outcome>>

RequestOf(e) == CASE e.op = "read"  -> Read(e.block)
                  [] e.op = "write" -> Write(e.block, e.values[1], e.flags)
                  [] e.op = "flush" -> Flush

ActInvoke  == \E e \in Cue("invoke") : RecordedInvoke(e.id, RequestOf(e)) /\ Says(e)
ActRespond == \E e \in Cue("ok") : RecordedRespond(e.id) /\ Says(e)

ActCrash ==
  /\ phase = "acting" /\ Due = {} /\ events = script
  /\ RecordedCrash(outcome)
  /\ phase' = "done" /\ UNCHANGED <<script, plan, outcome>>

Act == (\E b \in Due : ActEffect(b)) \/ ActInvoke \/ ActRespond \/ ActCrash

MCNext == WriteScript \/ ChoosePlan \/ Act

MCSpec == MCInit /\ [][MCNext]_<<vars, events, script, phase, plan, outcome>>

NeverStuck == phase = "acting" => ENABLED Act

(***************************************************************************)
(* A Durable that is too narrow: the cache is write-through.               *)
(***************************************************************************)
WritesThrough(r) == TRUE
=============================================================================
