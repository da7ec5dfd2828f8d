(** * The functions that [durcut check --certify] runs

    Numbers stay Coq's own, so only booleans, options, pairs and lists are mapped to OCaml's. *)
From Coq Require Extraction ExtrOcamlBasic.
From Durcut Require Import Certify.Validator Certify.Decide Certify.Refute.

(** All that the program relies on. It is not built unless this has no assumption. *)
Theorem answers_are_right m h :
  (∀ c, validate m h c = true → consistent m h)
  ∧ (∀ witness, refutes m h witness = true → violation m h)
  ∧ (verdict m h = Some true ↔ consistent m h)
  ∧ (verdict m h = Some false ↔ violation m h).
Proof.
  split_and!; [apply validate_sound|apply refutes_sound|apply verdict_consistent|apply verdict_violation].
Qed.

Redirect "assumptions" Print Assumptions answers_are_right.
Extraction "proved.ml" validate verdict refutes N.add N.mul.
