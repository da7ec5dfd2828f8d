(** * One total order over all blocks, or one order for each block

    The two forms of linearizability are the same. The orders of single blocks merge into one that
    respects all of real time, so it does not matter how much of real time happens-before keeps. *)
From Durcut Require Export Models.Basics.

Local Notation timely := (StronglySorted (λ earlier later, ¬ precedes later earlier)).

Inductive interleaving : list op → list op → list op → Prop :=
  | interleaving_nil : interleaving [] [] []
  | interleaving_left o L R M : interleaving L R M → interleaving (o :: L) R (o :: M)
  | interleaving_right o L R M : interleaving L R M → interleaving L (o :: R) (o :: M).

Lemma interleaving_swap L R M : interleaving L R M → interleaving R L M.
Proof. induction 1; by constructor. Qed.

Lemma interleaving_nil_l R : interleaving [] R R.
Proof. induction R; by constructor. Qed.

Lemma interleaving_Permutation L R M : interleaving L R M → M ≡ₚ L ++ R.
Proof.
  induction 1 as [|o L R M _ IH|o L R M _ IH]; [done|..]; rewrite IH; [done|].
  apply Permutation_middle.
Qed.

Lemma interleaving_on_block b L R M :
  interleaving L R M → on_block b L = [] → on_block b M = on_block b R.
Proof.
  unfold on_block. induction 1 as [|o L R M _ IH|o L R M _ IH]; [done|..];
    rewrite !filter_cons; case_decide; auto with f_equal; done.
Qed.

(** Of two heads, the one invoked first can go first: what preceded it would precede the other. *)
Lemma earlier_head_goes_first a L b R M :
  well_formed (b :: R) → timely (a :: L) → timely (b :: R) → (invoked a ≤ invoked b)%N →
  interleaving L (b :: R) M → timely M → timely (a :: M).
Proof.
  intros Hwf [Ha _]%StronglySorted_cons_iff [Hb _]%StronglySorted_cons_iff Hab HM Htimely.
  apply StronglySorted_cons_iff. split; [|done]. intros o.
  rewrite (interleaving_Permutation _ _ _ HM). intros [Ho|Ho]%elem_of_app; [by auto|].
  specialize (Hwf o). specialize (Hb o). unfold precedes in *.
  destruct (responded o) as [t|]; [|tauto]. specialize (Hwf t Ho eq_refl).
  apply elem_of_cons in Ho as [->|Ho%Hb]; lia.
Qed.

Lemma timely_orders_merge L R :
  well_formed L → well_formed R → timely L → timely R → ∃ M, interleaving L R M ∧ timely M.
Proof.
  assert (Htail : ∀ o E, well_formed (o :: E) → well_formed E).
  { intros o E Hwf. apply (well_formed_subseteq _ _ Hwf). by right. }
  revert R. induction L as [|a L IHL]; [by eauto using interleaving_nil_l|].
  induction R as [|b R IHR]; [by eauto using interleaving_swap, interleaving_nil_l|].
  intros HwfL HwfR HL HR. destruct (N.le_ge_cases (invoked a) (invoked b)).
  - destruct (IHL (b :: R)) as (M & ? & ?); [by eauto|done|by inversion HL|done|].
    exists (a :: M). split; [by constructor|]. by apply (earlier_head_goes_first a L b R).
  - destruct IHR as (M & ? & ?); [done|by eauto|done|by inversion HR|].
    exists (b :: M). split; [by constructor|].
    apply (earlier_head_goes_first b R a L); auto using interleaving_swap.
Qed.

Lemma orders_merge E F L R :
  well_formed (E ++ F) → order_of precedes E L → order_of precedes F R →
  ∃ M, interleaving L R M ∧ order_of precedes (E ++ F) M.
Proof.
  intros Hwf [HL ?] [HR ?]. destruct (timely_orders_merge L R) as (M & HM & ?); [..|done|done|].
  - apply (well_formed_subseteq _ _ Hwf). intros o. rewrite HL, elem_of_app. auto.
  - apply (well_formed_subseteq _ _ Hwf). intros o. rewrite HR, elem_of_app. auto.
  - exists M. split; [done|]. split; [|done].
    by rewrite (interleaving_Permutation _ _ _ HM), HL, HR.
Qed.

Lemma order_exists E : well_formed E → ∃ L, order_of precedes E L.
Proof.
  induction E as [|o E IH]; intros Hwf; [by exists []; repeat constructor|].
  destruct IH as [L HL]. { apply (well_formed_subseteq _ _ Hwf). by right. }
  destruct (orders_merge [o] E [o] L) as (M & _ & HM); [done|by repeat constructor|done|eauto].
Qed.

Lemma order_of_filter (P : op → Prop) `{∀ o, Decision (P o)} R E L :
  order_of R E L → order_of R (filter P E) (filter P L).
Proof. intros [HL ?]. split; [by rewrite HL|by apply StronglySorted_filter]. Qed.

(** One block's order can be exchanged for any other, without moving another block's. *)
Lemma reorder_block b E L Lb :
  well_formed E → order_of precedes E L → order_of precedes (on_block b E) Lb →
  ∃ M, order_of precedes E M
       ∧ ∀ b', on_block b' M = if decide (b' = b) then Lb else on_block b' L.
Proof.
  intros Hwf HL HLb.
  assert (HE : on_block b E ++ off_block b E ≡ₚ E) by apply filter_partition.
  destruct (orders_merge (on_block b E) (off_block b E) Lb (off_block b L))
    as (M & HM & Hperm & ?); [|done|by apply order_of_filter|].
  { apply (well_formed_subseteq _ _ Hwf). intros o. by rewrite HE. }
  exists M. split; [split; [by rewrite Hperm|done]|]. intros b'.
  pose proof (on_block_off_block b' b L) as Hoff.
  pose proof (on_block_one_block b' b Lb (λ o, order_of_on_block_only _ _ _ _ o HLb)) as Hon.
  case_decide.
  - rewrite <-Hon. by apply (interleaving_on_block _ (off_block b L)); [apply interleaving_swap|].
  - rewrite <-Hoff. by apply (interleaving_on_block _ Lb).
Qed.

(** Only finitely many blocks are touched, so choosing an order for each needs no axiom. *)
Lemma block_orders_merge (P : block → list op → Prop) E :
  well_formed E → (∀ b, ∃ L, order_of precedes (on_block b E) L ∧ P b L) →
  ∃ L, order_of precedes E L ∧ ∀ b, P b (on_block b L).
Proof.
  intros Hwf Hblocks.
  assert (Hsome : ∀ bs : list block,
    ∃ L, order_of precedes E L ∧ ∀ b, b ∈ bs → P b (on_block b L)).
  { induction bs as [|b bs (L & HL & IH)].
    - destruct (order_exists E Hwf) as [L ?]. exists L. split; [done|]. by intros b ?%elem_of_nil.
    - destruct (Hblocks b) as (Lb & HLb & ?).
      destruct (reorder_block b E L Lb) as (M & ? & HM); [done..|].
      exists M. split; [done|]. intros b' Hb'%elem_of_cons. rewrite HM. case_decide; naive_solver. }
  destruct (Hsome (blocks E)) as (L & HL & HP). exists L. split; [done|]. intros b.
  destruct (decide (b ∈ blocks E)) as [|Hb%on_block_untouched]; [by auto|].
  destruct (Hblocks b) as (Lb & [HLb _] & ?).
  assert (order_of precedes (on_block b E) (on_block b L)) as [HLb' _] by by apply order_of_filter.
  rewrite Hb in HLb, HLb'. apply Permutation_nil_r in HLb, HLb'. congruence.
Qed.

Lemma block_orders_one_block b Es Ls o :
  Forall2 (λ E, order_of precedes (on_block b E)) Es Ls → o ∈ concat Ls → block_of o = Some b.
Proof.
  induction 1; simpl; rewrite ?elem_of_nil, ?elem_of_app;
    naive_solver eauto using order_of_on_block_only.
Qed.

(** Herlihy and Wing's form: the total order respects all of real time. *)
Definition linearizable_in_real_time (d : disk) (Es : list era) : Prop :=
  ∃ Ls, Forall2 (order_of precedes) Es Ls ∧ reads_see_writes d (concat Ls).

Lemma linearizable_per_block_of_total d Es : linearizable d Es → linearizable_per_block d Es.
Proof.
  intros (Ls & HLs & Hreads) b. exists (on_block b <$> Ls). split.
  - apply Forall2_fmap_r, (Forall2_impl _ _ _ _ HLs). intros E L HL.
    apply (order_of_weaken happens_before); [by apply order_of_filter|].
    intros x y [Hx _]%elem_of_on_block [Hy _]%elem_of_on_block ?.
    split; [done|]. left. by rewrite Hx, Hy.
  - rewrite <-on_block_concat. revert b. by apply reads_see_writes_on_block.
Qed.

Lemma linearizable_in_real_time_of_per_block d Es :
  Forall well_formed Es → linearizable_per_block d Es → linearizable_in_real_time d Es.
Proof.
  intros Hwf. revert d. induction Hwf as [|E Es HE _ IH]; intros d Hblocks; [by exists []|].
  destruct (block_orders_merge (λ b L, reads_see_writes d L ∧
    ∃ Ls, Forall2 (λ E, order_of precedes (on_block b E)) Es Ls
          ∧ reads_see_writes (run d L) (concat Ls)) E HE) as (L & HL & Hrest).
  { intros b. destruct (Hblocks b) as (? & (L & Ls & ? & ? & ->)%Forall2_cons_inv_l & Hreads).
    apply reads_see_writes_app in Hreads as []. eauto 6. }
  destruct (IH (run d L)) as (Ls & HLs & Hreads).
  { intros b. destruct (Hrest b) as (_ & Ls & HLs & Hreads). exists Ls. split; [done|].
    eapply (reads_see_writes_one_block b), Hreads;
      eauto using block_orders_one_block, run_on_block. }
  exists (L :: Ls). split; [by constructor|]. apply reads_see_writes_app. split; [|done].
  apply reads_see_writes_on_block. intros b. apply Hrest.
Qed.

Lemma linearizable_of_real_time d Es : linearizable_in_real_time d Es → linearizable d Es.
Proof.
  intros (Ls & HLs & Hreads). exists Ls. split; [|done]. apply (Forall2_impl _ _ _ _ HLs).
  intros E L HL. apply (order_of_weaken _ _ _ _ HL). by intros a b _ _ [].
Qed.

Theorem linearizable_iff_per_block d Es :
  Forall well_formed Es → linearizable d Es ↔ linearizable_per_block d Es.
Proof.
  split; auto using linearizable_per_block_of_total, linearizable_of_real_time,
    linearizable_in_real_time_of_per_block.
Qed.

Theorem linearizable_iff_real_time d Es :
  Forall well_formed Es → linearizable d Es ↔ linearizable_in_real_time d Es.
Proof.
  split; auto using linearizable_per_block_of_total, linearizable_of_real_time,
    linearizable_in_real_time_of_per_block.
Qed.

(** Whatever a model linearizes in a history is well formed. *)
Theorem history_linearizable_iff_per_block es Es Ps d :
  eras es = Some Es → Forall (λ P, ∃ E, E ∈ Es ∧ part_of E P) Ps →
  linearizable d Ps ↔ linearizable_per_block d Ps.
Proof.
  intros Hwf%eras_well_formed HPs. rewrite Forall_forall in Hwf.
  apply linearizable_iff_per_block, (Forall_impl _ _ _ HPs).
  intros P (E & ? & ?). eauto using part_of_well_formed.
Qed.

(** Being well formed is needed: two flushes that each precede the other have no order. *)
Theorem locality_needs_well_formed : ∃ d Es, linearizable_per_block d Es ∧ ¬ linearizable d Es.
Proof.
  set (f := Op Flush 1 (Some 0%N)). exists (λ _, Wildcard), [[f; f]]. split.
  - intros b. exists [[]]. by repeat constructor.
  - intros (? & (L & ? & [Hperm Hsorted] & _)%Forall2_cons_inv_l & _).
    assert (L = [f; f]) as ->.
    { symmetry in Hperm. by apply Permutation_length_2_inv in Hperm as []. }
    apply StronglySorted_cons_iff in Hsorted as [Hfirst _]. apply (Hfirst f); [left|].
    split; [done|]. right. simpl. tauto.
Qed.
