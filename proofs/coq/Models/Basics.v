(** * Small facts about the definitions *)
From Durcut Require Export Definitions.

Global Instance content_eq_dec : EqDecision content.
Proof. solve_decision. Defined.
Global Instance action_eq_dec : EqDecision action.
Proof. solve_decision. Defined.
Global Instance op_eq_dec : EqDecision op.
Proof. solve_decision. Defined.
Global Instance precedes_dec a b : Decision (precedes a b).
Proof. unfold precedes. destruct (responded a); apply _. Defined.
Global Instance happens_before_dec a b : Decision (happens_before a b).
Proof. unfold happens_before. apply _. Defined.
Global Instance agrees_dec seen held : Decision (agrees seen held).
Proof. unfold agrees. apply _. Defined.

(** ** Lists *)
Section lists.
  Context {A : Type}.
  Implicit Types (R : relation A) (l k : list A).

  Lemma StronglySorted_cons_iff R x l :
    StronglySorted R (x :: l) ↔ (∀ y, y ∈ l → R x y) ∧ StronglySorted R l.
  Proof.
    rewrite <-Forall_forall. split; [by inversion 1|]. intros []. by constructor.
  Qed.

  Lemma StronglySorted_app_iff R l k :
    StronglySorted R (l ++ k) ↔
    StronglySorted R l ∧ StronglySorted R k ∧ ∀ x y, x ∈ l → y ∈ k → R x y.
  Proof.
    induction l as [|z l IH]; simpl.
    - split; [|tauto]. intros. split_and!; [constructor|done|]. by intros x y ?%elem_of_nil.
    - rewrite !StronglySorted_cons_iff, IH.
      setoid_rewrite elem_of_app. setoid_rewrite elem_of_cons. naive_solver.
  Qed.

  Lemma StronglySorted_weaken R R' l :
    StronglySorted R l → (∀ x y, x ∈ l → y ∈ l → R x y → R' x y) → StronglySorted R' l.
  Proof.
    induction l as [|x l IH]; [constructor|].
    rewrite !StronglySorted_cons_iff. setoid_rewrite elem_of_cons. naive_solver.
  Qed.

  Context (P : A → Prop) `{∀ x, Decision (P x)}.

  Lemma StronglySorted_filter R l : StronglySorted R l → StronglySorted R (filter P l).
  Proof.
    induction l as [|x l IH]; [done|]. intros [Hx Hl]%StronglySorted_cons_iff.
    rewrite filter_cons. case_decide; [|by auto].
    apply StronglySorted_cons_iff. split; [|by auto]. intros y []%elem_of_list_filter. auto.
  Qed.

  Lemma filter_keeps_all l : (∀ x, x ∈ l → P x) → filter P l = l.
  Proof.
    rewrite <-Forall_forall. induction 1 as [|x l ? _ IH]; [done|].
    by rewrite filter_cons_True, IH.
  Qed.

  Lemma filter_keeps_none l : (∀ x, x ∈ l → ¬ P x) → filter P l = [].
  Proof.
    intros Hl. apply elem_of_nil_inv. intros x []%elem_of_list_filter. by apply (Hl x).
  Qed.

  Lemma filter_partition l : filter P l ++ filter (λ x, ¬ P x) l ≡ₚ l.
  Proof.
    induction l as [|x l IH]; [done|]. rewrite !filter_cons.
    repeat case_decide; try done; simpl; by rewrite <-?Permutation_middle, IH.
  Qed.

  Lemma filter_submseteq l : filter P l ⊆+ l.
  Proof. rewrite <-(filter_partition l) at 2. by apply submseteq_inserts_r. Qed.

  Lemma filter_submseteq_mono l k : l ⊆+ k → filter P l ⊆+ filter P k.
  Proof.
    intros [rest ->]%submseteq_Permutation. rewrite filter_app. by apply submseteq_inserts_r.
  Qed.
End lists.

(** ** Operations *)

Lemma precedes_complete a b : precedes a b → complete a.
Proof. unfold precedes, complete. by destruct (responded a). Qed.

Lemma well_formed_subseteq E K : well_formed E → (∀ o, o ∈ K → o ∈ E) → well_formed K.
Proof. unfold well_formed. eauto. Qed.

Lemma part_of_elem_of E K o : part_of E K → o ∈ K → o ∈ E.
Proof. intros [HK _] Ho. by eapply elem_of_submseteq. Qed.

Lemma part_of_well_formed E K : part_of E K → well_formed E → well_formed K.
Proof. eauto using well_formed_subseteq, part_of_elem_of. Qed.

Lemma order_of_elem_of R E L o : order_of R E L → o ∈ L ↔ o ∈ E.
Proof. intros [HL _]. by rewrite HL. Qed.

Lemma order_of_weaken (R R' : relation op) E L :
  order_of R E L → (∀ a b, a ∈ E → b ∈ E → R' a b → R a b) → order_of R' E L.
Proof.
  intros [HL Hsorted] HR. split; [done|]. apply (StronglySorted_weaken _ _ _ Hsorted).
  intros x y. rewrite HL. auto.
Qed.

(** ** One block at a time *)

Definition off_block (b : block) (E : era) : era := filter (λ o, block_of o ≠ Some b) E.

Definition blocks (E : era) : list block := omap block_of E.

Lemma elem_of_on_block b E o : o ∈ on_block b E ↔ block_of o = Some b ∧ o ∈ E.
Proof. unfold on_block. by rewrite elem_of_list_filter. Qed.

Lemma elem_of_off_block b E o : o ∈ off_block b E ↔ block_of o ≠ Some b ∧ o ∈ E.
Proof. unfold off_block. by rewrite elem_of_list_filter. Qed.

Lemma on_block_app b E F : on_block b (E ++ F) = on_block b E ++ on_block b F.
Proof. apply filter_app. Qed.

Lemma on_block_concat b Ls : on_block b (concat Ls) = concat (on_block b <$> Ls).
Proof. induction Ls as [|L Ls IH]; [done|]. simpl. by rewrite on_block_app, IH. Qed.

Lemma on_block_untouched b E : b ∉ blocks E → on_block b E = [].
Proof. intros Hb. apply filter_keeps_none. intros o ??. apply Hb, elem_of_list_omap. eauto. Qed.

Lemma on_block_off_block b b' E :
  on_block b (off_block b' E) = if decide (b = b') then [] else on_block b E.
Proof.
  case_decide.
  - apply filter_keeps_none. intros o []%elem_of_off_block. congruence.
  - apply list_filter_filter_l. congruence.
Qed.

Lemma on_block_one_block b b' L :
  (∀ o, o ∈ L → block_of o = Some b') → on_block b L = if decide (b = b') then L else [].
Proof.
  intros HL. case_decide; [apply filter_keeps_all|apply filter_keeps_none];
    intros o Ho%HL; congruence.
Qed.

Lemma order_of_on_block_only R b E L o :
  order_of R (on_block b E) L → o ∈ L → block_of o = Some b.
Proof. intros [HL _]. rewrite HL. by intros []%elem_of_on_block. Qed.

(** ** Running operations. Disks are functions, so they are compared block by block. *)

Lemma run_app d L L' : run d (L ++ L') = run (run d L) L'.
Proof. apply foldl_app. Qed.

Lemma reads_see_writes_app d L L' :
  reads_see_writes d (L ++ L') ↔ reads_see_writes d L ∧ reads_see_writes (run d L) L'.
Proof. revert d. induction L as [|o L IH]; intros d; simpl; rewrite ?IH; tauto. Qed.

Lemma perform_ext d d' o b : d b = d' b → perform d o b = perform d' o b.
Proof. unfold perform. by repeat case_match. Qed.

Lemma perform_elsewhere d o b : block_of o ≠ Some b → perform d o b = d b.
Proof. unfold perform, block_of. destruct (act o); [done| |done]. case_decide; congruence. Qed.

Lemma run_ext d d' L b : d b = d' b → run d L b = run d' L b.
Proof. revert d d'. induction L as [|o L IH]; simpl; auto using perform_ext. Qed.

Lemma run_on_block d L b : run d (on_block b L) b = run d L b.
Proof.
  revert d. induction L as [|o L IH]; intros d; [done|]. unfold on_block. rewrite filter_cons.
  case_decide; simpl; [apply IH|]. rewrite <-IH. apply run_ext. by rewrite perform_elsewhere.
Qed.

Lemma reads_see_writes_ext d d' L :
  (∀ o b, o ∈ L → block_of o = Some b → d b = d' b) →
  reads_see_writes d L → reads_see_writes d' L.
Proof.
  revert d d'. induction L as [|o L IH]; [done|]. intros d d' Hd [Ho HL]. split.
  - specialize (Hd o). unfold block_of in Hd. destruct (act o) as [b seen| |]; [|done..].
    by rewrite <-Hd by (done || left).
  - eapply IH, HL. intros o' b ??. apply perform_ext, (Hd o'); [by right|done].
Qed.

Lemma reads_see_writes_one_block b d d' L :
  (∀ o, o ∈ L → block_of o = Some b) → d b = d' b →
  reads_see_writes d L → reads_see_writes d' L.
Proof. intros HL Hd. apply reads_see_writes_ext. intros o b' Ho%HL ?. congruence. Qed.

Lemma reads_see_writes_on_block d L :
  reads_see_writes d L ↔ ∀ b, reads_see_writes d (on_block b L).
Proof.
  revert d. induction L as [|o L IH]; intros d; [done|].
  assert (Hskip : ∀ b, block_of o ≠ Some b →
    reads_see_writes (perform d o) (on_block b L) ↔ reads_see_writes d (on_block b L)).
  { intros b Hb. pose proof (perform_elsewhere d o b Hb).
    split; apply (reads_see_writes_one_block b); try done; by intros ? []%elem_of_on_block. }
  simpl. rewrite IH. unfold on_block in *. split.
  - intros [Ho HL] b. rewrite filter_cons. case_decide; [done|]. by apply Hskip.
  - intros HL. split.
    + destruct (act o) as [b seen| |] eqn:Hact; [|done..]. specialize (HL b).
      rewrite filter_cons_True in HL by (unfold block_of; by rewrite Hact).
      destruct HL as [Ho _]. by rewrite Hact in Ho.
    + intros b. specialize (HL b). rewrite filter_cons in HL.
      case_decide; [apply HL|]. by apply Hskip.
Qed.

(** ** The eras of a history are well formed *)

Lemma recorded_snoc es e : recorded (es ++ [e]) = s ← recorded es; record s e.
Proof. unfold recorded. by rewrite foldl_app. Qed.

Definition call_well_formed (c : call) : Prop :=
  ∀ t d, call_response c = Some (t, d) → (call_invoked c ≤ t)%N.

Lemma this_era_well_formed s :
  Forall call_well_formed (settled s) → Forall call_well_formed (this_era s).
Proof. intros. apply Forall_app. split; [|done]. by apply Forall_fmap, Forall_true. Qed.

Lemma recorded_well_formed es s :
  recorded es = Some s →
  (∀ id p, in_flight s !! id = Some p → (p.2 ≤ now s)%N)
  ∧ Forall call_well_formed (settled s) ∧ Forall (Forall call_well_formed) (crashed s).
Proof.
  revert s. induction es as [|e es IH] using rev_ind; intros s'.
  { intros [= <-]. simpl. split; [|done]. intros id p. by rewrite lookup_empty. }
  rewrite recorded_snoc. intros (s & (Hflight & Hsettled & Hcrashed)%IH & Hrecord)%bind_Some.
  destruct e as [id r|id d|id|]; simpl in Hrecord.
  - repeat case_match; simplify_eq/=. split; [|done].
    intros id' p [[_ <-]|[_ ?%Hflight]]%lookup_insert_Some; simpl; lia.
  - apply bind_Some in Hrecord as (p & Hp%Hflight & Hrecord).
    destruct (match p.1 with ReadRequest _ _ => _ | _ => _ end); simplify_eq/=.
    split_and!; [|constructor; [|done]|done].
    + intros id' p' [_ ?%Hflight]%lookup_delete_Some. lia.
    + by intros t d' [= <- _].
  - apply bind_Some in Hrecord as (p & _ & [= <-]). simpl. split_and!; [|by constructor|done].
    intros id' p' [_ ?%Hflight]%lookup_delete_Some. lia.
  - simplify_eq/=. split_and!; [|done|by auto using this_era_well_formed].
    intros id p. by rewrite lookup_empty.
Qed.

Lemma operations_well_formed C : Forall call_well_formed C → well_formed (flat_map operations C).
Proof.
  induction 1 as [|c C Hc _ IH]; intros o t; [by intros ?%elem_of_nil|].
  intros [(a & -> & _)%elem_of_list_fmap|Ho]%elem_of_app; [simpl|by apply IH].
  intros ([t' d] & Hresponse & ->)%fmap_Some. by eapply Hc.
Qed.

Lemma eras_well_formed es Es : eras es = Some Es → Forall well_formed Es.
Proof.
  unfold eras, calls. destruct (recorded es) as [s|] eqn:Hs; [|done]. intros [= <-].
  apply recorded_well_formed in Hs as (_ & Hsettled & Hcrashed).
  apply Forall_map, Forall_reverse, (Forall_impl (Forall call_well_formed)).
  - auto using this_era_well_formed.
  - apply operations_well_formed.
Qed.

Lemma violation_not_consistent m h : violation m h → ¬ consistent m h.
Proof. intros (Es & ? & ?) (Es' & ? & ?). by simplify_eq. Qed.
