(** * Each model holds exactly if, at some levels, every lane passes *)
From Durcut Require Export Certify.Assemble.
From Durcut Require Import Models.Cuts Certify.CacheLanes Certify.CutLanes.

Theorem allows_of_blockwise m init Es :
  Forall well_formed Es → blockwise m init Es → allows_from m init Es.
Proof.
  intros Hwf (Ls & [<- Hcovers] & Hlanes).
  destruct (finite_choice _ (touched Ls.*2) (λ _, default 0%N init) Hlanes) as [start Hstart].
  { intros b Hb. split; [by intros v ->|by apply passes_from_untouched]. }
  exists start. split; [naive_solver|]. destruct m; simpl in *.
  - apply crash_consistent_iff_from, crash_consistent_of_lanes; [done..|].
    intros b. eapply cut_passes_mono, Hstart. intros c. by rewrite reached_nil.
  - apply write_cache_of_lanes; [done|]. intros b. apply Hstart.
  - apply write_cache_of_lanes; [done|]. intros b. apply Hstart.
Qed.

Theorem lanes_of_allows m init Es :
  Forall well_formed Es → allows_from m init Es →
  ∃ Ls, levelled Ls Es ∧ attained Ls ∧ ∀ b, passes m init (lane_of b Ls).
Proof.
  intros Hwf (start & Hstart & Hallows).
  assert (∃ Ls, levelled Ls Es ∧ attained Ls ∧ ∀ b, passes_from m (Value (start b)) (lane_of b Ls))
    as (Ls & ? & ? & Hlanes).
  { destruct m; [|by apply lanes_of_write_cache in Hallows..].
    apply crash_consistent_iff_from, lanes_of_crash_consistent in Hallows
      as (Ls & ? & ? & Hlanes); [|done..|].
    - exists Ls. split_and!; [done..|]. intros b. eapply cut_passes_mono, Hlanes.
      intros c. by rewrite reached_nil.
    - intros _. exists []. by split; [constructor|]. }
  exists Ls. split_and!; [done..|]. intros b. exists (start b). auto.
Qed.

Theorem allows_iff_blockwise m init Es :
  Forall well_formed Es → allows_from m init Es ↔ blockwise m init Es.
Proof.
  intros Hwf. split; [|by apply allows_of_blockwise].
  intros (Ls & ? & _ & ?)%lanes_of_allows; [|done]. by exists Ls.
Qed.
