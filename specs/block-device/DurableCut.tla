----------------------------- MODULE DurableCut -----------------------------
(***************************************************************************)
(* Block device crash consistency, as defined in section 4 of              *)
(* "Rollbaccine: Herd Immunity against Storage Rollback Attacks in TEEs".  *)
(* Sequential histories, reads-see-writes and linearizability are in       *)
(* module Operations, as are our additions to the paper: initial values,   *)
(* discards, failures, and requests over several blocks.                   *)
(***************************************************************************)
EXTENDS Operations

(***************************************************************************)
(* Happens-before, within an era.  The two disjuncts are the paper's       *)
(* criteria 1 and 3.  Criterion 2 orders the eras, which Precedes does     *)
(* already.  Criterion 4, transitivity, needs no formula: a set that is    *)
(* closed under a relation is closed under its transitive closure.         *)
(***************************************************************************)
HappensBefore(a, b) ==
  /\ Precedes(a, b)
  /\ \/ a.block = b.block
     \/ a.kind # "read" /\ "preflush" \in b.flags

(***************************************************************************)
(* A durable cut of an era E is the part of it that reached the medium.    *)
(* It holds each complete operation that has a persistence flag, and with  *)
(* any operation, all that happen before it.  It may hold unanswered       *)
(* writes, which then count as having happened.                            *)
(***************************************************************************)
Persistent(o) == o.complete /\ o.flags \cap {"fua", "preflush"} # {}

DurableCuts(E) ==
  LET must == {o \in E : Persistent(o)}
      may  == {o \in E \ must : o.complete \/ o.kind = "write"}
  IN  {D \in {must \cup some : some \in SUBSET may} :
         \A b \in D : \A a \in E \ D : ~HappensBefore(a, b)}

(***************************************************************************)
(* A history is crash consistent if there is one cut Di of each era Ei but *)
(* the last, such that every D0 ... Di-1 Ei is linearizable.  Below,       *)
(* `cuts' is D0 ... Di-1.  Notice that the cuts are chosen once, but the   *)
(* linearization is chosen afresh for each i.                              *)
(***************************************************************************)
CrashConsistent(h) ==
  LET S == Operations(h)
      RECURSIVE From(_, _, _)
      From(i, cuts, start) ==
        /\ \E E \in Completions(Era(S, i)) : Linearizable(cuts \cup E, start)
        /\ i < LastEra(h) =>
             \E D \in DurableCuts(Era(S, i)) : From(i + 1, cuts \cup D, start)
  IN  \E start \in Starts(h, S) : From(0, {}, start)
=============================================================================
