(** * Crash consistency, era by era *)
From Durcut Require Export Models.Basics.

(** [cuts] are those of the eras before [Es]. *)
Fixpoint crash_consistent_from (d : disk) (cuts Es : list era) : Prop :=
  match Es with
  | [] => True
  | E :: later =>
      (∃ K, completion E K ∧ linearizable d (cuts ++ [K]))
      ∧ (later ≠ [] → ∃ D, durable_cut E D ∧ crash_consistent_from d (cuts ++ [D]) later)
  end.

Lemma crash_consistent_from_spec d cuts Es :
  crash_consistent_from d cuts Es ↔
  ∃ Ds, Forall2 durable_cut (removelast Es) Ds
        ∧ ∀ i E, Es !! i = Some E → ∃ K, completion E K ∧ linearizable d (cuts ++ take i Ds ++ [K]).
Proof.
  revert cuts. induction Es as [|E later IH]; intros cuts.
  { split; [|done]. exists []. by split; [constructor|]. }
  split.
  - intros [Hnow Hlater]. destruct later as [|E' later].
    + exists []. split; [constructor|]. by intros [|i] ? [= <-].
    + destruct Hlater as (D & HD & (Ds & HDs & Hall)%IH); [done|].
      exists (D :: Ds). split; [by constructor|]. intros [|i] F HF; [by injection HF as <-|].
      destruct (Hall i F HF) as (K & ? & Hlin). rewrite <-app_assoc in Hlin. eauto.
  - intros (Ds & HDs & Hall). split; [by apply (Hall 0)|]. destruct later as [|E' later]; [done|].
    intros _. apply Forall2_cons_inv_l in HDs as (D & Ds' & ? & ? & ->).
    exists D. split; [done|]. apply IH. exists Ds'. split; [done|]. intros i F HF.
    destruct (Hall (S i) F HF) as (K & ? & ?). exists K. by rewrite <-app_assoc.
Qed.

Lemma crash_consistent_iff_from d Es : crash_consistent d Es ↔ crash_consistent_from d [] Es.
Proof. by rewrite crash_consistent_from_spec. Qed.
