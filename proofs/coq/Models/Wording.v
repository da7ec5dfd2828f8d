(** * Where Definitions.v is shorter than the prose, it says the same *)
From stdpp Require Import relations.
From Durcut Require Export Models.Basics.

(** ** Happens-before is transitive in the prose, and one step in Definitions.v *)

Local Notation chain E := (tc (λ a b, a ∈ E ∧ b ∈ E ∧ happens_before a b)).

Lemma StronglySorted_lookup_iff {A} (R : relation A) l :
  StronglySorted R l ↔ ∀ i j x y, l !! i = Some x → l !! j = Some y → i < j → R x y.
Proof.
  induction l as [|z l IH]; [split; [done|constructor]|].
  rewrite StronglySorted_cons_iff, IH. split.
  - intros [Hz Hl] [|i] [|j] x y ???; simplify_eq/=; [lia| |lia|].
    + by eapply Hz, elem_of_list_lookup_2.
    + apply (Hl i j); auto with lia.
  - intros Hl. split.
    + intros y [j ?]%elem_of_list_lookup. apply (Hl 0 (S j)); auto with lia.
    + intros i j x y ???. apply (Hl (S i) (S j)); auto with lia.
Qed.

Lemma order_of_index E L i j a b :
  well_formed E → order_of happens_before E L →
  L !! i = Some a → L !! j = Some b → happens_before a b → i < j.
Proof.
  intros Hwf [Hperm Hsorted] Hi Hj Hab. rewrite StronglySorted_lookup_iff in Hsorted.
  destruct (lt_eq_lt_dec i j) as [[?| ->]|?]; [done| |by destruct (Hsorted j i b a)].
  assert (a = b) as -> by congruence. apply elem_of_list_lookup_2 in Hj. rewrite Hperm in Hj.
  destruct Hab as [Hprecedes _]. specialize (Hwf b). unfold precedes in Hprecedes.
  destruct (responded b) as [t|]; [|done]. specialize (Hwf t Hj eq_refl). lia.
Qed.

Lemma transitivity_changes_no_order E L :
  well_formed E → order_of happens_before E L ↔ order_of (chain E) E L.
Proof.
  intros Hwf. split; intros HL.
  - assert (∀ a b, chain E a b → ∀ i j, L !! i = Some a → L !! j = Some b → i < j) as Hindex.
    { induction 1 as [a b (_ & _ & ?)|a c b (_ & Hc & ?) _ IH]; intros i j Hi Hj.
      - by eapply order_of_index.
      - apply (order_of_elem_of _ _ _ _ HL), elem_of_list_lookup in Hc as [k Hk].
        trans k; [by eapply order_of_index|by apply IH]. }
    split; [apply HL|]. apply StronglySorted_lookup_iff. intros i j x y Hi Hj ? Hchain.
    specialize (Hindex y x Hchain j i Hj Hi). lia.
  - apply (order_of_weaken _ _ _ _ HL). intros. by apply tc_once.
Qed.

Lemma transitivity_changes_no_cut E D a b : durable_cut E D → chain E a b → b ∈ D → a ∈ D.
Proof. intros (_ & _ & Hclosed). induction 1 as [a b (?&?&?)|a c b (?&?&?)]; eauto. Qed.

(** ** A cut holds only kept writes in the prose, and any in Definitions.v

    Keeping every unanswered write costs nothing, since those that no read needs can go last. *)

Lemma reads_see_writes_no_read d L : (∀ o, o ∈ L → is_write o) → reads_see_writes d L.
Proof.
  rewrite <-Forall_forall. intros HL. revert d.
  induction HL as [|o L Ho _ IH]; intros d; [done|]. split; [|done].
  unfold is_write in Ho. by destruct (act o).
Qed.

Lemma every_cut_can_be_kept d cuts E K :
  completion E K → linearizable d (cuts ++ [K]) →
  ∃ K', completion E K' ∧ linearizable d (cuts ++ [K']) ∧ ∀ D, durable_cut E D → D ⊆ K'.
Proof.
  intros [[[dropped HE]%submseteq_Permutation Hkept] Hcomplete] (Ls & HLs & Hreads).
  apply Forall2_app_inv_l in HLs as (Ls' & last & HLs & Hlast & ->).
  apply Forall2_cons_inv_l in Hlast as (L & ? & [Hperm Hsorted] & ->%Forall2_nil_inv_l & ->).
  set (late := filter (λ o, is_write o ∧ ¬ complete o) dropped).
  assert (Hlate : ∀ o, o ∈ late ↔ (is_write o ∧ ¬ complete o) ∧ o ∈ dropped).
  { intros o. unfold late. by rewrite elem_of_list_filter. }
  assert (Hfree : ∀ o o', o ∈ late → ¬ happens_before o o').
  { intros o o' ?%Hlate [?%precedes_complete _]. tauto. }
  exists (K ++ late). split_and!.
  - split; [split|].
    + rewrite HE. apply submseteq_skips_l, filter_submseteq.
    + intros o [?|?%Hlate]%elem_of_app; [by auto|tauto].
    + intros o ??. apply elem_of_app. auto.
  - exists (Ls' ++ [L ++ late]). split.
    + apply Forall2_app; [done|]. constructor; [|done]. split; [by rewrite Hperm|].
      apply StronglySorted_app_iff. split_and!; [done| |by auto].
      apply StronglySorted_lookup_iff. eauto using elem_of_list_lookup_2.
    + revert Hreads. rewrite !concat_app. simpl. rewrite !app_nil_r, !reads_see_writes_app.
      intros []. split_and!; [done..|]. apply reads_see_writes_no_read. intros o ?%Hlate. tauto.
  - intros D [HD _] o Ho. pose proof (part_of_elem_of _ _ _ HD Ho) as HoE.
    apply elem_of_app. destruct (decide (complete o)); [by auto|].
    rewrite HE, elem_of_app in HoE. apply HD in Ho. rewrite Hlate. tauto.
Qed.

(** ** A crash picks a write in the prose, and undoes a suffix in Definitions.v *)

Lemma survives_iff_picks_a_write strict K d L b c :
  (∀ o, o ∈ L → block_of o = Some b) →
  survives strict K d L b c ↔
  (∃ earlier w later fua preflush,
     L = earlier ++ w :: later ∧ act w = Write b c fua preflush
     ∧ ∀ o, o ∈ later → ¬ required strict K o)
  ∨ (c = d b ∧ ∀ o, o ∈ L → ¬ required strict K o).
Proof.
  intros Hblock. split.
  - intros (stable & lost & HL & Hlost & ->). revert lost HL Hlost.
    induction stable as [|w stable IH] using rev_ind; intros lost HL Hlost; [subst; by right|].
    rewrite <-app_assoc in HL. rewrite run_app. simpl in *. unfold perform.
    assert (block_of w = Some b) as Hw by (apply Hblock; rewrite HL; set_solver).
    unfold block_of in Hw. destruct (act w) as [b' seen|b' c fua preflush|] eqn:Hact; [| |done].
    + apply (IH _ HL). intros o [->|?]%elem_of_cons; [|by auto].
      intros [Hwrite _]. unfold is_write in Hwrite. by rewrite Hact in Hwrite.
    + injection Hw as ->. rewrite decide_True by done. left.
      by exists stable, w, lost, fua, preflush.
  - intros [(earlier & w & later & fua & preflush & -> & Hact & ?)|[-> ?]]; [|by exists [], L].
    exists (earlier ++ [w]), later. rewrite <-app_assoc, run_app. split_and!; [done..|].
    simpl. unfold perform. by rewrite Hact, decide_True.
Qed.

Theorem definitions_match_the_prose :
  (∀ E L, well_formed E → order_of happens_before E L ↔ order_of (chain E) E L)
  ∧ (∀ E D a b, durable_cut E D → chain E a b → b ∈ D → a ∈ D)
  ∧ (∀ d cuts E K, completion E K → linearizable d (cuts ++ [K]) →
       ∃ K', completion E K' ∧ linearizable d (cuts ++ [K']) ∧ ∀ D, durable_cut E D → D ⊆ K')
  ∧ (∀ strict K d L b c, (∀ o, o ∈ L → block_of o = Some b) →
       survives strict K d L b c ↔
       (∃ earlier w later fua preflush,
          L = earlier ++ w :: later ∧ act w = Write b c fua preflush
          ∧ ∀ o, o ∈ later → ¬ required strict K o)
       ∨ (c = d b ∧ ∀ o, o ∈ L → ¬ required strict K o)).
Proof.
  exact (conj transitivity_changes_no_order (conj transitivity_changes_no_cut
    (conj every_cut_can_be_kept survives_iff_picks_a_write))).
Qed.
