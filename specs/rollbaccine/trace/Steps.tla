-------------------------------- MODULE Steps --------------------------------
(***************************************************************************)
(* The steps of module Replication as data, and the part of its state that *)
(* an implementation can show.  With these a behaviour can be printed, and *)
(* replayed on the Python core.                                            *)
(***************************************************************************)
EXTENDS Replication, TLC

NameOf(c) == <<c.ballot, c.writeIndex>>

(***************************************************************************)
(* A step is its action's name, followed by that action's arguments.       *)
(***************************************************************************)
RecoveryDo(s) ==
  CASE s[1] = "MatchA"    -> MatchA(s[2], s[3])
    [] s[1] = "MatchB"    -> MatchB(s[2])
    [] s[1] = "P1a"       -> P1a(s[2])
    [] s[1] = "P1b"       -> P1b(s[2], s[3])
    [] s[1] = "Reconfig"  -> \E c \in Offers(Answered(s[2]), s[2]) : NameOf(c) = s[3] /\ Reconfig(s[2], c)
    [] s[1] = "Join"      -> Join(s[2], s[3])
    [] s[1] = "Serve"     -> Serve(s[2])
    [] s[1] = "Collect"   -> Collect(s[2])
    [] s[1] = "Replicate" -> Replicate(s[2], s[3])
    [] s[1] = "Record"    -> Record(s[2])
    [] s[1] = "Halt"      -> Halt(s[2], s[3])
    [] s[1] = "Crash"     -> Crash(s[2])

Do(s) == CASE s[1] = "Invoke"  -> Invoke(s[2], s[3], s[4])
           [] s[1] = "Execute" -> Execute(s[2], s[3])
           [] s[1] = "Respond" -> Respond(s[2], s[3])
           [] s[1] = "Probe"   -> Probe(s[2])
           [] s[1] = "Stop"    -> Unmount(s[2])
           [] OTHER            -> RecoveryDo(s) /\ UNCHANGED clientVars

Takes(s) == Do(s) /\ replicationVars' # replicationVars

(***************************************************************************)
(* The steps that the nodes and the matchmaker can take of themselves.  A  *)
(* core must take no other, and this set is how a replay can tell.         *)
(***************************************************************************)
InUse == {b \in Ballot : Proposed(b)}
Busy  == {x \in Node \X Slot : job[x[1]][x[2]] # NoJob}

Candidates ==
  {"MatchB", "P1a", "Serve", "Collect", "Probe", "Stop", "Record"} \X InUse
    \cup {"P1b"} \X up \X sent.p1a
    \cup UNION {{"Join", "Replicate", "Halt"} \X Members(b) \X {b} : b \in InUse}
    \cup UNION {{<<"Reconfig", b, NameOf(c)>> : c \in Offers(Answered(b), b)} : b \in sent.p1a}
    \cup {<<a, x[1], x[2]>> : a \in {"Execute", "Respond"}, x \in Busy}

Allowed == {s \in Candidates : ENABLED Takes(s)}

(***************************************************************************)
(* The steps that the operator, the clients and bad luck can add.          *)
(***************************************************************************)
Proposal(b, c) == <<"MatchA", b, c>>
Invocations    == {"Invoke"} \X {b \in served : Serving(b)} \X Slot \X Request
Crashes        == {"Crash"} \X up
-----------------------------------------------------------------------------
(***************************************************************************)
(* A log is shown by what it leaves in each block.  Functions on numbers   *)
(* are shown as sets of tuples, since TLC prints some of them as sequences.*)
(***************************************************************************)
Projection ==
  [up         |-> up,
   seenBallot |-> {<<n, seenBallot[n]>> : n \in {m \in Node : seenBallot[m] > 0}},
   copy       |-> {<<n, NameOf(copy[n])>> : n \in {m \in Node : copy[m] # Blank}},
   contents   |-> {x \in {<<n, k, After(LogOf(copy[n]), k, Unwritten)>> : n \in Node, k \in Block} :
                     x[3] # Unwritten},
   serving    |-> {b \in served : Serving(b)},
   job        |-> {LET j == job[x[1]][x[2]] IN
                   <<x[1], x[2], j.stage, j.index, IF j.request.op = "read" THEN j.value ELSE Unwritten>> :
                     x \in Busy},
   newest     |-> {matchmaker.newest},
   allConf    |-> matchmaker.allConf,
   deposed    |-> matchmaker.deposed,
   record     |-> {NameOf(c) : c \in {matchmaker.record} \ {NoCopy}},
   origin     |-> {NameOf(matchmaker.origin)},
   prior      |-> UNION {{b} \X Prior(b) : b \in InUse},
   p1b        |-> {x \in {<<n, b, NameOf(sent.p1b[b][n])>> : n \in Node, b \in InUse} : x[3][1] >= 0},
   acks       |-> UNION {{x \in {<<n, b, sent.index[b][n]>> : n \in Backups(b)} : x[3] >= 0} : b \in InUse}]

Shape == [f |-> F, nodes |-> Node, blocks |-> Block, unwritten |-> Unwritten]

IsFirst == InUse = {} /\ up = Node

(***************************************************************************)
(* Prints a state, what is allowed in it, and the step that follows.  For  *)
(* a counterexample, which has only states, Taken finds that step again.   *)
(***************************************************************************)
Show(allowed, taken) ==
  PrintT(ToString(<<"durcut", IF IsFirst THEN {Shape} ELSE {}, Projection, allowed, taken>>))

Taken == {s \in Allowed \cup Invocations \cup Crashes
                  \cup {Proposal(b, sent'.matchA[b]) : b \in Ballot} : Takes(s)}
=============================================================================
