(** * The whole folder under one name, so that one run of coqchk covers it *)
From Durcut Require Export Models.Hierarchy Models.Litmus Models.Wording.

Theorem strict_is_strictly_strongest :
  (∀ h, consistent Strict h → consistent DurableCut h ∧ consistent Linux h)
  ∧ ∃ h, consistent DurableCut h ∧ consistent Linux h ∧ ¬ consistent Strict h.
Proof.
  split; [|apply no_other_implication].
  auto using strict_implies_durable_cut, strict_implies_linux.
Qed.
