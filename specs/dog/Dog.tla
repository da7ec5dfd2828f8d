--------------------------------- MODULE Dog --------------------------------
(***************************************************************************)
(* The trusted observer of "Execution Integrity without Implicit Trust of  *)
(* System Software", sections 2 and 3.  It stands between the clients and  *)
(* an untrusted server, writes each request and response to an untrusted   *)
(* disk, and keeps their hashes and a counter in a trusted store.  A       *)
(* verifier audits the disk against the store, time and again.             *)
(*                                                                         *)
(* This is the repaired protocol.  It departs from the paper in Recording  *)
(* and Allowance, and settles in Opening and Accepts what the paper leaves *)
(* open.  Module DogVariants has the published readings.                   *)
(***************************************************************************)
EXTENDS Integers, Sequences

CONSTANTS Observer,  \* Each is one life of the enclave, from start to crash.
          Call,      \* Each is one request of some client, and its response.
          Body,      \* What a request or a response can say.
          Limit      \* The most entries in one batch.

Request  == [kind : {"request"},  call : Call, body : Body]
Response == [kind : {"response"}, call : Call, body : Body]
Entry    == Request \cup Response

(***************************************************************************)
(* No two entries have one hash, so an entry can stand for its own.        *)
(***************************************************************************)
Hash(e) == e

Range(s)     == {s[j] : j \in DOMAIN s}
Last(s)      == s[Len(s)]
Min(S)       == CHOOSE j \in S : \A k \in S : j <= k
Max(S)       == CHOOSE j \in S : \A k \in S : j >= k
Prefix(s, n) == SubSeq(s, 1, Min({n, Len(s)}))

VARIABLES
  sent,      \* The requests that clients have sent.
  received,  \* The responses that clients have received.
  observer,  \* observer[o] is the memory of o.
  seen,      \* The entries that some observer has taken.
  released,  \* The pairs <<index, entry>> that some observer has passed on.
  appends,   \* The appends on their way to the store.
  store,     \* The trusted store: a sequence of records.
  disk,      \* The trace file: a sequence of lines.
  synced,    \* The file as it was when last synced.
  meddled,   \* Has the host touched the file, or run two observers at once?
  audit,     \* The audit under way.
  verified,  \* The trace that the audits have accepted so far.
  alarm      \* The first bad index that the last audit found, or 0.

clientVars  == <<sent, received>>
trafficVars == <<seen, released>>
storeVars   == <<appends, store>>
diskVars    == <<disk, synced>>
auditVars   == <<audit, verified, alarm>>
vars == <<clientVars, observer, trafficVars, storeVars, diskVars, meddled, auditVars>>

New     == [life |-> "new"]
Dead    == [life |-> "dead"]
Up      == {o \in Observer : observer[o].life = "up"}
NoAudit == [open |-> FALSE]

Init == /\ sent = {} /\ received = {}
        /\ observer = [o \in Observer |-> New]
        /\ seen = {} /\ released = {}
        /\ appends = {} /\ store = <<>>
        /\ disk = <<>> /\ synced = <<>> /\ meddled = FALSE
        /\ audit = NoAudit /\ verified = <<>> /\ alarm = 0
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE CLIENTS                                                             *)
(*                                                                         *)
(* Clients speak TLS with the observer, and the session ends inside the    *)
(* enclave.  So the host can delay or drop a message, but what arrives was *)
(* sent.  Any number of calls may be open at once.                         *)
(***************************************************************************)
FromClient(e)   == e \in sent
FromObserver(e) == \E r \in released : r[2] = e

Has(entries, kind, c) == \E e \in entries : e.kind = kind /\ e.call = c

Ask(e) ==
  /\ e \in Request /\ ~Has(sent, "request", e.call)
  /\ sent' = sent \cup {e}
  /\ UNCHANGED <<received, observer, trafficVars, storeVars, diskVars, meddled, auditVars>>

Receive(e) ==
  /\ e \in Response /\ ~Has(received, "response", e.call)
  /\ FromObserver(e)
  /\ received' = received \cup {e}
  /\ UNCHANGED <<sent, observer, trafficVars, storeVars, diskVars, meddled, auditVars>>

(***************************************************************************)
(* THE SERVER                                                              *)
(*                                                                         *)
(* The server is untrusted, and may answer a request with anything.  The   *)
(* link to it is not protected, and section 3 counts an attack on that     *)
(* link as one on the server.  So the requests that the server receives    *)
(* are, by definition, those that an observer released.                    *)
(***************************************************************************)
Served == {e \in {r[2] : r \in released} : e.kind = "request"}

FromServer(e) == Has(Served, "request", e.call)
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE TRUSTED STORE                                                       *)
(*                                                                         *)
(* A record holds the hashes of one batch of entries, the counter, which   *)
(* is the index of the last of them, and the name of its observer.         *)
(* Records of the kinds "start" and "stop" have no entries.                *)
(***************************************************************************)
Counter(records) == IF records = <<>> THEN 0 ELSE Last(records).counter

Base(r) == r.counter - Len(r.hashes)

HashesAt(records, j) ==
  {r.hashes[j - Base(r)] : r \in {q \in Range(records) : Base(q) < j /\ j <= q.counter}}

(***************************************************************************)
(* An append says how many records its sender believes the store to have,  *)
(* and is refused if that is wrong (D2).  The link is TLS, but the host    *)
(* can hold an append back for as long as it likes, even past its sender's *)
(* death.                                                                  *)
(***************************************************************************)
Accepts(a) == a.position = Len(store)
Stored(a)  == Append(store, a.record)

Commit(a) ==
  /\ a \in appends /\ Accepts(a)
  /\ store' = Stored(a)
  /\ appends' = appends \ {a}
  /\ UNCHANGED <<clientVars, observer, trafficVars, diskVars, meddled, auditVars>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE OBSERVER                                                            *)
(*                                                                         *)
(* An observer works through a list of steps for one batch at a time,      *)
(* while new entries gather in its queue.  It makes the batch durable on   *)
(* the disk, then has the store commit it, and only then releases it.  The *)
(* paper goes to the store first (D1).                                     *)
(***************************************************************************)
Recording(batch) == <<"write", "sync", "send", "ack", "release">>

(***************************************************************************)
(* Its first batch is empty.  Once that is committed, the store refuses    *)
(* every earlier observer, and no append of theirs can still land.  Only   *)
(* then is it safe to trim the lines that they left uncommitted.           *)
(***************************************************************************)
Opening == <<"send", "ack", "trim", "sync">>

(***************************************************************************)
(* An observer takes its counter from the store, and never from the disk.  *)
(* The host holds the sealed key, so it can start one while another is up. *)
(***************************************************************************)
Launch(o) ==
  /\ observer[o] = New
  /\ observer' = [observer EXCEPT ![o] =
                    [life |-> "up", position |-> Len(store), counter |-> Counter(store),
                     queue |-> <<>>, kind |-> "start", batch |-> <<>>, steps |-> Opening]]
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, diskVars, auditVars>>

Start(o) == Up = {} /\ Launch(o) /\ UNCHANGED meddled
Fork(o)  == Up # {} /\ Launch(o) /\ meddled' = TRUE

(***************************************************************************)
(* It takes a request from a client, or a response from the server.  TLS   *)
(* lets no request be taken twice, by this observer or another.            *)
(***************************************************************************)
Observe(o, e) ==
  /\ o \in Up /\ ~Has(seen, e.kind, e.call)
  /\ IF e.kind = "request" THEN FromClient(e) ELSE FromServer(e)
  /\ seen' = seen \cup {e}
  /\ observer' = [observer EXCEPT ![o].queue = Append(@, e)]
  /\ UNCHANGED <<clientVars, released, storeVars, diskVars, meddled, auditVars>>

(***************************************************************************)
(* When one batch is done, what has gathered becomes the next, and gets    *)
(* the next indices.                                                       *)
(***************************************************************************)
Idle(o) == o \in Up /\ observer[o].steps = <<>> /\ observer[o].kind # "stop"

Batch(o) ==
  /\ Idle(o) /\ observer[o].queue # <<>>
  /\ LET entries == Prefix(observer[o].queue, Limit)
     IN  observer' = [observer EXCEPT ![o].queue = SubSeq(@, Limit + 1, Len(@)),
                                      ![o].kind = "batch", ![o].batch = entries,
                                      ![o].counter = @ + Len(entries),
                                      ![o].steps = Recording(entries)]
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, diskVars, meddled, auditVars>>

(***************************************************************************)
(* An observer that is shut down tells the store so, and writes no more.   *)
(***************************************************************************)
Stop(o) ==
  /\ Idle(o)
  /\ observer' = [observer EXCEPT ![o].kind = "stop", ![o].steps = <<"send", "ack">>]
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, diskVars, meddled, auditVars>>

(***************************************************************************)
(* The steps.  Each takes itself off the list.                             *)
(***************************************************************************)
At(o, step) == o \in Up /\ observer[o].steps # <<>> /\ Head(observer[o].steps) = step

Advanced(o) == [observer EXCEPT ![o].steps = Tail(@),
                                ![o].batch = IF Len(observer[o].steps) = 1 THEN <<>> ELSE @]

RecordOf(o) == LET batch == observer[o].batch
               IN  [by |-> o, kind |-> observer[o].kind, counter |-> observer[o].counter,
                    hashes |-> [j \in DOMAIN batch |-> Hash(batch[j])]]

Write(o) ==
  /\ At(o, "write") /\ observer' = Advanced(o)
  /\ disk' = disk \o observer[o].batch
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, synced, meddled, auditVars>>

Sync(o) ==
  /\ At(o, "sync") /\ observer' = Advanced(o)
  /\ synced' = disk
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, disk, meddled, auditVars>>

Send(o) ==
  /\ At(o, "send") /\ observer' = Advanced(o)
  /\ appends' = appends \cup {[position |-> observer[o].position, record |-> RecordOf(o)]}
  /\ UNCHANGED <<clientVars, trafficVars, store, diskVars, meddled, auditVars>>

Pending(o) == {a \in appends : a.record.by = o}

Ack(o) ==
  /\ At(o, "ack") /\ Pending(o) = {}
  /\ observer' = [Advanced(o) EXCEPT ![o].position = @ + 1]
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, diskVars, meddled, auditVars>>

(***************************************************************************)
(* An observer that the store refuses has been overtaken, and stops.       *)
(***************************************************************************)
Refused(o) ==
  /\ At(o, "ack")
  /\ \E a \in Pending(o) : ~Accepts(a) /\ appends' = appends \ {a}
  /\ observer' = [observer EXCEPT ![o] = Dead]
  /\ UNCHANGED <<clientVars, trafficVars, store, diskVars, meddled, auditVars>>

Release(o) ==
  /\ At(o, "release") /\ observer' = Advanced(o)
  /\ LET batch == observer[o].batch
     IN  released' = released \cup {<<Base(RecordOf(o)) + j, batch[j]>> : j \in DOMAIN batch}
  /\ UNCHANGED <<clientVars, seen, storeVars, diskVars, meddled, auditVars>>

Trim(o) ==
  /\ At(o, "trim") /\ observer' = Advanced(o)
  /\ disk' = Prefix(disk, observer[o].counter)
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, synced, meddled, auditVars>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* FAILURES AND ATTACKS                                                    *)
(*                                                                         *)
(* An observer can crash between any two steps.  If it was the power that  *)
(* failed, each line that has changed since the last sync may be lost, or  *)
(* hold anything.  Neither counts as meddling.                             *)
(***************************************************************************)
Crash(o) ==
  /\ o \in Up
  /\ observer' = [observer EXCEPT ![o] = Dead]
  /\ UNCHANGED <<clientVars, trafficVars, storeVars, diskVars, meddled, auditVars>>

Stable == Max({n \in 0..Len(disk) : Prefix(disk, n) = Prefix(synced, n)})

LosePower(image) ==
  /\ Up = {} /\ synced # disk
  /\ Prefix(image, Stable) = Prefix(disk, Stable)
  /\ Len(image) <= Max({Len(disk), Len(synced)})
  /\ disk' = image /\ synced' = image
  /\ UNCHANGED <<clientVars, observer, trafficVars, storeVars, meddled, auditVars>>

(***************************************************************************)
(* The host can put anything in the file at any time.  That covers edits,  *)
(* reordering, truncation, rollback, and a write or a sync that it only    *)
(* pretended to do.                                                        *)
(***************************************************************************)
Tamper(image) ==
  /\ disk' = image /\ synced' = image /\ meddled' = TRUE
  /\ UNCHANGED <<clientVars, observer, trafficVars, storeVars, auditVars>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE VERIFIER                                                            *)
(*                                                                         *)
(* An audit goes on from an index i that earlier audits have reached.  It  *)
(* notes the file's length and reads the store, and reads the file later,  *)
(* while observers keep running.  The fields traffic and greatest note how *)
(* things stood when it began.  Only the properties read them.             *)
(***************************************************************************)
BeginAudit(i) ==
  /\ ~audit.open /\ i \in 0..Len(verified)
  /\ audit' = [open |-> TRUE, after |-> i, length |-> Len(disk), records |-> store,
               traffic  |-> Served \cup received,
               greatest |-> Max({0} \cup {r.counter : r \in Range(store)} \cup {r[1] : r \in released})]
  /\ UNCHANGED <<clientVars, observer, trafficVars, storeVars, diskVars, meddled, verified, alarm>>

(***************************************************************************)
(* Each line up to the store's counter must be there, and have the store's *)
(* hash.  Lines beyond the counter are no evidence.  A crash leaves at     *)
(* most one batch of them, and a stop none.                                *)
(***************************************************************************)
Extent(records)     == Counter(records)
Matches(records, j) == j \in DOMAIN disk /\ Hash(disk[j]) \in HashesAt(records, j)
Allowance(records)  == IF records = <<>> \/ Last(records).kind = "stop" THEN 0 ELSE Limit

EndAudit ==
  /\ audit.open /\ audit' = NoAudit
  /\ LET i   == audit.after
         k   == Extent(audit.records)
         bad == {j \in (i + 1)..k : ~Matches(audit.records, j)} \cup
                IF Min({audit.length, Len(disk)}) > k + Allowance(audit.records) THEN {k + 1} ELSE {}
     IN  IF bad = {} THEN alarm' = 0 /\ verified' = Prefix(verified, i) \o SubSeq(disk, i + 1, k)
                     ELSE alarm' = Min(bad) /\ UNCHANGED verified
  /\ UNCHANGED <<clientVars, observer, trafficVars, storeVars, diskVars, meddled>>
-----------------------------------------------------------------------------
Work(o) == \/ Batch(o) \/ Write(o) \/ Sync(o) \/ Send(o)
           \/ Ack(o) \/ Refused(o) \/ Release(o) \/ Trim(o)

Garbage == [kind |-> "garbage"]

Next == \/ \E e \in Entry : Ask(e) \/ Receive(e) \/ \E o \in Observer : Observe(o, e)
        \/ \E o \in Observer : Start(o) \/ Fork(o) \/ Work(o) \/ Stop(o) \/ Crash(o)
        \/ \E a \in appends : Commit(a)
        \/ \E image \in Seq(Entry \cup {Garbage}) : LosePower(image) \/ Tamper(image)
        \/ \E i \in 0..Len(verified) : BeginAudit(i)
        \/ EndAudit

Spec == Init /\ [][Next]_vars
-----------------------------------------------------------------------------
(***************************************************************************)
(* TRACE INTEGRITY                                                         *)
(*                                                                         *)
(* The five properties of section 2.  The host can always destroy the      *)
(* file, so the first, fourth and fifth speak of audits that pass.         *)
(***************************************************************************)
Passes == audit.open /\ ~audit'.open /\ alarm' = 0

(***************************************************************************)
(* 1. The trace has each request that the server received, and each        *)
(* response that a client received, before the audit began.                *)
(***************************************************************************)
AllTrafficIsSeen == [][Passes => audit.traffic \subseteq Range(verified')]_vars

(***************************************************************************)
(* 2. A request is not modified before an observer records it.             *)
(***************************************************************************)
RequestsAreUnchanged == \A e \in seen : e.kind = "request" => e \in sent

(***************************************************************************)
(* 3. A response is not modified after an observer has seen it.            *)
(***************************************************************************)
ResponsesAreUnchanged == received \subseteq seen

(***************************************************************************)
(* 4. The trace reaches the greatest index generated before the audit      *)
(* began.  An index counts as generated once it is committed or released.  *)
(* Before that it dies with its observer, under any protocol.              *)
(***************************************************************************)
NoIndexIsMissing == [][Passes => Len(verified') >= audit.greatest]_vars

(***************************************************************************)
(* 5. No modified entry passes.  Each entry of the trace was committed     *)
(* under its index, and no other was released under that index.            *)
(***************************************************************************)
NoEntryIsChanged ==
  [][Passes => /\ \A j \in (audit.after + 1)..Len(verified') :
                    Hash(verified'[j]) \in HashesAt(audit.records, j)
               /\ \A r \in released : r[1] \in DOMAIN verified' => verified'[r[1]] = r[2]]_vars

(***************************************************************************)
(* An audit that always fails has all five.  So we add a sixth, which the  *)
(* paper does not claim: however often the observer crashes, an audit      *)
(* accuses only a host that meddled (D1).                                  *)
(***************************************************************************)
NoFalseAlarm == alarm # 0 => meddled
=============================================================================
