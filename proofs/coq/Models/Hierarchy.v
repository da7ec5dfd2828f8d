(** * [strict] implies both other models, and without a crash all three agree *)
From Durcut Require Export Models.Locality Models.Cuts.

(** ** [strict] implies [linux]: it requires more *)

Lemma write_cache_strict_linux d Es : write_cache true d Es → write_cache false d Es.
Proof.
  revert d. induction Es as [|E later IH]; [done|]. intros d (K & next & HK & Hblocks & Hlater).
  exists K, next. split_and!; [done| |by auto]. intros b.
  destruct (Hblocks b) as (L & ? & ? & Hsurvives). exists L. split_and!; [done..|].
  intros (stable & lost & ? & Hlost & ?)%Hsurvives. exists stable, lost. split_and!; [done| |done].
  intros w Hw%Hlost Hrequired. apply Hw. unfold required in *. simpl in *. tauto.
Qed.

(** ** [strict] implies [durable-cut]: the cut is the flushes, and what each block did not lose *)

Lemma block_parts_merge (P : block → list op → Prop) K :
  (∀ b, ∃ X, X ⊆+ on_block b K ∧ P b X) →
  ∃ D, D ⊆+ K ∧ (∀ o, o ∈ K → block_of o = None → o ∈ D) ∧ ∀ b, P b (on_block b D).
Proof.
  intros Hblocks.
  assert (∀ bs : list block, ∃ D, D ⊆+ K ∧ (∀ o, o ∈ K → block_of o = None → o ∈ D)
                                  ∧ ∀ b, b ∈ bs → P b (on_block b D)) as Hsome.
  { induction bs as [|b bs (D & HD & Hflushes & IH)].
    { exists K. split_and!; [done..|]. by intros b ?%elem_of_nil. }
    destruct (Hblocks b) as (X & HX & ?). exists (X ++ off_block b D). split_and!.
    - rewrite <-(filter_partition (λ o, block_of o = Some b) K).
      by apply submseteq_app, filter_submseteq_mono.
    - intros o ? Ho. rewrite elem_of_app, elem_of_off_block, Ho. auto.
    - intros b' Hb'%elem_of_cons.
      rewrite on_block_app, on_block_off_block, (on_block_one_block b' b).
      + case_decide; rewrite ?app_nil_r; naive_solver.
      + intros o Ho. by apply (elem_of_submseteq _ _ _ Ho), elem_of_on_block in HX as []. }
  destruct (Hsome (blocks K)) as (D & HD & ? & HP). exists D. split_and!; [done..|]. intros b.
  destruct (decide (b ∈ blocks K)) as [|Hb%on_block_untouched]; [by auto|].
  destruct (Hblocks b) as (X & HX & ?).
  assert (HD' : on_block b D ⊆+ on_block b K) by by apply filter_submseteq_mono.
  rewrite Hb in HX, HD'. apply submseteq_nil_r in HX, HD'. congruence.
Qed.

(** Some order of block [b]'s operations in [K] takes the block from [d] to [next]. *)
Definition block_leads (b : block) (d : disk) (K : era) (next : disk) : Prop :=
  ∃ L, order_of precedes (on_block b K) L ∧ reads_see_writes d L ∧ run d L b = next b.

(** Each operation of [K] on [b] that is required, or precedes one in [X], is in [X]. *)
Definition stable_part (K : era) (b : block) (X : list op) : Prop :=
  ∀ o, o ∈ on_block b K → required true K o ∨ (∃ o', o' ∈ X ∧ precedes o o') → o ∈ X.

Lemma stable_parts_form_a_cut E K D :
  completion E K → D ⊆+ K → (∀ o, o ∈ K → block_of o = None → o ∈ D) →
  (∀ b, stable_part K b (on_block b D)) → durable_cut E D.
Proof.
  intros [[HKE Hkept] Hcomplete] HDK Hflushes Hstable.
  assert (HD : ∀ o, o ∈ D → o ∈ K) by eauto using elem_of_submseteq.
  assert (Hrequired : ∀ o, o ∈ K → ¬ is_read o → (is_write o → required true K o) → o ∈ D).
  { intros o Ho Hread Hwrite. destruct (block_of o) as [b|] eqn:Hb; [|by auto].
    apply (elem_of_on_block b), Hstable; [by apply elem_of_on_block|]. left. apply Hwrite.
    revert Hb Hread. unfold block_of, is_read, is_write. by destruct (act o). }
  split_and!.
  - split; [by trans K|auto].
  - intros o Ho Hdone Hflags. apply Hrequired; [by auto| |unfold required; simpl; tauto].
    revert Hflags. unfold has_fua, has_preflush, is_read. destruct (act o); simpl; tauto.
  - intros a o Ha Ho [Hprecedes Hrelated]. assert (a ∈ K) by eauto using precedes_complete.
    destruct Hrelated as [[[b Hb] Hsame]|[Hread Hflush]].
    + apply (elem_of_on_block b), Hstable; [by apply elem_of_on_block|]. right.
      exists o. rewrite elem_of_on_block. by rewrite <-Hsame.
    + apply Hrequired; [done..|]. split; [done|]. right. exists o. auto.
Qed.

Lemma survivors_form_a_cut d E K (next : disk) :
  completion E K →
  (∀ b, ∃ L, order_of precedes (on_block b K) L ∧ reads_see_writes d L
             ∧ survives true K d L b (next b)) →
  ∃ D, durable_cut E D ∧ ∀ b, block_leads b d D next.
Proof.
  intros HK Hblocks.
  destruct (block_parts_merge (λ b X, stable_part K b X ∧ order_of precedes X X
              ∧ reads_see_writes d X ∧ run d X b = next b) K) as (D & HDK & Hflushes & HD).
  - intros b. destruct (Hblocks b) as (L & [Hperm Hsorted] & Hreads & X & lost & -> & Hlost & ->).
    apply StronglySorted_app_iff in Hsorted as (? & _ & Hacross).
    apply reads_see_writes_app in Hreads as [? _].
    exists X. split_and!; [rewrite <-Hperm; by apply submseteq_inserts_r| |done..].
    intros o. rewrite <-Hperm, elem_of_app. intros [|Ho]; [done|].
    intros [?|(o' & ? & ?)]; [by destruct (Hlost o)|by destruct (Hacross o' o)].
  - exists D. split.
    + apply (stable_parts_form_a_cut E K); [done..|]. intros b. apply HD.
    + intros b. exists (on_block b D). apply HD.
Qed.

Definition cuts_lead (b : block) (d : disk) (cuts : list era) (next : disk) : Prop :=
  ∃ Ls, Forall2 (λ E, order_of precedes (on_block b E)) cuts Ls
        ∧ reads_see_writes d (concat Ls) ∧ run d (concat Ls) b = next b.

Lemma cuts_lead_snoc b d cuts mid D next :
  cuts_lead b d cuts mid → block_leads b mid D next → cuts_lead b d (cuts ++ [D]) next.
Proof.
  intros (Ls & HLs & ? & Hmid) (L & HL & ? & Hnext). exists (Ls ++ [L]).
  rewrite concat_app. simpl. rewrite app_nil_r, reads_see_writes_app, run_app. split_and!.
  - apply Forall2_app; [done|]. by constructor.
  - done.
  - apply (reads_see_writes_one_block b mid); eauto using order_of_on_block_only.
  - rewrite <-Hnext. by apply run_ext.
Qed.

Lemma write_cache_crash_consistent_from d cuts mid Es :
  Forall well_formed cuts → Forall well_formed Es → (∀ b, cuts_lead b d cuts mid) →
  write_cache true mid Es → crash_consistent_from d cuts Es.
Proof.
  intros Hcuts Hwf. revert cuts mid Hcuts.
  induction Hwf as [|E later HE _ IH]; [done|].
  intros cuts mid Hcuts Hlead (K & next & HK & Hblocks & Hlater).
  assert (Hsnoc : ∀ D, part_of E D → Forall well_formed (cuts ++ [D])).
  { intros D HD. apply Forall_app. eauto using part_of_well_formed. }
  split.
  - exists K. split; [done|]. apply linearizable_iff_per_block; [apply Hsnoc, HK|]. intros b.
    destruct (Hblocks b) as (L & ? & ? & _).
    destruct (cuts_lead_snoc b d cuts mid K (run mid L)) as (Ls & ? & ? & _); [done|by exists L|].
    eauto.
  - intros Hcrash. destruct (survivors_form_a_cut mid E K next HK) as (D & HD & Hleads).
    { intros b. destruct (Hblocks b) as (L & ? & ? & ?). eauto. }
    exists D. split; [done|]. apply (IH _ next); [apply Hsnoc, HD| |done].
    eauto using cuts_lead_snoc.
Qed.

Lemma write_cache_crash_consistent d Es :
  Forall well_formed Es → write_cache true d Es → crash_consistent d Es.
Proof.
  intros Hwf Hstrict. apply crash_consistent_iff_from.
  apply (write_cache_crash_consistent_from d [] d); [done..| |done]. intros b. by exists [].
Qed.

Theorem strict_implies_durable_cut h : consistent Strict h → consistent DurableCut h.
Proof.
  intros (Es & HEs & start & ? & ?). exists Es. split; [done|]. exists start. split; [done|].
  apply write_cache_crash_consistent; eauto using eras_well_formed.
Qed.

Theorem strict_implies_linux h : consistent Strict h → consistent Linux h.
Proof.
  intros (Es & HEs & start & ? & ?). exists Es. split; [done|]. exists start. split; [done|].
  by apply write_cache_strict_linux.
Qed.

(** ** Without a crash, each model is plain linearizability *)

Lemma allows_one_era m d E :
  well_formed E → allows m d [E] ↔ ∃ K, completion E K ∧ linearizable d [K].
Proof.
  intros HE.
  assert (∀ strict, write_cache strict d [E] ↔ ∃ K, completion E K ∧ linearizable d [K]) as Hcache.
  { intros strict. split.
    - intros (K & next & HK & Hblocks & _). exists K. split; [done|].
      apply linearizable_iff_per_block.
      { apply Forall_singleton, (part_of_well_formed E); [apply HK|done]. }
      intros b. destruct (Hblocks b) as (L & ? & ? & _). exists [L]. simpl. rewrite app_nil_r. auto.
    - intros (K & HK & Hblocks%linearizable_per_block_of_total). exists K, d.
      split_and!; [done| |done].
      intros b. destruct (Hblocks b) as (? & (L & Ls & ? & _ & ->)%Forall2_cons_inv_l & Hreads).
      apply reads_see_writes_app in Hreads as []. by exists L. }
  destruct m; [|apply Hcache..]. simpl. rewrite crash_consistent_iff_from. simpl. tauto.
Qed.

Lemma recorded_without_crash es s : Crash ∉ es → recorded es = Some s → crashed s = [].
Proof.
  revert s. induction es as [|e es IH] using rev_ind; intros s'; [by intros _ [= <-]|].
  rewrite recorded_snoc, not_elem_of_app, elem_of_list_singleton.
  intros [Hes He] (s & Hs & Hrecord)%bind_Some. specialize (IH s Hes Hs).
  destruct e as [id r|id d|id|]; simpl in Hrecord; [..|done];
    destruct (in_flight s !! id); simpl in Hrecord; repeat case_match; by simplify_eq.
Qed.

Theorem models_agree_without_crash m m' h : Crash ∉ events h → consistent m h → consistent m' h.
Proof.
  intros Hcrash (Es & HEs & start & ? & Hallows). exists Es. split; [done|].
  exists start. split; [done|]. pose proof (eras_well_formed _ _ HEs) as Hwf.
  unfold eras, calls in HEs. destruct (recorded (events h)) as [s|] eqn:Hs; [|done].
  simpl in HEs. rewrite (recorded_without_crash _ _ Hcrash Hs) in HEs. injection HEs as <-.
  apply Forall_inv in Hwf. by apply allows_one_era, (allows_one_era m).
Qed.
