------------------------------ MODULE MCLitmus ------------------------------
(***************************************************************************)
(* Our definitions and the Rust checker are written apart, so each tests   *)
(* the other.  Module Histories is generated from history files, and holds *)
(* the checker's verdict on each of them under each model.                 *)
(***************************************************************************)
EXTENDS DurableCut, Promises, Histories

Models == {"durable-cut", "linux", "strict"}

Satisfies(h, model) == CASE model = "durable-cut" -> CrashConsistent(h)
                         [] model = "linux"       -> Linux(h)
                         [] model = "strict"      -> Strict(h)

VARIABLE trial  \* One history under one model, with both verdicts.

Init == trial = [name |-> "", model |-> "", spec |-> "", checker |-> ""]

Judge(i, model) ==
  /\ trial.name = ""
  /\ LET h == Histories[i]
     IN  trial' = [name    |-> h.name,
                   model   |-> model,
                   spec    |-> IF Satisfies(h, model) THEN "consistent" ELSE "violation",
                   checker |-> h.verdict[model]]

Next == \E i \in DOMAIN Histories, model \in Models : Judge(i, model)

Spec == Init /\ [][Next]_trial

VerdictsAgree == trial.spec = trial.checker

(***************************************************************************)
(* A wrong HappensBefore, which leaves out the paper's criterion 3.        *)
(***************************************************************************)
OnOneBlockOnly(a, b) == Precedes(a, b) /\ a.block = b.block

(***************************************************************************)
(* A wrong Unknown, under which unknown contents may change between reads. *)
(***************************************************************************)
AsWildcard(S) == {Wildcard}
=============================================================================
