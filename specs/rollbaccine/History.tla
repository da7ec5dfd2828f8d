------------------------------- MODULE History -------------------------------
(***************************************************************************)
(* Theorem 1 in the paper's own terms.  We record the history that clients *)
(* see, and judge it by the definitions of section 4.                      *)
(*                                                                         *)
(* The refinements already imply this.  But a refinement mapping can fail  *)
(* on a protocol that is right, so a reading of the paper is called wrong  *)
(* here only for a history that no block device could produce.             *)
(***************************************************************************)
EXTENDS Replication

VARIABLES events,  \* The history so far.
          era,     \* The highest ballot that has taken a request, or 0.
          open     \* The <<p, s>> that are in flight in the history's last era.

recordVars  == <<events, era, open>>
historyVars == <<replicationVars, recordVars>>

HistoryInit == ReplicationInit /\ events = <<>> /\ era = 0 /\ open = {}

Invocation(id, r) ==
  [type |-> "invoke", id |-> id, op |-> r.op, flags |-> r.flags,
   block  |-> IF r = Flush THEN 0 ELSE r.block,
   count  |-> IF r = Flush THEN 0 ELSE 1,
   values |-> IF r.op = "write" THEN <<r.value>> ELSE <<>>]

Response(id, j) ==
  [type |-> "ok", id |-> id, values |-> IF j.request.op = "read" THEN <<j.value>> ELSE <<>>]

(***************************************************************************)
(* The crash falls where a higher ballot with another primary first takes  *)
(* a request.  Asynchronous writes that a deposed primary accepts later    *)
(* are left out, since nobody can ever read them.  Its reads and           *)
(* synchronous writes stay in.                                             *)
(***************************************************************************)
RecordInvoke(b, s, r) ==
  LET id      == <<Primary(b), s>>
      another == era > 0 /\ Primary(b) # Primary(era)
  IN  /\ Invoke(b, s, r)
      /\ era' = Max({era, b})
      /\ IF another /\ b > era
         THEN events' = events \o <<[type |-> "crash"], Invocation(id, r)>> /\ open' = {id}
         ELSE IF another /\ r.op = "write" /\ ~Synchronous(r)
         THEN UNCHANGED <<events, open>>
         ELSE events' = Append(events, Invocation(id, r)) /\ open' = open \cup {id}

(***************************************************************************)
(* Requests in flight at a crash stay unanswered in the history.  If their *)
(* answer comes after all, Durability of module Recovery stands behind it. *)
(***************************************************************************)
RecordRespond(p, s) ==
  /\ Respond(p, s)
  /\ events' = IF <<p, s>> \in open THEN Append(events, Response(<<p, s>>, job[p][s])) ELSE events
  /\ open' = open \ {<<p, s>>}
  /\ UNCHANGED era

HistoryStep ==
  \/ \E p \in Node, s \in Slot : RecordRespond(p, s) \/ (Execute(p, s) /\ UNCHANGED recordVars)
  \/ \E b \in Ballot : \/ Probe(b) /\ UNCHANGED recordVars
                       \/ RecoveryStep(b) /\ UNCHANGED <<clientVars, recordVars>>

HistoryNext ==
  \/ HistoryStep
  \/ \E n \in Node : Crash(n) /\ UNCHANGED <<clientVars, recordVars>>
  \/ \E b \in Ballot : \/ \E s \in Slot, r \in Request : RecordInvoke(b, s, r)
                       \/ Unmount(b) /\ UNCHANGED recordVars
                       \/ \E c \in Config : MatchA(b, c) /\ UNCHANGED <<clientVars, recordVars>>

HistorySpec == HistoryInit /\ [][HistoryNext]_historyVars
-----------------------------------------------------------------------------
(***************************************************************************)
(* The empty history is consistent, so it is enough to judge each new one. *)
(***************************************************************************)
Cut     == INSTANCE DurableCut
Promise == INSTANCE Promises

history == [knownInitial |-> TRUE, initial |-> Unwritten, events |-> events]

\* The guard changes no meaning.  It spares TLC from judging one history again and again.
Theorem1    == [][events' # events => Cut!CrashConsistent(history')]_events
KeepsStrict == [][events' # events => Promise!Strict(history')]_events
KeepsLinux  == [][events' # events => Promise!Linux(history')]_events

THEOREM HistorySpec => Theorem1 /\ KeepsStrict /\ KeepsLinux
=============================================================================
