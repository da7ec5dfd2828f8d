(** * Notation for transition systems: updates, and guards that have names *)
From stdpp Require Export prelude gmap strings.

(** TLA+'s [[g EXCEPT ![x] = y]] and [[g EXCEPT ![x1][x2] = y]]. *)
Definition put `{EqDecision A} {B} (x : A) (y : B) (g : A → B) : A → B :=
  λ x', if decide (x' = x) then y else g x'.
Definition put2 `{EqDecision A1, EqDecision A2} {B} (x1 : A1) (x2 : A2) (y : B) (g : A1 → A2 → B) :=
  λ x1' x2', if decide (x1' = x1 ∧ x2' = x2) then y else g x1' x2'.

(** [r <| field ::= g |>] is the record [r], with [g] applied to one field. *)
Class Field {R T} (get : R → T) := update : (T → T) → R → R.
Global Arguments update {_ _} _ {_} _ _ /.

Notation "r <| field ::= g |>" := (update field g r) (at level 12, left associativity).
Notation "r <| field := x |>" := (update field (λ _, x) r) (at level 12, left associativity).

(** Solves [Field get], given a function that rebuilds a record from all its fields. *)
Ltac derive_field get rebuild :=
  lazymatch eval pattern get in rebuild with
  | ?with_field _ => let u := eval cbv beta in (λ g, with_field (λ r, g (get r))) in exact u
  end.

(** A guard is a decidable proposition. Its name tells which one refused a step. *)
Record condition := Condition { name : string; holds : Prop; decision : Decision holds }.
Global Existing Instance decision.

Notation "name ∷ P" := (Condition name P%type _) (at level 99, P at level 200).

(** The guards of a step become hypotheses. *)
Ltac split_guards H :=
  cbn [app] in H; repeat (apply Forall_cons_1 in H; destruct H as [? H]); clear H;
  cbn [holds] in *; destruct_and?.

Ltac case_put := unfold put, put2 in *; repeat case_decide; destruct_and?; subst.
