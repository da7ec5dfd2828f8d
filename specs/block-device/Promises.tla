------------------------------ MODULE Promises ------------------------------
(***************************************************************************)
(* The histories that a disk with a volatile write cache may have: under   *)
(* Linux's rules, and under the strict ones.                               *)
(*                                                                         *)
(* Unlike a durable cut, these give each era ONE linearization, which both *)
(* explains its reads and decides what its crash may leave.  All that the  *)
(* next era inherits is a value for each block.                            *)
(***************************************************************************)
EXTENDS Operations

(***************************************************************************)
(* Let E be a completion of an era.  Every preflush in E is effective: it  *)
(* is complete, or we have supposed that some of its payload landed, which *)
(* a disk allows only after the flush.  A write is required to be durable  *)
(* if it precedes one, or is complete and has one of the flags `durable'.  *)
(***************************************************************************)
Effective(f) == "preflush" \in f.flags

Required(w, E, durable) ==
  /\ w.kind = "write"
  /\ \/ w.complete /\ w.flags \cap durable # {}
     \/ \E f \in E : Effective(f) /\ Precedes(w, f)

(***************************************************************************)
(* A crash leaves in a block any write at or after the last required one.  *)
(* If none is required, it may also leave x, what the era started from.    *)
(***************************************************************************)
Leaves(order, x, E, durable) ==
  LET required == {i \in DOMAIN order : Required(order[i], E, durable)}
      last     == {i \in DOMAIN order : /\ order[i].kind = "write"
                                        /\ \A j \in required : j <= i}
  IN  {order[i].data : i \in last} \cup (IF required = {} THEN {x} ELSE {})

(***************************************************************************)
(* The contents that may follow era E, if it began with `start'.  There    *)
(* are none if some block has no linearization.                            *)
(***************************************************************************)
Outcomes(E, start, durable) ==
  Choices([b \in DOMAIN start |->
             UNION {Leaves(order, start[b], E, durable) :
                      order \in Linearizations(On(E, b), start[b])}])

KeepsPromise(h, durable) ==
  LET S == Operations(h)
      RECURSIVE From(_, _)
      From(i, start) ==
        \E E \in Completions(Era(S, i)) :
           IF i = LastEra(h) THEN Linearizable(E, start)
           ELSE \E next \in Outcomes(E, start, durable) : From(i + 1, next)
  IN  \E start \in Starts(h, S) : From(0, start)

Linux(h)  == KeepsPromise(h, {"fua"})
Strict(h) == KeepsPromise(h, {"fua", "preflush"})
=============================================================================
