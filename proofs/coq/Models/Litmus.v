(** * The definitions are neither empty nor trivial, and no two models are the same

    Each verdict is computed by the decision procedure of Certify/Decide.v, which is proved sound
    and complete for Definitions.v. *)
From Durcut Require Export Models.LitmusHistories.
From Durcut Require Import Models.Basics Certify.Decide.

Local Instance model_eq_dec : EqDecision model.
Proof. solve_decision. Defined.

Local Ltac compute_verdicts :=
  repeat lazymatch goal with
  | |- _ ∧ _ => split
  | |- consistent _ _ => apply verdict_consistent; by vm_compute
  | |- violation _ _ => apply verdict_violation; by vm_compute
  | |- ¬ consistent _ _ => apply violation_not_consistent
  end.

Theorem litmus_verdicts h allowing m :
  (h, allowing) ∈ litmus → (m ∈ allowing → consistent m h) ∧ (m ∉ allowing → violation m h).
Proof.
  assert (Hall : Forall (λ row, verdict m row.1 = Some (bool_decide (m ∈ row.2))) litmus).
  { apply (bool_decide_unpack _). destruct m; by vm_compute. }
  rewrite Forall_forall in Hall. intros Hverdict%Hall. cbn [fst snd] in Hverdict.
  rewrite <-verdict_consistent, <-verdict_violation, Hverdict. by case_bool_decide.
Qed.

Theorem separating_histories :
  (let h := preflush_payload_lost in
   violation DurableCut h ∧ consistent Linux h ∧ violation Strict h)
  ∧ (let h := overlapping_fua_writes_swap in
     consistent DurableCut h ∧ violation Linux h ∧ violation Strict h)
  ∧ (let h := preflush_seen_but_not_done in
     consistent DurableCut h ∧ violation Linux h ∧ violation Strict h)
  ∧ (let h := block_changes_between_crashes in
     consistent DurableCut h ∧ violation Linux h ∧ violation Strict h)
  ∧ (let h := fua_survives_over_later_preflush in
     consistent DurableCut h ∧ consistent Linux h ∧ violation Strict h).
Proof. cbv zeta. compute_verdicts. Qed.

Theorem no_other_implication :
  (∃ h, consistent Linux h ∧ ¬ consistent DurableCut h)
  ∧ (∃ h, consistent DurableCut h ∧ ¬ consistent Linux h)
  ∧ (∃ h, consistent DurableCut h ∧ consistent Linux h ∧ ¬ consistent Strict h).
Proof.
  split_and!;
    [exists preflush_payload_lost|exists overlapping_fua_writes_swap
    |exists fua_survives_over_later_preflush]; compute_verdicts.
Qed.
