-------------------------- MODULE TraceReplication --------------------------
(***************************************************************************)
(* Is a protocol log a behaviour of module Replication?  Each logged step  *)
(* is that module's own action, with its arguments taken from the log, and *)
(* its result compared with the log.                                       *)
(*                                                                         *)
(* `durcut conform' generates the module Logs.  Logs[run].steps is one     *)
(* merged log, in which numbers stand for ballots, ids, blocks and values. *)
(* TLC must run with one worker.                                           *)
(***************************************************************************)
EXTENDS ReplicationVariants, Logs, TLC

VARIABLES run,       \* Which of the logs this behaviour follows.
          position,  \* The step that comes next.
          readings   \* The published readings in force.

Logged == Logs[run].steps[position]
Absent == -1

Tell(report) == PrintT(ToString(<<"durcut", run, position>> \o report))
-----------------------------------------------------------------------------
(***************************************************************************)
(* The configuration puts the definitions of this section in place of the  *)
(* spec's.  First, each reading is a switch between the two.               *)
(***************************************************************************)
Repaired == INSTANCE Replication

Reading == {"R1", "R2", "R3", "R4", "R11", "R12"}

FenceAsRead(n, b)      == IF "R1" \in readings THEN FenceOnBallot(n, b) ELSE Repaired!Fence(n, b)
CoversAsRead(Q, a)     == IF "R2" \in readings THEN CoversWithOne(Q, a) ELSE Repaired!Covers(Q, a)
EstablishedAsRead(b)   == IF "R3" \in readings THEN EstablishedAlone(b) ELSE Repaired!Established(b)
ConfirmedAsRead(p, j)  == IF "R4" \in readings THEN LocalRead(p, j) ELSE Repaired!Confirmed(p, j)
ReleasedAsRead(p, j)   == IF "R11" \in readings THEN ReleasedAtOnce(p, j) ELSE Repaired!Released(p, j)
HasPrimaryAsRead(Q, b) == IF "R12" \in readings THEN PrimaryOptional(Q, b) ELSE Repaired!HasPrimary(Q, b)

(***************************************************************************)
(* In the spec a node may use any message that was ever sent.  But logs    *)
(* have no clock, so a merge could send one just in time for a step that   *)
(* did not wait for it.  A step therefore lists the acknowledgements or    *)
(* answers that its node had received, and may count no others.            *)
(***************************************************************************)
Acks    == IF "acks" \in DOMAIN Logged THEN Logged.acks ELSE <<>>
Answers == IF "answers" \in DOMAIN Logged THEN Logged.answers ELSE <<>>

IndexHeard(b, n) == IF n = Primary(b) THEN sent.index[b][n]
                    ELSE IF n \in DOMAIN Acks THEN Acks[n] ELSE -1

Heard(a) == INSTANCE Recovery WITH
              sent <- [sent EXCEPT !.index[a] = [n \in Members(a) |-> IndexHeard(a, n)]]

ReplicatedAsHeard(b, i) == Heard(b)!Replicated(b, i) /\ Repaired!Replicated(b, i)
AnsweredAsHeard(b)      == Repaired!Answered(b) \cap DOMAIN Answers

(***************************************************************************)
(* After reads the whole log for each request.  We search only the indices *)
(* at which the block is ever written, which TraceInvoke vouches for.      *)
(* While the log is short, the two are compared.                           *)
(***************************************************************************)
RECURSIVE LastWrite(_, _, _, _, _)
LastWrite(log, k, indices, low, high) ==
  IF low > high THEN 0 ELSE
  LET middle == (low + high) \div 2
      i      == indices[middle]
      later  == IF i > Len(log) THEN 0 ELSE LastWrite(log, k, indices, middle + 1, high)
  IN  IF later > 0 THEN later
      ELSE IF i \in DOMAIN log /\ WritesTo(log[i], k) THEN i
      ELSE LastWrite(log, k, indices, low, middle - 1)

LastWriteTo(log, k) == LET indices == Logs[run].writtenAt[k]
                       IN  LastWrite(log, k, indices, 1, Len(indices))

AfterBySearch(log, k, v) ==
  LET i     == LastWriteTo(log, k)
      found == IF i = 0 THEN v ELSE log[i].value
  IN  IF Len(log) > 16 \/ Assert(found = Repaired!After(log, k, v), "the search differs from After")
      THEN found ELSE v
-----------------------------------------------------------------------------
(***************************************************************************)
(*                           THE LOGGED STEPS                              *)
(***************************************************************************)
OnTrial == readings # Logs[run].readings

Agrees(field, value) ==
  IF Logged[field] = value THEN TRUE ELSE ~OnTrial /\ Tell(<<"differs", field, value>>) /\ FALSE

NameOf(c)    == <<c.ballot, c.writeIndex>>
ValueRead(j) == IF j.request.op = "read" THEN j.value ELSE Absent

AcksWereSent(p) ==
  \A n \in DOMAIN Acks : /\ copy[p].ballot \in Ballot /\ n \in Backups(copy[p].ballot)
                         /\ sent.index[copy[p].ballot][n] >= Acks[n]

AnswersWereSent(b) == \A n \in DOMAIN Answers : NameOf(sent.p1b[b][n]) = Answers[n]

TraceMatchA(n, b) ==
  LET c == [members |-> Logged.members, primary |-> Logged.primary, leader |-> n]
  IN  WellFormed(c) /\ MatchA(b, c)

TraceMatchB(b) == MatchB(b) /\ Agrees("prior", sent'.matchB[b].allConf)

TraceP1a(n, b) == n = Leader(b) /\ P1a(b)

TraceP1b(n, b) == P1b(n, b) /\ Agrees("copy", NameOf(sent'.p1b[b][n]))

TraceReconfig(n, b) ==
  /\ n = Leader(b) /\ AnswersWereSent(b)
  /\ \E c \in {d \in Offers(Answered(b), b) : NameOf(d) = Logged.copy} : Reconfig(b, c)

TraceJoin(n, b) == Join(n, b) /\ Agrees("index", copy'[n].writeIndex)

TraceServe(n, b) == n = Primary(b) /\ AcksWereSent(n) /\ Serve(b)

TraceReplicate(n, b) ==
  /\ Replicate(n, b) /\ Agrees("index", copy'[n].writeIndex)
  /\ LET r == writes[b][copy'[n].log[b]] IN
     /\ Agrees("block", IF r = Flush THEN Absent ELSE r.block)
     /\ Agrees("value", IF r = Flush THEN Absent ELSE r.value)

TraceInvoke(n, b) ==
  LET r == Logged.request IN
  /\ n = Primary(b) /\ r \in Request /\ Invoke(b, Logged.slot, r)
  /\ Agrees("index", job'[n][Logged.slot].index)
  /\ r.op = "write" => Assert(LastWriteTo(Append(LogOf(copy[n]), r), r.block) = Logged.index,
                              "writtenAt lacks an index")

TraceProbe(n, b) == n = Primary(b) /\ Probe(b) /\ Agrees("index", copy'[n].writeIndex)

TraceExecute(n, s) == AcksWereSent(n) /\ Execute(n, s) /\ Agrees("value", ValueRead(job'[n][s]))

TraceRespond(n, s) == AcksWereSent(n) /\ Respond(n, s) /\ Agrees("value", ValueRead(job[n][s]))

TraceStop(n, b) ==
  n = Primary(b) /\ AcksWereSent(n) /\ Unmount(b) /\ Agrees("index", sent'.stop[b].writeIndex)

TraceStep ==
  LET a == Logged.action
      n == Logged.node
      b == Logged.ballot
  IN  CASE a = "Invoke"    -> TraceInvoke(n, b)
        [] a = "Execute"   -> TraceExecute(n, Logged.slot)
        [] a = "Respond"   -> TraceRespond(n, Logged.slot)
        [] a = "Replicate" -> TraceReplicate(n, b) /\ UNCHANGED clientVars
        [] a = "Probe"     -> TraceProbe(n, b)
        [] a = "MatchA"    -> TraceMatchA(n, b) /\ UNCHANGED clientVars
        [] a = "MatchB"    -> TraceMatchB(b) /\ UNCHANGED clientVars
        [] a = "P1a"       -> TraceP1a(n, b) /\ UNCHANGED clientVars
        [] a = "P1b"       -> TraceP1b(n, b) /\ UNCHANGED clientVars
        [] a = "Reconfig"  -> TraceReconfig(n, b) /\ UNCHANGED clientVars
        [] a = "Join"      -> TraceJoin(n, b) /\ UNCHANGED clientVars
        [] a = "Serve"     -> TraceServe(n, b) /\ UNCHANGED clientVars
        [] a = "Collect"   -> Collect(b) /\ UNCHANGED clientVars
        [] a = "Stop"      -> TraceStop(n, b)
        [] a = "Record"    -> Record(b) /\ UNCHANGED clientVars
        [] a = "Halt"      -> Halt(n, b) /\ UNCHANGED clientVars
        [] a = "Crash"     -> Crash(n) /\ UNCHANGED clientVars
-----------------------------------------------------------------------------
(***************************************************************************)
(* A log passes only by reaching its end.  Register `run' holds the last   *)
(* step taken, which tells Refuse that Take has failed at half the cost of *)
(* ENABLED.  The refused step is then tried with each reading switched.    *)
(***************************************************************************)
AtEnd == position > Len(Logs[run].steps)

FalseGuards == <<>>   \* Replaced by a definition that is generated from TraceStep.

StateOf(n) == IF n \in Node THEN <<n \in up, seenBallot[n], NameOf(copy[n])>> ELSE <<>>

Take == /\ TraceStep /\ position' = position + 1 /\ UNCHANGED <<run, readings>>
        /\ TLCSet(run, position)
        /\ position % 256 = 0 => Tell(<<"progress">>)

Refuse == /\ TLCGet(run) < position
          /\ Tell(<<"refused", FalseGuards, StateOf(Logged.node)>>)
          /\ \E r \in Reading : readings' = IF r \in readings THEN readings \ {r} ELSE readings \cup {r}
          /\ UNCHANGED <<replicationVars, run, position>>

TraceInit == /\ ReplicationInit
             /\ run \in DOMAIN Logs /\ position = 1 /\ readings = Logs[run].readings
             /\ TLCSet(run, 0)

TraceNext == IF AtEnd THEN Tell(<<"end">>) /\ FALSE
             ELSE IF OnTrial THEN TraceStep /\ Tell(<<"accepted", readings>>) /\ FALSE
             ELSE Take \/ Refuse

\* The log leaves no choice, so the position fixes the state.
TraceView == <<run, position, readings>>

\* Too slow for any but a small log: the wrappers above add no behaviour.
StaysInReplication == [][ReplicationNext]_replicationVars
=============================================================================
