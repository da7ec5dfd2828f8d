(** * From a witness to the history that it came from

    The checker only points at the operations of its witness. [refutes] takes them from the history
    itself, audits what that leaves out, and runs the decision procedure on them. *)
From Durcut Require Export Certify.Decide.
From Durcut Require Import Certify.Blockwise Certify.Reduce Certify.Segments.

(** ** Each era keeps its last complete flush, or that of a preflush write *)

Definition flushes (c : call) : bool :=
  match call_request c, call_response c with
  | FlushRequest, Some _ | WriteRequest _ (N.pos _) (Same _) _ true, Some _
  | WriteRequest _ _ (Each (_ :: _)) _ true, Some _ => true
  | _, _ => false
  end.

Definition last_flush (C : list call) : instant :=
  foldr (λ c t, if flushes c then N.max (call_invoked c) t else t) 0%N C.

Lemma flushes_covered F c : flushes c → covers_flushes F (operations c) → (call_invoked c ≤ F)%N.
Proof.
  destruct c as [[|first count d fua preflush|] t [response|]]; try done; unfold flushes; simpl.
  - intros Hflushes. assert (preflush = true ∧ contents count d ≠ []) as [-> Hsome].
    { destruct count as [|n], d as [|[]], preflush; try done. simpl.
      by destruct (Pos2Nat.is_succ n) as [? ->]. }
    unfold operations. simpl. destruct (contents count d); [done|]. intros [Hfirst _]%Forall_cons.
    by apply Hfirst.
  - by destruct count, d as [|[]], preflush.
  - intros _ [Hflush _]%Forall_cons. by apply Hflush.
Qed.

Lemma last_flush_covered F C : covers_flushes F (flat_map operations C) → (last_flush C ≤ F)%N.
Proof.
  induction C as [|c C IH]; simpl; [lia|]. intros [Hc HC%IH]%Forall_app.
  destruct (flushes c) eqn:Hflushes; [|done]. apply flushes_covered in Hc; [lia|by rewrite Hflushes].
Qed.

(** ** The reduced history *)

Definition block_operations (b : block) (C : list call) : list op :=
  move b <$> ops_over b (flat_map spans C).

Section witness.
  (** Each operation to keep, by its block and the instant of its invocation. *)
  Context (witness : list (block * instant)).

  Definition is_kept (o : op) : Prop :=
    Exists (λ p, invoked o = p.2 ∧ block_of o = Some p.1) witness.
  Global Instance is_kept_dec o : Decision (is_kept o).
  Proof. unfold is_kept. apply _. Defined.

  Definition witness_blocks : list block := remove_dups witness.*1.

  Definition reduced (C : list call) : era :=
    Op Flush (last_flush C) (Some (last_flush C))
    :: (b ← witness_blocks; filter is_kept (block_operations b C)).

  Definition audited (m : model) (Cs : list (list call)) (b : block) : bool :=
    bool_decide (is_Some
      (audit is_kept (keeps_payload m) ((λ C, (last_flush C, block_operations b C)) <$> Cs))).

  Lemma elem_of_kept b C o :
    o ∈ filter is_kept (block_operations b C) → block_of o = Some b ∧ o ∈ flat_map operations C.
  Proof.
    unfold block_operations. rewrite <-on_block_operations.
    by intros [_ ?%elem_of_on_block]%elem_of_list_filter.
  Qed.

  Lemma elem_of_reduced C o :
    o ∈ reduced C → o = Op Flush (last_flush C) (Some (last_flush C)) ∨ o ∈ flat_map operations C.
  Proof. intros [?|(b & [_ ?]%elem_of_kept & _)%elem_of_list_bind]%elem_of_cons; auto. Qed.

  Lemma reduced_well_formed C : well_formed (flat_map operations C) → well_formed (reduced C).
  Proof. intros Hwf o t [->|?]%elem_of_reduced; [by intros [= <-]|auto]. Qed.

  Lemma reduced_covered F C : covers_flushes F (flat_map operations C) → covers_flushes F (reduced C).
  Proof.
    intros HF. apply Forall_forall. intros o [->|Ho]%elem_of_reduced.
    - intros _ _. by apply last_flush_covered.
    - unfold covers_flushes in HF. rewrite Forall_forall in HF. auto.
  Qed.

  Lemma on_block_reduced b C :
    on_block b (reduced C)
    = if decide (b ∈ witness_blocks) then filter is_kept (on_block b (flat_map operations C)) else [].
  Proof.
    rewrite on_block_operations.
    apply (on_block_bind (λ b, filter is_kept (block_operations b C))), NoDup_remove_dups.
    by intros ?? [? _]%elem_of_kept.
  Qed.

  Lemma reduced_lane_passes m init (Ls : list (instant * list call)) b :
    Forall (λ L, covers_flushes L.1 (flat_map operations L.2)) Ls →
    (b ∈ witness_blocks → audited m Ls.*2 b) →
    passes m init (lane_of b (prod_map id (flat_map operations) <$> Ls)) →
    passes m init (lane_of b (prod_map id reduced <$> Ls)).
  Proof.
    intros Hcovers Haudit Hpass. destruct (decide (b ∈ witness_blocks)) as [Hb|Hb].
    - eapply (passes_kept is_kept) in Hpass; [| |by apply Haudit, bool_decide_unpack in Hb].
      + unfold lane_of in *. rewrite <-!list_fmap_compose in *.
        erewrite list_fmap_ext; [exact Hpass|]. intros _ [F C] _. unfold compose, prod_map.
        cbn [fst snd]. by rewrite on_block_reduced, decide_True.
      + clear Haudit Hpass. induction Hcovers as [|[F C] Ls HF _ IH]; constructor; [|done].
        split; [by apply last_flush_covered|]. symmetry. apply on_block_operations.
    - apply passes_busy. unfold busy. rewrite filter_keeps_none; [apply passes_nil|].
      intros ? (? & -> & ([F C] & -> & _)%elem_of_list_fmap)%elem_of_list_fmap Hbusy. apply Hbusy.
      unfold prod_map. cbn [fst snd]. by rewrite on_block_reduced, decide_False.
  Qed.

  Lemma levels_of_calls (Ls : list (instant * era)) Cs :
    Ls.*2 = flat_map operations <$> Cs →
    ∃ Ls' : list (instant * list call), Ls = prod_map id (flat_map operations) <$> Ls' ∧ Cs = Ls'.*2.
  Proof.
    revert Cs. induction Ls as [|[F E] Ls IH]; intros [|C Cs]; [by exists []|done..|].
    intros [= -> (Ls' & -> & ->)%IH]. by exists ((F, C) :: Ls').
  Qed.

  Lemma reduced_blockwise m init Cs :
    forallb (audited m Cs) witness_blocks →
    blockwise m init (flat_map operations <$> Cs) → blockwise m init (reduced <$> Cs).
  Proof.
    intros Haudit%forallb_True (? & [(Ls & -> & ->)%levels_of_calls Hcovers] & Hlanes).
    rewrite Forall_fmap in Hcovers. rewrite Forall_forall in Haudit.
    exists (prod_map id reduced <$> Ls). split; [split|].
    - by rewrite <-!list_fmap_compose.
    - apply Forall_fmap, (Forall_impl _ _ _ Hcovers). intros [F C]. apply reduced_covered.
    - intros b. apply reduced_lane_passes; auto.
  Qed.
End witness.

Definition refutes (m : model) (h : history) (witness : list (block * instant)) : bool :=
  match calls (events h) with
  | None => false
  | Some Cs =>
      forallb (audited witness m Cs) (witness_blocks witness)
      && negb (search m (initial h) (reduced witness <$> Cs))
  end.

Theorem refutes_sound m h witness : refutes m h witness = true → violation m h.
Proof.
  unfold refutes, violation. pose proof (eras_well_formed (events h)) as Hwf. unfold eras in *.
  destruct (calls (events h)) as [Cs|]; [|done]. specialize (Hwf _ eq_refl).
  intros [Haudit Hsearch%negb_True]%Is_true_true%andb_True. eexists. split; [done|].
  assert (Forall well_formed (reduced witness <$> Cs)) as Hreduced.
  { change map with (@fmap list _) in Hwf. rewrite Forall_fmap in *.
    apply (Forall_impl _ _ _ Hwf), reduced_well_formed. }
  rewrite search_spec, allows_iff_blockwise in Hsearch by done.
  rewrite allows_iff_blockwise by done. intros Hpass. by apply Hsearch, reduced_blockwise.
Qed.
