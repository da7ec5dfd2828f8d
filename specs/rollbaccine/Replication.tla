----------------------------- MODULE Replication -----------------------------
(***************************************************************************)
(* Module Recovery with a client: what writes say, and when a primary may  *)
(* answer (section 6.1).  A node's copy is still just a log, which nobody  *)
(* can tamper with.  Module Rollbaccine puts it on a disk.                 *)
(***************************************************************************)
EXTENDS Recovery, Log

VARIABLES writes,  \* writes[b]: the contents of the writes sent in ballot b.
          job,     \* job[p][s]: the request in flight in slot s of primary p.
          late     \* History: the <<p, s>> that were invoked after p was deposed.

clientVars      == <<writes, job, late>>
replicationVars == <<recoveryVars, clientVars>>

ReplicationInit == /\ RecoveryInit
                   /\ writes = [b \in Ballot |-> <<>>]
                   /\ job = [p \in Node |-> [s \in Slot |-> NoJob]]
                   /\ late = {}

LogOf(c) ==
  LET upTo[b \in 0..MaxBallot] ==
        IF b = 0 THEN <<>> ELSE upTo[b - 1] \o Prefix(writes[b], c.log[b])
  IN  upTo[MaxBallot]

(***************************************************************************)
(* The device is wherever the highest ballot serves.  Other primaries are  *)
(* deposed.  They may not know it, and clients may still reach them.       *)
(***************************************************************************)
Current    == Primary(Max(served))
Deposed(p) == served # {} /\ p # Current

Reachable(p) == TRUE

Send(b, r) == Write(b) /\ writes' = [writes EXCEPT ![b] = Append(@, r)]

Invoke(b, s, r) ==
  LET p == Primary(b) IN
  /\ Serving(b) /\ Reachable(p) /\ job[p][s] = NoJob
  /\ IF r.op = "read" THEN UNCHANGED <<recoveryVars, writes>> ELSE Send(b, r)
  /\ job' = [job EXCEPT ![p][s] = Job(r, copy'[p].writeIndex)]
  /\ late' = IF Deposed(p) THEN late \cup {<<p, s>>} ELSE late

(***************************************************************************)
(* A primary counts the acknowledgements of its present ballot.  If it     *)
(* stays primary through a recovery, its jobs wait for the new backups.    *)
(***************************************************************************)
Acknowledged(p, i) == Replicated(copy[p].ballot, i)

(***************************************************************************)
(* A preflush write stays away from the disk until it is replicated, for a *)
(* read of it would suggest that the flush was done (R11).  Once released  *)
(* it stays so, even if the backups change while the disk works on it.     *)
(***************************************************************************)
Released(p, j) ==
  "preflush" \in j.request.flags => \E b \in Ballot : Primary(b) = p /\ Replicated(b, j.index)

Finish(p, s, v) == /\ job' = [job EXCEPT ![p][s] = Done(@, v)]
                   /\ UNCHANGED <<recoveryVars, writes, late>>

Execute(p, s) == /\ p \in up /\ IsNext(job[p], s) /\ Released(p, job[p][s])
                 /\ Finish(p, s, Result(job[p][s], LogOf(copy[p])))

(***************************************************************************)
(* A read is answered only when f backups have acknowledged a write that   *)
(* was sent after it was invoked: then no higher ballot served before it   *)
(* (R4).  Any write will do, for any number of reads.  If there is none,   *)
(* the primary sends an empty one.                                         *)
(***************************************************************************)
Confirmed(p, j) == Acknowledged(p, j.index + 1)

Probe(b) ==
  /\ Serving(b)
  /\ \E s \in Slot : LET j == job[Primary(b)][s] IN
        j # NoJob /\ j.request.op = "read" /\ j.index = Written(b) /\ ~Confirmed(Primary(b), j)
  /\ Send(b, Flush)
  /\ UNCHANGED <<job, late>>

(***************************************************************************)
(* An asynchronous write is answered as soon as the primary's own disk has *)
(* it.  A synchronous one waits for the whole prefix (section 6.1.3).      *)
(***************************************************************************)
Persisted(p, j) == Acknowledged(p, j.index)

Answerable(p, j) == /\ j.stage = "done"
                    /\ j.request.op = "read" => Confirmed(p, j)
                    /\ Synchronous(j.request) => Persisted(p, j)

Respond(p, s) ==
  /\ p \in up /\ Answerable(p, job[p][s])
  /\ job' = [job EXCEPT ![p][s] = NoJob]
  /\ late' = late \ {<<p, s>>}
  /\ UNCHANGED <<recoveryVars, writes>>

Idle(p) == \A s \in Slot : job[p][s] = NoJob

Unmount(b) == Stop(b) /\ Idle(Primary(b)) /\ UNCHANGED clientVars

ReplicationStep ==
  \/ \E p \in Node, s \in Slot : Execute(p, s) \/ Respond(p, s)
  \/ \E b \in Ballot : Probe(b) \/ (RecoveryStep(b) /\ UNCHANGED clientVars)

ReplicationNext ==
  \/ ReplicationStep
  \/ \E n \in Node : Crash(n) /\ UNCHANGED clientVars
  \/ \E b \in Ballot : \/ \E s \in Slot, r \in Request : Invoke(b, s, r)
                       \/ Unmount(b)
                       \/ \E c \in Config : MatchA(b, c) /\ UNCHANGED clientVars

ReplicationSpec == ReplicationInit /\ [][ReplicationNext]_replicationVars
-----------------------------------------------------------------------------
(***************************************************************************)
(* Requests finish at a primary whose recovery does, and go on finishing   *)
(* while f of its backups are up and nobody proposes another ballot.       *)
(***************************************************************************)
Able(b) == \/ Viable(b)
           \/ /\ Serving(b) /\ \A c \in Ballot : Proposed(c) => c <= b
              /\ Primary(b) \in Healthy /\ Cardinality(Backups(b) \cap Healthy) >= F

RequestsFinish == \A s \in Slot : []<>(\A b \in Ballot : Able(b) => job[Primary(b)][s] = NoJob)

ReplicationFairness ==
  /\ \A p \in Node, s \in Slot : WF_replicationVars(Execute(p, s) \/ Respond(p, s))
  /\ \A b \in Ballot : /\ WF_replicationVars(Probe(b))
                       /\ WF_replicationVars(RecoveryStep(b) /\ UNCHANGED clientVars)

THEOREM ReplicationSpec /\ ReplicationFairness => RecoveryFinishes /\ RequestsFinish
-----------------------------------------------------------------------------
(***************************************************************************)
(* The paper's lemma on backups.  One that has not moved on holds a prefix *)
(* of the primary's log with each synchronous write that may be answered:  *)
(* a durable cut.  That is so of f backups, which is all when N = f+1.     *)
(***************************************************************************)
IsDurableCut(c, p) ==
  /\ c.ballot = copy[p].ballot /\ LogOf(c) = Prefix(LogOf(copy[p]), c.writeIndex)
  /\ \A s \in Slot : LET j == job[p][s] IN
        Answerable(p, j) /\ Synchronous(j.request) => j.index <= c.writeIndex

BackupsAreDurableCuts ==
  \A b \in served : copy[Primary(b)].ballot = b =>
     Cardinality({n \in Backups(b) : copy[n].ballot > b \/ IsDurableCut(copy[n], Primary(b))}) >= F

(***************************************************************************)
(* THE REFINEMENT.  The log device is the current primary.  It crashes     *)
(* when another node first serves, and not when only backups change.       *)
(***************************************************************************)
CurrentLog  == IF served = {} THEN <<>> ELSE LogOf(copy[Current])
CurrentJobs == IF served = {} THEN [s \in Slot |-> NoJob] ELSE job[Current]

CurrentDurable ==
  Max({0} \cup {i \in DOMAIN CurrentLog :
                  \E b \in Ballot : Primary(b) = Current /\ Replicated(b, i)})

Abstract == INSTANCE LogDevice WITH log <- CurrentLog, durable <- CurrentDurable,
                                    job <- CurrentJobs

Failover == served # {} /\ Current' # Current

IsLogDevice ==
  /\ Abstract!Init
  /\ [][\/ Abstract!vars' = Abstract!vars   \* Most steps, so TLC should try it first.
        \/ Abstract!Work
        \/ Failover /\ \E i \in 0..Len(CurrentLog) : Abstract!Crash(i)]_replicationVars

THEOREM IsLogDevice => Abstract!Spec

(***************************************************************************)
(* That mapping leaves out the requests that reach a deposed primary.  It  *)
(* may, because only asynchronous writes among them are ever answered, and *)
(* nobody can read those.                                                  *)
(***************************************************************************)
DeposedAreMute ==
  \A x \in late : LET j == job[x[1]][x[2]] IN
     Answerable(x[1], j) => j.request.op = "write" /\ ~Synchronous(j.request)

THEOREM ReplicationSpec => /\ RecoverySpec /\ IsLogDevice
                           /\ [](BackupsAreDurableCuts /\ DeposedAreMute)
=============================================================================
