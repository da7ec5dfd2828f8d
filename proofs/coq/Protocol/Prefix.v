(** * A prefix of the write order is a durable cut

    The paper's lemma on backups (appendix B), for any era and with no protocol in sight. Then its
    counterpart for a disk with a write cache. *)
From stdpp Require sorting.
From Durcut.Protocol Require Export Safety.

Definition invoked_first (a b : op) : Prop := (invoked a < invoked b)%N.

Lemma precedes_invoked_first E a b : well_formed E → a ∈ E → precedes a b → invoked_first a b.
Proof.
  unfold precedes, invoked_first. intros Hwf Ha. specialize (Hwf a).
  destruct (responded a) as [t|]; [|done]. specialize (Hwf t Ha eq_refl). lia.
Qed.

Lemma sorted_across {A} (R : relation A) l1 l2 x y :
  StronglySorted R (l1 ++ l2) → x ∈ l1 → y ∈ l2 → R x y.
Proof. intros (_ & _ & ?)%StronglySorted_app_iff. auto. Qed.

Theorem prefix_is_durable_cut E P R :
  well_formed E → write_order E (P ++ R) →
  (∀ o, o ∈ E → complete o → has_fua o ∨ has_preflush o → o ∈ P) →
  durable_cut E (cut_of E P).
Proof.
  intros Hwf [Hsorted _ _ Hcomplete] Hsync.
  assert (∀ a w, a ∈ E → ¬ is_read a → complete a → w ∈ P → invoked_first a w → a ∈ P) as Hearlier.
  { intros a w Ha Hwrite Hdone Hw Hfirst.
    apply Hcomplete, elem_of_app in Ha as [|Ha]; [done| |done..].
    pose proof (sorted_across _ _ _ _ _ Hsorted Hw Ha). unfold invoked_first, invoked_no_later in *. lia. }
  split_and!; [split; [apply filter_submseteq|]|..]; unfold cut_of; setoid_rewrite elem_of_list_filter.
  - intros o [[[_ ?]|[_ (w & _ & ?%proj1%precedes_complete)%Exists_exists]] _]; auto.
  - auto 7.
  - intros a b Ha [Hb HbE] [Hab Hkind]. split; [|done].
    pose proof (precedes_complete _ _ Hab). pose proof (precedes_invoked_first _ _ _ Hwf Ha Hab).
    destruct Hb as [[Hb _]|[Hread (w & Hw & Hbw & Hkind')%Exists_exists]].
    + destruct (decide (is_read a)); [right|left; eauto]. split; [done|].
      apply Exists_exists. by exists b.
    + pose proof (precedes_invoked_first _ _ _ Hwf HbE Hbw). unfold invoked_first in *.
      destruct (decide (is_read a)); [right|left; split; [apply (Hearlier a w)|]; auto with lia].
      split; [done|]. apply Exists_exists. exists w. split_and!; [done|split].
      * unfold precedes in *. destruct (responded a); [lia|done].
      * left. destruct Hkind as [[? ?]|[]], Hkind' as [[? ?]|[]]; try done. split; congruence.
Qed.

(** Its premises can be met in any era, even one with requests over several blocks. *)
Theorem every_era_has_a_write_order E :
  well_formed E → ∃ W, write_order E W ∧ durable_cut E (cut_of E W).
Proof.
  intros Hwf. assert (RelDecision invoked_no_later) by (intros ? ?; apply N_le_dec).
  set (W := sorting.merge_sort invoked_no_later (filter (λ o, ¬ is_read o) E)).
  assert (W ≡ₚ filter (λ o, ¬ is_read o) E) as HW by apply sorting.merge_sort_Permutation.
  assert (∀ o, o ∈ W ↔ ¬ is_read o ∧ o ∈ E) as Hin by (intros o; by rewrite HW, elem_of_list_filter).
  assert (write_order E W).
  { split; [|rewrite HW; apply filter_submseteq|by intros o [? _]%Hin|intros; by apply Hin].
    apply sorting.StronglySorted_merge_sort; hnf; unfold invoked_no_later; lia. }
  exists W. split; [done|]. apply (prefix_is_durable_cut E W []); [done|by rewrite app_nil_r|].
  intros o Ho _ Hsync. apply Hin. split; [|done].
  unfold is_read, has_fua, has_preflush in *. destruct (act o); tauto.
Qed.

(** ** Leaving operations out of an order *)

Lemma sorted_no_dup l : StronglySorted invoked_first l → NoDup l.
Proof.
  induction 1 as [|x l _ IH Hx]; constructor; [|done]. rewrite Forall_forall in Hx.
  intros ?%Hx. unfold invoked_first in *. lia.
Qed.

Lemma distinct_write_order E W :
  StronglySorted invoked_first W → (∀ o, o ∈ W → o ∈ E ∧ ¬ is_read o) →
  (∀ o, o ∈ E → ¬ is_read o → complete o → o ∈ W) → write_order E W.
Proof.
  intros Hsorted Hsound Hcomplete. split; [| |apply Hsound|done].
  - eapply StronglySorted_weaken; [done|]. unfold invoked_first, invoked_no_later. lia.
  - apply NoDup_submseteq; [by apply sorted_no_dup|apply Hsound].
Qed.

Lemma sees_without_reads d l : (∀ o, o ∈ l → ¬ is_read o) → reads_see_writes d l.
Proof.
  revert d. induction l as [|o l IH]; intros d Hl; [done|]. split.
  - specialize (Hl o ltac:(by left)). unfold is_read in Hl. by destruct (act o); [destruct Hl|..].
  - apply IH. intros ? ?. apply Hl. by right.
Qed.

Section keep_writes.
  Context (φ : op → Prop) `{∀ o, Decision (φ o)} (b : block).
  Context (Hwrites : ∀ o, is_write o → block_of o = Some b → φ o).

  Lemma perform_filtered (d d' : disk) o : d' b = d b →
    (if decide (φ o) then perform d' o else d') b = perform d o b.
  Proof.
    intros Hsame. specialize (Hwrites o). unfold perform, is_write, block_of in *.
    destruct (act o); repeat case_decide; subst; cbn in *; tauto.
  Qed.

  Lemma run_filter l (d d' : disk) : d' b = d b → run d' (filter φ l) b = run d l b.
  Proof.
    revert d d'. induction l as [|o l IH]; intros d d' Hsame; [done|].
    apply (perform_filtered _ _ o) in Hsame. rewrite filter_cons. case_decide; by apply IH.
  Qed.

  Lemma sees_filter l (d d' : disk) : (∀ o, φ o → block_of o = Some b) → d' b = d b →
    reads_see_writes d l → reads_see_writes d' (filter φ l).
  Proof.
    intros Hblock. revert d d'. induction l as [|o l IH]; intros d d' Hsame; [done|].
    intros [Hread Hrest]. pose proof (perform_filtered _ _ o Hsame). rewrite filter_cons.
    case_decide as Ho; [split|]; [|by eapply IH..]. apply Hblock in Ho. unfold block_of in Ho.
    destruct (act o); [|done..]. simplify_eq. by rewrite Hsame.
  Qed.
End keep_writes.

(** ** The same for [strict]

    An era runs in the order of invocation, and a crash keeps the prefix [P]. In the rest, only
    asynchronous writes were answered. The unanswered ones of the rest never took effect. *)
Lemma prefix_is_strict (d next : disk) E P R later :
  well_formed E → StronglySorted invoked_first (P ++ R) →
  (∀ o, o ∈ P ++ R → complete o ∨ is_write o → o ∈ E) → (∀ o, o ∈ E → complete o → o ∈ P ++ R) →
  (∀ o, o ∈ R → complete o → ¬ is_read o ∧ ¬ has_fua o ∧ ¬ has_preflush o) →
  reads_see_writes d P → (∀ b, next b = run d P b) →
  write_cache true next later → write_cache true d (E :: later).
Proof.
  intros Hwf Hsorted Hsound Hcomplete Hrest Hsees Hnext Hlater.
  set (KP := filter (λ o, complete o ∨ is_write o) P). set (KR := filter (λ o, complete o) R).
  assert (∀ o, o ∈ KP ++ KR → o ∈ E ∧ (complete o ∨ is_write o)) as Hkept.
  { intros o [[? ?]%elem_of_list_filter|[? ?]%elem_of_list_filter]%elem_of_app;
      (split; [apply Hsound; [apply elem_of_app|]|]); auto. }
  assert (∀ o w, o ∈ KP → w ∈ KR → invoked_first o w) as Hacross.
  { intros o w [_ ?]%elem_of_list_filter [_ ?]%elem_of_list_filter. by eapply sorted_across. }
  assert (StronglySorted invoked_first (KP ++ KR)) as HK.
  { apply StronglySorted_app_iff in Hsorted as (? & ? & _). apply StronglySorted_app_iff.
    split_and!; [by apply StronglySorted_filter..|done]. }
  exists (KP ++ KR), next. split_and!; [split; [split|]| |done].
  - apply NoDup_submseteq; [by apply sorted_no_dup|apply Hkept].
  - apply Hkept.
  - intros o Ho Hdone. unfold KP, KR. rewrite elem_of_app, !elem_of_list_filter.
    apply Hcomplete, elem_of_app in Ho; tauto.
  - intros b. exists (on_block b (KP ++ KR)). split_and!; [split; [done|]|..].
    + eapply StronglySorted_weaken; [by apply StronglySorted_filter|].
      intros x y _ [_ [Hy _]%Hkept]%elem_of_list_filter ? ?%(precedes_invoked_first E); [|done..].
      unfold invoked_first in *. lia.
    + unfold on_block. rewrite filter_app. apply reads_see_writes_app. split.
      * unfold KP. rewrite list_filter_filter. eapply (sees_filter _ b); [auto|tauto|done..].
      * apply sees_without_reads. intros o [_ [? ?]%elem_of_list_filter]%elem_of_list_filter.
        by apply Hrest.
    + intros _. exists (on_block b KP), (on_block b KR). split_and!; [apply filter_app|..].
      * intros w [_ Hw]%elem_of_list_filter. pose proof Hw as [? HwR]%elem_of_list_filter.
        destruct (Hrest w) as (_ & ? & ?); [done..|].
        intros [_ [?|(o & [Ho|[? ?]%elem_of_list_filter]%elem_of_app & Hflush & Hwo)]]; [tauto| |by eapply Hrest].
        apply (precedes_invoked_first E) in Hwo; [|done|apply Hkept, elem_of_app; auto].
        specialize (Hacross o w Ho Hw). unfold invoked_first in *. lia.
      * unfold on_block, KP. rewrite Hnext, list_filter_filter. symmetry. apply run_filter; auto.
Qed.
