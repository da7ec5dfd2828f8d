---------------------------- MODULE BlockDevice ----------------------------
(***************************************************************************)
(* A disk with a volatile write cache, as its client sees it.              *)
(*                                                                         *)
(* The client has several requests in flight.  Each is invoked, takes      *)
(* effect at one instant, and is answered.  A write may sit in the cache   *)
(* long after its answer, and is then lost in a crash.  The client has two *)
(* flags against that.  With "fua", a write is on the medium before it is  *)
(* answered.  With "preflush", all writes that were answered before this   *)
(* one was invoked reach the medium before its own payload goes anywhere.  *)
(* A flush is a preflush with no payload.                                  *)
(*                                                                         *)
(* This is the specification that other disks are to refine, so it decides *)
(* nothing before it must.  In particular, it does not say what the medium *)
(* holds.  It says what the medium MAY hold, and lets the crash choose.    *)
(***************************************************************************)
CONSTANTS Block,   \* The addresses.  A block is the unit that cannot tear.
          Value,   \* What a block can hold.
          Slot,    \* Request ids.  Each names one request at a time.
          Promise  \* "linux" or "strict": see Durable.

ASSUME Promise \in {"linux", "strict"}

Read(b)            == [op |-> "read", block |-> b, flags |-> {}]
Write(b, v, flags) == [op |-> "write", block |-> b, value |-> v, flags |-> flags]
Flush              == [op |-> "flush", flags |-> {"preflush"}]

Request ==      {Read(b) : b \in Block}
           \cup {Write(b, v, f) : b \in Block, v \in Value,
                                  f \in SUBSET {"fua", "preflush"}}
           \cup {Flush}

(***************************************************************************)
(* The two promises differ in one thing: whether the answer to a preflush  *)
(* write says that its own payload is on the medium.  Linux does not.      *)
(***************************************************************************)
Durable(r) == \/ "fua" \in r.flags
              \/ "preflush" \in r.flags /\ Promise = "strict"

(***************************************************************************)
(* The life of a slot.  An applied request carries the value that it read  *)
(* or wrote.  A flush has none, and goes straight from invoked to free.    *)
(***************************************************************************)
Free          == [stage |-> "free"]
Invoked(r)    == [stage |-> "invoked", request |-> r]
Applied(r, v) == [stage |-> "applied", request |-> r, value |-> v]

(***************************************************************************)
(* The writes to a block take effect in some order, and every promise of   *)
(* durability has the form "this write, or a later one".  To stay finite,  *)
(* we keep no list of writes.  We keep a `tail': the set of values written *)
(* from some point of that order on.  A new write joins every tail of its  *)
(* block.  Of two tails one contains the other, so to keep both promises   *)
(* is to take their intersection.  The set of all values promises nothing. *)
(***************************************************************************)
Tails         == [Block -> SUBSET Value]
Anything      == [b \in Block |-> Value]
Only(d)       == [b \in Block |-> {d[b]}]
Both(t, u)    == [b \in Block |-> t[b] \cap u[b]]
Join(t, b, v) == [t EXCEPT ![b] = @ \cup {v}]

VARIABLES
  slot,       \* slot[s]:   the request in slot s, and how far it has come.
  latest,     \* latest[b]: what a read of b returns.
  survivors,  \* The tails from the last durable write: what a crash may leave.
  answered,   \* The tails from the last answered write.
  covers,     \* covers[s]: the tails that the flush in slot s must make durable.
  since       \* since[s]:  the tail from the write in slot s, once it is applied.

vars == <<slot, latest, survivors, answered, covers, since>>

TypeOK ==
  /\ slot \in [Slot -> {Free} \cup {Invoked(r) : r \in Request}
                              \cup {Applied(r, v) : r \in Request, v \in Value}]
  /\ latest \in [Block -> Value]
  /\ survivors \in Tails /\ answered \in Tails
  /\ covers \in [Slot -> Tails] /\ since \in [Slot -> Tails]

Waiting(op) == {s \in Slot : slot[s].stage = "invoked" /\ slot[s].request.op = op}
-----------------------------------------------------------------------------
(***************************************************************************)
(* The disk starts with an empty cache and any contents d.                 *)
(***************************************************************************)
StartsWith(d) ==
  /\ slot = [s \in Slot |-> Free]
  /\ latest = d
  /\ survivors = Only(d) /\ answered = Only(d)
  /\ covers = [s \in Slot |-> Anything] /\ since = [s \in Slot |-> Anything]

Init == \E d \in [Block -> Value] : StartsWith(d)

(***************************************************************************)
(* What a flush owes is fixed when it is invoked: the writes answered by   *)
(* then.  It owes nothing to a write that is still in flight.              *)
(***************************************************************************)
Owed(r) == IF "preflush" \in r.flags THEN answered ELSE Anything

Invoke(s, r) ==
  /\ slot[s] = Free
  /\ slot' = [slot EXCEPT ![s] = Invoked(r)]
  /\ covers' = [covers EXCEPT ![s] = Owed(r)]
  /\ UNCHANGED <<latest, survivors, answered, since>>

(***************************************************************************)
(* A read sees the cache.  It makes nothing durable.                       *)
(***************************************************************************)
Visible(b) == {latest[b]}

ApplyRead(s) ==
  /\ s \in Waiting("read")
  /\ \E v \in Visible(slot[s].request.block) :
        slot' = [slot EXCEPT ![s] = Applied(slot[s].request, v)]
  /\ UNCHANGED <<latest, survivors, answered, covers, since>>

(***************************************************************************)
(* A preflush is done before its payload can be read or can survive, not   *)
(* merely before its answer.  A journal's commit record relies on this.    *)
(***************************************************************************)
BeforePayload(s) == covers[s]

ApplyWrite(s) ==
  /\ s \in Waiting("write")
  /\ LET r == slot[s].request
         b == r.block
         v == r.value
     IN  /\ slot' = [slot EXCEPT ![s] = Applied(r, v)]
         /\ latest' = [latest EXCEPT ![b] = v]
         /\ survivors' = Join(Both(survivors, BeforePayload(s)), b, v)
         /\ answered' = Join(answered, b, v)
         /\ covers' = [t \in Slot |-> Join(covers[t], b, v)]
         /\ since' = [t \in Slot |-> IF t = s THEN [Anything EXCEPT ![b] = {v}]
                                              ELSE Join(since[t], b, v)]

(***************************************************************************)
(* By the time it answers, the disk has written back all that the request  *)
(* obliged it to.                                                          *)
(***************************************************************************)
BeforeAnswer(s) ==
  IF Durable(slot[s].request) THEN Both(covers[s], since[s]) ELSE covers[s]

Respond(s) ==
  /\ slot[s].stage = "applied" \/ s \in Waiting("flush")
  /\ slot' = [slot EXCEPT ![s] = Free]
  /\ survivors' = Both(survivors, BeforeAnswer(s))
  /\ answered' = Both(answered, since[s])
  /\ covers' = [covers EXCEPT ![s] = Anything]
  /\ since' = [since EXCEPT ![s] = Anything]
  /\ UNCHANGED latest

(***************************************************************************)
(* The disk may also write back any block at any time, unasked.  Later     *)
(* writes go to the cache again, so a crash can leave a write from the     *)
(* middle.  A refinement never needs this step: it only rules out choices. *)
(***************************************************************************)
WriteBack(b) ==
  /\ survivors[b] # {latest[b]}
  /\ survivors' = [survivors EXCEPT ![b] = {latest[b]}]
  /\ UNCHANGED <<slot, latest, answered, covers, since>>

(***************************************************************************)
(* A crash leaves one of the survivors in each block, whatever it leaves   *)
(* in the others.  Some `late' writes, invoked but not yet applied, may    *)
(* land as the power fails, each after its preflush.  The disk then starts *)
(* afresh, and the requests in flight are never answered.                  *)
(***************************************************************************)
MayLeave(d) ==
  \E late \in SUBSET Waiting("write") : \A b \in Block :
     \/ d[b] \in survivors[b] /\ \A s \in late : d[b] \in BeforePayload(s)[b]
     \/ \E s \in late : slot[s].request.block = b /\ slot[s].request.value = d[b]

Crash(d) ==
  /\ MayLeave(d)
  /\ slot' = [s \in Slot |-> Free]
  /\ latest' = d
  /\ survivors' = Only(d) /\ answered' = Only(d)
  /\ covers' = [s \in Slot |-> Anything] /\ since' = [s \in Slot |-> Anything]

Next == \/ \E s \in Slot : \/ \E r \in Request : Invoke(s, r)
                           \/ ApplyRead(s)
                           \/ ApplyWrite(s)
                           \/ Respond(s)
        \/ \E b \in Block : WriteBack(b)
        \/ \E d \in [Block -> Value] : Crash(d)

Spec == Init /\ [][Next]_vars
-----------------------------------------------------------------------------
(***************************************************************************)
(* The intersections above are right only if the sets really are tails of  *)
(* one order: each holds the latest value, and any two are nested.         *)
(***************************************************************************)
TailsAreNested ==
  LET all == {survivors, answered} \cup {covers[s] : s \in Slot}
                                   \cup {since[s] : s \in Slot}
  IN  \A b \in Block : \A t, u \in all :
         /\ latest[b] \in t[b]
         /\ t[b] \subseteq u[b] \/ u[b] \subseteq t[b]

THEOREM Spec => [](TypeOK /\ TailsAreNested)
=============================================================================
