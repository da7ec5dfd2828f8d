(** * Between an era and its blocks

    Takes an era's operations apart by block, and puts the blocks' choices together again. An era
    touches finitely many blocks, so that needs no axiom of choice. *)
From Durcut Require Export Certify.Lane.

Lemma finite_choice {A} (P : block → A → Prop) (bs : list block) (other : block → A) :
  (∀ b, ∃ x, P b x) → (∀ b, b ∉ bs → P b (other b)) → ∃ f, ∀ b, P b (f b).
Proof.
  intros Hsome. revert other. induction bs as [|b bs IH]; intros other Hother.
  - exists other. intros b. apply Hother, not_elem_of_nil.
  - destruct (Hsome b) as [x Hx]. apply (IH (λ b', if decide (b' = b) then x else other b')).
    intros b' Hb'. case_decide; [by subst|]. by apply Hother, not_elem_of_cons.
Qed.

Lemma part_of_on_block b E K : part_of E K → part_of (on_block b E) (on_block b K).
Proof.
  intros [Hsub Hkept]. split; [by apply filter_submseteq_mono|].
  intros o [_ Ho]%elem_of_on_block. auto.
Qed.

Lemma completion_on_block b E K : completion E K → completion (on_block b E) (on_block b K).
Proof.
  intros [Hpart Hall]. split; [by apply part_of_on_block|].
  intros o. rewrite !elem_of_on_block. naive_solver.
Qed.

Lemma submseteq_by_block (K E : list op) :
  (∀ k, filter (λ o, block_of o = k) K ⊆+ filter (λ o, block_of o = k) E) → K ⊆+ E.
Proof.
  revert E. induction K as [|o K IH]; intros E Hsub; [apply submseteq_nil_l|].
  assert (o ∈ filter (λ o', block_of o' = block_of o) E) as [_ Ho]%elem_of_list_filter.
  { eapply elem_of_submseteq, Hsub. apply elem_of_list_filter. split; [done|left]. }
  apply elem_of_Permutation in Ho as [E' HE]. rewrite HE. apply submseteq_skip, IH. intros k.
  specialize (Hsub k). rewrite HE, !filter_cons in Hsub. case_decide; [|done].
  by apply (submseteq_app_inv_l _ _ [o]).
Qed.

Lemma on_block_bind (parts : block → list op) b bs :
  (∀ b o, o ∈ parts b → block_of o = Some b) → NoDup bs →
  on_block b (bs ≫= parts) = if decide (b ∈ bs) then parts b else [].
Proof.
  intros Hparts. induction 1 as [|b' bs Hfresh _ IH]; [done|].
  rewrite bind_cons, on_block_app, IH, (on_block_one_block b b') by apply Hparts.
  destruct (decide (b = b')) as [->|Hother].
  - rewrite decide_False, decide_True by set_solver. apply app_nil_r.
  - apply decide_ext. set_solver.
Qed.

Section joined.
  Context (E : era) (parts : block → list op).
  Hypothesis parts_of : ∀ b, part_of (on_block b E) (parts b).

  Let flushes := filter (λ o, block_of o = None ∧ complete o) E.

  (** The complete flushes, and each block's part. *)
  Definition joined : list op := flushes ++ (touched [E] ≫= parts).

  Lemma part_block b o : o ∈ parts b → block_of o = Some b.
  Proof. intros Ho. by eapply elem_of_on_block, part_of_elem_of. Qed.

  Lemma on_block_joined b : on_block b joined = parts b.
  Proof.
    unfold joined, on_block. rewrite filter_app, (filter_keeps_none _ flushes).
    2:{ by intros o [[-> _] _]%elem_of_list_filter. }
    etrans; [apply on_block_bind; [apply part_block|apply NoDup_remove_dups]|]. case_decide as Hb; [done|].
    destruct (parts_of b) as [Hsub _]. rewrite (untouched_is_empty [E]) in Hsub by (done || left).
    by apply submseteq_nil_r in Hsub.
  Qed.

  Lemma elem_of_joined o :
    o ∈ joined ↔ match block_of o with Some b => o ∈ parts b | None => o ∈ E ∧ complete o end.
  Proof.
    destruct (block_of o) as [b|] eqn:Hblock.
    - rewrite <-on_block_joined, elem_of_on_block. tauto.
    - unfold joined, flushes. rewrite elem_of_app, elem_of_list_filter, elem_of_list_bind.
      split; [|tauto]. intros [?|(b & Ho%part_block & _)]; [tauto|congruence].
  Qed.

  Lemma part_of_joined : part_of E joined.
  Proof.
    split.
    - apply submseteq_by_block. intros [b|].
      + change (on_block b joined ⊆+ on_block b E). rewrite on_block_joined. apply parts_of.
      + unfold joined. rewrite filter_app, (filter_keeps_none _ (_ ≫= _)), app_nil_r.
        * apply filter_submseteq_mono, filter_submseteq.
        * by intros o (b & ->%part_block & _)%elem_of_list_bind.
    - intros o Ho%elem_of_joined. destruct (block_of o) as [b|]; [by apply (parts_of b)|tauto].
  Qed.

  Lemma completion_joined : (∀ b, completion (on_block b E) (parts b)) → completion E joined.
  Proof.
    intros Hall. split; [apply part_of_joined|]. intros o Ho Hcomplete. apply elem_of_joined.
    destruct (block_of o) as [b|] eqn:Hblock; [|done]. apply (Hall b); [|done].
    by apply elem_of_on_block.
  Qed.

  Lemma within_joined F : covers_flushes F E → (∀ b, within F (parts b)) → within F joined.
  Proof.
    unfold covers_flushes, within. setoid_rewrite Forall_forall.
    intros Hflushes Hparts o Ho%elem_of_joined. destruct (block_of o) eqn:Hblock; naive_solver.
  Qed.
End joined.

(** ** On one block, the disk is one content *)

Lemma perform_on_block d o b : block_of o = Some b → perform d o b = overwrite (d b) o.
Proof.
  unfold block_of, perform, overwrite. destruct (act o); intros [= ->]; by rewrite ?decide_True.
Qed.

Lemma run_is_final b d os : Forall (λ o, block_of o = Some b) os → run d os b = final (d b) os.
Proof.
  intros Hos. revert d. induction Hos as [|o os Ho _ IH]; intros d; simpl; [done|].
  by rewrite IH, (perform_on_block _ _ b).
Qed.

Lemma reads_see_writes_is_legal b d os :
  Forall (λ o, block_of o = Some b) os → reads_see_writes d os ↔ legal (d b) os.
Proof.
  intros Hos. revert d. induction Hos as [|o os Ho _ IH]; intros d; simpl; [done|].
  rewrite IH, (perform_on_block _ _ b) by done. unfold sees, block_of in *.
  destruct (act o); by simplify_eq.
Qed.

Lemma order_on_block b E os : os ≡ₚ on_block b E → Forall (λ o, block_of o = Some b) os.
Proof. intros ->. apply Forall_forall. by intros o [? _]%elem_of_on_block. Qed.

(** ** The level of a set of operations: when its last flush was invoked *)

Fixpoint level (K : list op) : instant :=
  match K with
  | [] => 0
  | o :: K => if has_preflush o then N.max (invoked o) (level K) else level K
  end.

Lemma within_level K : within (level K) K.
Proof.
  induction K as [|o K IH]; constructor; simpl.
  - destruct (has_preflush o); [lia|done].
  - eapply Forall_impl; [exact IH|]. simpl. intros o' Hle Hflush%Hle. destruct (has_preflush o); lia.
Qed.

Lemma level_attained K : level K = 0%N ∨ ∃ f, f ∈ K ∧ has_preflush f ∧ invoked f = level K.
Proof.
  induction K as [|o K IH]; simpl; [by left|]. setoid_rewrite elem_of_cons.
  destruct (has_preflush o) eqn:Hflush; [|naive_solver].
  apply N.max_case; [|naive_solver]. right. exists o. rewrite Hflush. auto.
Qed.

Lemma responded_before_level K w :
  responded_before (level K) w → ∃ f, f ∈ K ∧ has_preflush f ∧ precedes w f.
Proof.
  destruct (level_attained K) as [->|(f & Hf & Hflush & <-)]; [|by exists f].
  unfold responded_before. destruct (responded w); [lia|done].
Qed.

Lemma within_precedes F K w f :
  within F K → f ∈ K → has_preflush f → precedes w f → responded_before F w.
Proof.
  unfold within. rewrite Forall_forall. intros Hwithin Hf Hflush.
  by apply responded_before_mono, Hwithin.
Qed.

Lemma within_on_block F b K : within F K → within F (on_block b K).
Proof. unfold within. rewrite !Forall_forall. intros HK o [_ Ho]%elem_of_on_block. auto. Qed.

Lemma covers_flushes_level E D : durable_cut E D → covers_flushes (level D) E.
Proof.
  intros (_ & Hdurable & _). apply Forall_forall. intros o Ho Hflush Hcomplete.
  eapply (proj1 (Forall_forall _ _) (within_level D)); auto.
Qed.

Lemma completion_durable_cut E K : completion E K → durable_cut E K.
Proof.
  intros [Hpart Hall]. split; [done|]. split; [auto|]. intros a b Ha _ [Hprecedes _].
  by eapply Hall, responded_before_complete.
Qed.

(** The levels that matter are those of operations, so a search need try no others. *)
Definition levels_of (E : era) : list instant := 0%N :: (invoked <$> filter (λ o, has_preflush o) E).

Lemma level_in_levels_of E K : part_of E K → level K ∈ levels_of E.
Proof.
  intros Hpart. destruct (level_attained K) as [->|(f & Hf & Hflush & <-)]; [left|right].
  apply elem_of_list_fmap_1, elem_of_list_filter. eauto using part_of_elem_of.
Qed.

Definition attained (Ls : list (instant * era)) : Prop := Forall (λ L, L.1 ∈ levels_of L.2) Ls.
