----------------------------- MODULE Rollbaccine -----------------------------
(***************************************************************************)
(* The whole protocol: module Replication on disks that an attacker owns.  *)
(*                                                                         *)
(* Above, a node's copy was a log.  Here it is pages on an untrusted disk, *)
(* their hashes in trusted memory, and a queue of writes on their way to   *)
(* both.  No step of a node reads a log any more.  The logs stay as a      *)
(* history of what the node ought to hold.                                 *)
(***************************************************************************)
EXTENDS Replication

CONSTANT Garbage   \* A page that nobody wrote.
ASSUME Garbage \notin Value

(***************************************************************************)
(* All that we use of a hash is that no two pages share one.               *)
(***************************************************************************)
Hash(page)  == <<page>>
BlankHashes == [k \in Block |-> Hash(Unwritten)]

VARIABLES
  disk,      \* disk[n][k]: untrusted.  It outlives its node.
  hash,      \* hash[n][k]: trusted.  Module Merkle moves most of it to the disk.
  pending,   \* pending[n]: the queue of operations that wait their turn.
  invoked,   \* invoked[n]: the operations that the disk is working on.
  transfer,  \* transfer[n]: the copy that n is fetching, and what it has of it.
  carried    \* The hashes in each ballot's Reconfig, and under the root in its Stop.

queueVars == <<hash, pending, invoked>>
storeVars == <<disk, queueVars, transfer, carried>>
vars      == <<replicationVars, storeVars>>

NoTransfer == [ballot |-> 0]

Init == /\ ReplicationInit
        /\ disk = [n \in Node |-> [k \in Block |-> Unwritten]]
        /\ hash = [n \in Node |-> BlankHashes]
        /\ pending = [n \in Node |-> <<>>] /\ invoked = [n \in Node |-> {}]
        /\ transfer = [n \in Node |-> NoTransfer]
        /\ carried = [b \in Ballot |-> [reconfig |-> BlankHashes, stop |-> BlankHashes]]

(***************************************************************************)
(* At any time the attacker may put in any block of any disk garbage, or   *)
(* any page that was ever written to that block on any node.               *)
(***************************************************************************)
OldPages(k) ==
  {Unwritten} \cup UNION {{writes[b][i].value : i \in {j \in DOMAIN writes[b] :
                                                         WritesTo(writes[b][j], k)}} : b \in Ballot}

Tamper(n, k, page) ==
  /\ page \in OldPages(k) \cup {Garbage}
  /\ disk' = [disk EXCEPT ![n][k] = page]
  /\ UNCHANGED <<replicationVars, queueVars, transfer, carried>>
-----------------------------------------------------------------------------
(***************************************************************************)
(*                THE CRITICAL PATH (sections 6.1.1 to 6.1.4)              *)
(*                                                                         *)
(* An operation joins the queue in the step that gives it its index.  On   *)
(* the primary it has a slot, in which a client waits.  A backup           *)
(* acknowledges in that same step, without waiting for its disk.           *)
(***************************************************************************)
Op(r, slots) == [request |-> r, slots |-> slots]

Enqueue(n, r, slots) ==
  /\ pending' = IF r = Flush THEN pending ELSE [pending EXCEPT ![n] = Append(@, Op(r, slots))]
  /\ UNCHANGED <<disk, hash, invoked, transfer, carried>>

Intercept(b, s, r) == Invoke(b, s, r) /\ Enqueue(Primary(b), r, {s})

Receive(n, b) ==
  /\ Replicate(n, b) /\ UNCHANGED clientVars
  /\ Enqueue(n, writes[b][copy'[n].writeIndex - Start(b).writeIndex], {})

(***************************************************************************)
(* A disk completes operations in any order, and the hash of a block must  *)
(* be that of the write that wins.  So an operation is submitted only when *)
(* no earlier one on its block is left, and a write stores its hash then.  *)
(***************************************************************************)
Conflict(o, p) == o.request.block = p.request.block

Submit(n, i) ==
  /\ n \in up /\ i \in DOMAIN pending[n]
  /\ LET o == pending[n][i] IN
     /\ \A p \in invoked[n] \cup {pending[n][j] : j \in 1..(i - 1)} : ~Conflict(o, p)
     /\ \A s \in o.slots : Released(n, job[n][s])
     /\ pending' = [pending EXCEPT ![n] = SubSeq(@, 1, i - 1) \o SubSeq(@, i + 1, Len(@))]
     /\ invoked' = [invoked EXCEPT ![n] = @ \cup {o}]
     /\ hash' = IF o.request.op = "read" THEN hash
                ELSE [hash EXCEPT ![n][o.request.block] = Hash(o.request.value)]
  /\ UNCHANGED <<replicationVars, disk, transfer, carried>>

Retire(n, o, page) ==
  /\ invoked' = [invoked EXCEPT ![n] = @ \ {o}]
  /\ IF o.slots = {} THEN UNCHANGED replicationVars ELSE \E s \in o.slots : Finish(n, s, page)
  /\ UNCHANGED <<hash, pending, transfer, carried>>

CompleteWrite(n, o) ==
  /\ n \in up /\ o \in invoked[n] /\ o.request.op = "write"
  /\ disk' = [disk EXCEPT ![n][o.request.block] = o.request.value]
  /\ Retire(n, o, o.request.value)

(***************************************************************************)
(* A read returns the page if it has the right hash.  If not, the node     *)
(* stops: a rollback has become a crash.                                   *)
(***************************************************************************)
Intact(n, k) == Hash(disk[n][k]) = hash[n][k]

CompleteRead(n, o) ==
  /\ n \in up /\ o \in invoked[n] /\ o.request.op = "read" /\ Intact(n, o.request.block)
  /\ Retire(n, o, disk[n][o.request.block]) /\ UNCHANGED disk

FailRead(n, o) ==
  /\ o \in invoked[n] /\ o.request.op = "read" /\ ~Intact(n, o.request.block)
  /\ Crash(n) /\ UNCHANGED <<clientVars, storeVars>>
-----------------------------------------------------------------------------
(***************************************************************************)
(*                  FETCHING A COPY (section 6.2, appendix A)              *)
(*                                                                         *)
(* A node answers for all writes up to its writeIndex, and some of those   *)
(* are still in its queue.  So the pages and hashes that it hands over are *)
(* those that it will have when the queue is empty.  It cannot wait for    *)
(* that: a held preflush write may be waiting for this very recovery.      *)
(***************************************************************************)
Queued(n) == [i \in DOMAIN pending[n] |-> pending[n][i].request]

Page(n, k) ==
  LET running == {o \in invoked[n] : WritesTo(o.request, k)}
  IN  After(Queued(n), k, IF running = {} THEN disk[n][k]
                          ELSE (CHOOSE o \in running : TRUE).request.value)

IsQueued(n, k) == \E i \in DOMAIN pending[n] : WritesTo(pending[n][i].request, k)

Hashes(n)     == [k \in Block |-> IF IsQueued(n, k) THEN Hash(Page(n, k)) ELSE hash[n][k]]
HandedOver(n) == Hashes(n)

(***************************************************************************)
(* First the hashes.  The leader asks a designated node that still has the *)
(* copy which it reported.  The hashes of the origin are those under its   *)
(* root, which each node saves to its disk as it halts.  The other members *)
(* find theirs in the Reconfig message.                                    *)
(***************************************************************************)
Begin(n, b, c, hashes, from) ==
  /\ transfer' = [transfer EXCEPT ![n] = [ballot |-> b, copy |-> c, hashes |-> hashes,
                                          from |-> from, pages |-> <<>>]]
  /\ UNCHANGED <<replicationVars, disk, queueVars, carried>>

MayBegin(n, b) == Awaits(n, b) /\ transfer[n].ballot < b

FetchHashes(b, d) ==
  /\ MayBegin(Leader(b), b) /\ d \in up /\ copy[d] = sent.p1b[b][d] /\ Designated(b, copy[d])
  /\ Begin(Leader(b), b, copy[d], HandedOver(d), {d})

FetchOrigin(b) ==
  LET c == sent.matchB[b].origin IN
  /\ MayBegin(Leader(b), b) /\ Designated(b, c)
  /\ Begin(Leader(b), b, c, IF c = Blank THEN BlankHashes ELSE carried[c.ballot].stop, {})

ReceiveReconfig(n, b) ==
  /\ n \in Members(b) /\ Started(b) /\ MayBegin(n, b)
  /\ Begin(n, b, Start(b), carried[b].reconfig, {Leader(b)})

Fetching(n) == transfer[n].ballot > 0 /\ Awaits(n, transfer[n].ballot)

(***************************************************************************)
(* A leader may give up at any time, and must if its source has stopped.   *)
(***************************************************************************)
TimeOut(n) ==
  /\ Fetching(n) /\ n = Leader(transfer[n].ballot)
  /\ transfer' = [transfer EXCEPT ![n] = NoTransfer]
  /\ UNCHANGED <<replicationVars, disk, queueVars, carried>>

StartOver(n) == TimeOut(n) /\ ~(transfer[n].from \subseteq up)

(***************************************************************************)
(* Then the pages that fail the integrity scan.  The hash vouches for a    *)
(* page, so any node may supply it (R8).  So may the disks that an orderly *)
(* stop has left.                                                          *)
(*                                                                         *)
(* A node that holds nothing writes them straight to its disk.  Any other  *)
(* keeps them aside until it has them all.  Until then it answers for its  *)
(* old copy, which may be the last one left if this recovery fails (R7).   *)
(***************************************************************************)
IsAside(n, k) == \E i \in DOMAIN transfer[n].pages : WritesTo(transfer[n].pages[i].request, k)

Wanted(n, k, page) == Hash(page) = transfer[n].hashes[k]
Lacks(n, k)        == ~IsAside(n, k) /\ ~Wanted(n, k, Page(n, k))

Suppliers(n) == {m \in Node : m \in up \/ copy[m].ballot \in sent.halt}
InPlace(n)   == copy[n].ballot = 0

FetchPage(n, k, m) ==
  /\ Fetching(n) /\ Lacks(n, k) /\ m \in Suppliers(n)
  /\ LET page  == IF m \in up THEN Page(m, k) ELSE disk[m][k]
         write == Op([op |-> "write", block |-> k, value |-> page, flags |-> {}], {})
     IN  /\ Wanted(n, k, page)
         /\ IF InPlace(n)
            THEN disk' = [disk EXCEPT ![n][k] = page] /\ UNCHANGED transfer
            ELSE transfer' = [transfer EXCEPT ![n].pages = Append(@, write)] /\ UNCHANGED disk
  /\ UNCHANGED <<replicationVars, queueVars, carried>>

(***************************************************************************)
(* The node that gave the hashes checks each page that it is asked for, as *)
(* in any read.  If it stops, the leader designates another (R8).          *)
(***************************************************************************)
Damaged(m, k) == Hash(Page(m, k)) # Hashes(m)[k]

FailSupply(n, k, m) ==
  /\ Fetching(n) /\ m \in transfer[n].from /\ Lacks(n, k) /\ Damaged(m, k)
  /\ Crash(m) /\ UNCHANGED <<clientVars, storeVars>>

(***************************************************************************)
(* With every page at hand, the node changes copies in one step.  The      *)
(* pages that it kept aside join its queue like any writes.                *)
(***************************************************************************)
Synchronized(n, b) == transfer[n].ballot = b /\ \A k \in Block : ~Lacks(n, k)

NewHash(n, k) == transfer[n].hashes[k]

Install(n) ==
  /\ hash' = [hash EXCEPT ![n] = [k \in Block |->
                IF IsQueued(n, k) \/ IsAside(n, k) THEN @[k] ELSE NewHash(n, k)]]
  /\ pending' = [pending EXCEPT ![n] = @ \o transfer[n].pages]
  /\ transfer' = [transfer EXCEPT ![n] = NoTransfer]
  /\ UNCHANGED <<clientVars, disk, invoked>>

InstallAndReconfig(b) ==
  LET n == Leader(b) IN
  /\ Proposed(b) /\ Synchronized(n, b) /\ Reconfig(b, transfer[n].copy) /\ Install(n)
  /\ carried' = [carried EXCEPT ![b].reconfig = transfer[n].hashes]

InstallAndJoin(n, b) == Synchronized(n, b) /\ Join(n, b) /\ Install(n) /\ UNCHANGED carried

(***************************************************************************)
(* Once the primary serves, it overwrites pages that a slow backup has yet *)
(* to fetch, and that backup may never join.  So it waits for each backup  *)
(* that is up, though f are enough for safety.  It too may time out.       *)
(***************************************************************************)
AllJoined(b) == \A n \in Backups(b) \cap up : copy[n].ballot >= b

Unhurried(b) == b \in served' \ served => AllJoined(b)

ServeInHaste(b) == Serve(b) /\ ~AllJoined(b) /\ UNCHANGED <<clientVars, storeVars>>

(***************************************************************************)
(* In an orderly stop each node first empties its queue, so that the       *)
(* restart finds the pages on the disks.                                   *)
(***************************************************************************)
Drained(n) == pending[n] = <<>> /\ invoked[n] = {}

SendRoot(b) ==
  /\ Unmount(b) /\ Drained(Primary(b))
  /\ carried' = [carried EXCEPT ![b].stop = hash[Primary(b)]]
  /\ UNCHANGED <<disk, queueVars, transfer>>

PowerOff(n, b) == Halt(n, b) /\ Drained(n) /\ UNCHANGED <<clientVars, storeVars>>
-----------------------------------------------------------------------------
DiskStep(n) == \/ \E i \in DOMAIN pending[n] : Submit(n, i)
               \/ \E o \in invoked[n] : CompleteWrite(n, o) \/ CompleteRead(n, o) \/ FailRead(n, o)

Answer(n, s) == Respond(n, s) /\ UNCHANGED storeVars

BallotStep(b) ==
  \/ Handshake(b) /\ Unhurried(b) /\ UNCHANGED <<clientVars, storeVars>>
  \/ Probe(b) /\ UNCHANGED storeVars
  \/ FetchOrigin(b) \/ InstallAndReconfig(b)
  \/ \E d \in Answered(b) : FetchHashes(b, d)
  \/ \E n \in Members(b) : \/ ReceiveReconfig(n, b) \/ InstallAndJoin(n, b)
                           \/ Receive(n, b) \/ PowerOff(n, b)

FetchStep(n) ==
  /\ Fetching(n)
  /\ StartOver(n) \/ \E k \in Block, m \in Node : FetchPage(n, k, m) \/ FailSupply(n, k, m)

NodeStep(n) == DiskStep(n) \/ FetchStep(n) \/ \E s \in Slot : Answer(n, s)

Step == (\E b \in Ballot : BallotStep(b)) \/ (\E n \in Node : NodeStep(n))

Attack == \E n \in Node, k \in Block, page \in Value \cup {Garbage} : Tamper(n, k, page)

Environment ==
  \/ \E b \in Ballot : \/ \E s \in Slot, r \in Request : Intercept(b, s, r)
                       \/ \E c \in Config : MatchA(b, c) /\ UNCHANGED <<clientVars, storeVars>>
                       \/ SendRoot(b) \/ ServeInHaste(b)
  \/ \E n \in Node : TimeOut(n) \/ (Crash(n) /\ UNCHANGED <<clientVars, storeVars>>)

Next == Step \/ Environment \/ Attack

Spec == Init /\ [][Next]_vars

(***************************************************************************)
(* Progress is as in the layers above, if no node times out on one that is *)
(* up, and if a node whose copy has been attacked is not Healthy.  After   *)
(* an orderly stop, the stopped configuration must survive too.            *)
(***************************************************************************)
Fairness == /\ \A b \in Ballot : WF_vars(BallotStep(b))
            /\ \A n \in Node : WF_vars(NodeStep(n))
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE REFINEMENT only forgets the disks.  It holds because a node's       *)
(* hashes are always those of its log, whatever its disk holds.  So each   *)
(* backup is a durable cut, and a page that passes the check is the one    *)
(* that the log prescribes.                                                *)
(***************************************************************************)
HashesMatchLogs ==
  \A n \in Node : Hashes(n) = [k \in Block |-> Hash(After(LogOf(copy[n]), k, Unwritten))]

\* This is ReplicationSpec, with the case that TLC should try first.
IsReplication ==
  ReplicationInit /\ [][UNCHANGED replicationVars \/ ReplicationNext]_replicationVars

THEOREM Spec => IsReplication /\ []HashesMatchLogs

(***************************************************************************)
(* Conversely, no check fails unless the attacker has acted.               *)
(***************************************************************************)
DisksMatchHashes ==
  \A n \in Node : /\ \A k \in Block : copy[n] # Blank => ~Damaged(n, k)
                  /\ \A o \in invoked[n] : o.request.op = "read" => Intact(n, o.request.block)

THEOREM Init /\ [][Step \/ Environment]_vars => []DisksMatchHashes
=============================================================================
