----------------------------- MODULE Operations -----------------------------
(***************************************************************************)
(* What all the definitions of crash consistency share: the operations of  *)
(* a history, and linearizability.                                         *)
(*                                                                         *)
(* A history h is a record.  If h.knownInitial, every block starts out     *)
(* holding h.initial.  h.events is a sequence, in real-time order, of      *)
(*                                                                         *)
(*    [type |-> "invoke", id, op, block, count, values, flags]             *)
(*    [type |-> "ok", id, values]                                          *)
(*    [type |-> "fail", id]                                                *)
(*    [type |-> "crash"]                                                   *)
(*                                                                         *)
(* where op is "read", "write", "discard" or "flush", and values has one   *)
(* entry for each of the count blocks, or is empty.  The index of an event *)
(* serves as its time.                                                     *)
(***************************************************************************)
EXTENDS Integers, Sequences, FiniteSets

(***************************************************************************)
(* A block holds a known value or, after a discard or a write whose data   *)
(* was not recorded, a wildcard that agrees with every read.  A read whose *)
(* data was not recorded likewise agrees with every block.                 *)
(***************************************************************************)
Known(v)    == <<v>>
Wildcard    == <<>>
Agree(x, y) == x = Wildcard \/ y = Wildcard \/ x = y

(***************************************************************************)
(* Crashes divide a history into eras, which we number from 0.             *)
(***************************************************************************)
Crashes(h) == {t \in DOMAIN h.events : h.events[t].type = "crash"}
LastEra(h) == Cardinality(Crashes(h))

(***************************************************************************)
(* The fate of the request invoked at time t is the next event that is a   *)
(* crash or bears its id.  Only an "ok" makes it complete.  Otherwise, and *)
(* even if it failed, it may take effect for as long as its era lasts, so  *)
(* it precedes nothing in that era: we let it respond at the era's end.    *)
(***************************************************************************)
FirstAfter(h, t, P(_)) ==
  LET later == {u \in (t + 1)..Len(h.events) : P(h.events[u])}
  IN  IF later = {} THEN Len(h.events) + 1
                    ELSE CHOOSE u \in later : \A w \in later : u <= w

Fate(h, t) ==
  FirstAfter(h, t, LAMBDA e : e.type = "crash" \/ e.id = h.events[t].id)

EndOfEra(h, t) == FirstAfter(h, t, LAMBDA e : e.type = "crash")

(***************************************************************************)
(* A request is one atomic operation for each of its blocks, all with its  *)
(* interval and flags.  A discard is a write of the wildcard.  A flush is  *)
(* a preflush that is on no block.                                         *)
(***************************************************************************)
NoBlock == -1

OperationsOfRequest(h, t) ==
  LET e        == h.events[t]
      fate     == Fate(h, t)
      complete == fate \in DOMAIN h.events /\ h.events[fate].type = "ok"
      values   == IF e.op = "read" /\ complete THEN h.events[fate].values ELSE e.values
      Op(kind, block, data, flags) ==
        [kind |-> kind, block |-> block, data |-> data, flags |-> flags,
         era |-> Cardinality({c \in Crashes(h) : c < t}), complete |-> complete,
         invoked |-> t, responded |-> IF complete THEN fate ELSE EndOfEra(h, t)]
  IN  IF e.op = "flush" THEN {Op("flush", NoBlock, Wildcard, {"preflush"})}
      ELSE {Op(IF e.op = "read" THEN "read" ELSE "write", e.block + i - 1,
               IF values = <<>> THEN Wildcard ELSE Known(values[i]), e.flags) :
              i \in 1..e.count}

Operations(h) ==
  UNION {OperationsOfRequest(h, t) :
           t \in {u \in DOMAIN h.events : h.events[u].type = "invoke"}}

Era(S, i)      == {o \in S : o.era = i}
On(S, b)       == {o \in S : o.block = b}
Blocks(S)      == {o.block : o \in S} \ {NoBlock}
Precedes(a, b) == a.responded < b.invoked

(***************************************************************************)
(* An unanswered write may have happened or not, block by block.  Any      *)
(* other unanswered request tells us nothing, and is dropped.  These are   *)
(* the paper's trunc(compl(H)).                                            *)
(***************************************************************************)
Completions(S) ==
  {{o \in S : o.complete} \cup kept :
     kept \in SUBSET {o \in S : ~o.complete /\ o.kind = "write"}}

(***************************************************************************)
(* The linearizations of operations S on one block, which holds x: the     *)
(* orders that respect real time and in which reads see writes.  Any       *)
(* operation that nothing precedes may go first, unless it is a read that  *)
(* disagrees with x.                                                       *)
(***************************************************************************)
RECURSIVE Linearizations(_, _)
Linearizations(S, x) ==
  LET MayGoFirst(o) == /\ o.kind = "read" => Agree(o.data, x)
                       /\ \A p \in S : ~Precedes(p, o)
      After(o)      == IF o.kind = "write" THEN o.data ELSE x
  IN  IF S = {} THEN {<<>>}
      ELSE UNION {{<<o>> \o rest : rest \in Linearizations(S \ {o}, After(o))} :
                    o \in {p \in S : MayGoFirst(p)}}

Linearizable(S, start) ==
  \A b \in Blocks(S) : Linearizations(On(S, b), start[b]) # {}

(***************************************************************************)
(* Starts(h, S) are the contents that the disk may have begun with.  An    *)
(* unknown value is fixed, so it is no wildcard.  Only reads can tell one  *)
(* value from another, so it is enough to try those that were read.        *)
(***************************************************************************)
Choices(f) ==
  {d \in [DOMAIN f -> UNION {f[b] : b \in DOMAIN f}] : \A b \in DOMAIN f : d[b] \in f[b]}

Unknown(S) ==
  LET seen == {o.data : o \in {p \in S : p.kind = "read"}} \ {Wildcard}
  IN  IF seen = {} THEN {Wildcard} ELSE seen

Starts(h, S) ==
  IF h.knownInitial THEN {[b \in Blocks(S) |-> Known(h.initial)]}
                    ELSE Choices([b \in Blocks(S) |-> Unknown(On(S, b))])
=============================================================================
