(** * Lanes, without spreading a request over its blocks

    A discard of a whole disk has too many operations to list. A _span_ stands for those of one
    request with one content, and blocks under the same spans have the same lane but for its name. *)
From stdpp Require Import sorting.
From Durcut Require Export Certify.Lane.

(** ** A lane passes whatever its block is called, and however its eras are listed *)

Definition move (b : block) (o : op) : op :=
  Op (match act o with
      | Read _ seen => Read b seen
      | Write _ c fua preflush => Write b c fua preflush
      | Flush => Flush
      end) (invoked o) (responded o).

Section move.
  Context (b : block).
  Local Ltac by_action o := by destruct o as [[] ??].

  Lemma overwrite_move c o : overwrite c (move b o) = overwrite c o.
  Proof. by_action o. Qed.
  Lemma sees_move c o : sees c (move b o) = sees c o.
  Proof. by_action o. Qed.
  Lemma is_write_move o : is_write (move b o) = is_write o.
  Proof. by_action o. Qed.
  Lemma has_preflush_move o : has_preflush (move b o) = has_preflush o.
  Proof. by_action o. Qed.
  Lemma required_at_move strict F o : required_at strict F (move b o) = required_at strict F o.
  Proof. by_action o. Qed.

  Lemma final_move c os : final c (move b <$> os) = final c os.
  Proof. revert c. induction os as [|o os IH]; intros c; csimpl; by rewrite ?overwrite_move. Qed.

  Lemma legal_move c os : legal c os → legal c (move b <$> os).
  Proof.
    revert c. induction os as [|o os IH]; intros c; csimpl; [done|].
    rewrite sees_move, overwrite_move. naive_solver.
  Qed.

  Lemma in_time_move os : in_time os → in_time (move b <$> os).
  Proof. by apply StronglySorted_fmap. Qed.

  Lemma within_move F K : within F K → within F (move b <$> K).
  Proof.
    intros HK. apply Forall_fmap, (Forall_impl _ _ _ HK). intros o. simpl. by rewrite has_preflush_move.
  Qed.

  Lemma part_of_move E K : part_of E K → part_of (move b <$> E) (move b <$> K).
  Proof.
    intros [Hsub Hkept]. split; [by apply fmap_submseteq|].
    intros ? (o & -> & Ho)%elem_of_list_fmap. rewrite is_write_move. by apply (Hkept o).
  Qed.

  Lemma explains_move c E E' os :
    E' ≡ₚ move b <$> E → explains c E os → explains c E' (move b <$> os).
  Proof.
    intros HE ([Hpart Hall] & ? & ?). split_and!; [|by apply in_time_move|by apply legal_move].
    rewrite HE. split; [by apply part_of_move|].
    intros ? (o & -> & Ho)%elem_of_list_fmap Hcomplete. by apply elem_of_list_fmap_1, Hall.
  Qed.

  Lemma cut_at_move F E D : cut_at F E D → cut_at F (move b <$> E) (move b <$> D).
  Proof.
    intros (? & ? & Hclosed). split_and!; [by apply part_of_move|by apply within_move|].
    apply Forall_fmap, (Forall_impl _ _ _ Hclosed). intros o Ho. simpl.
    rewrite required_at_move, Exists_fmap. intros Hforced. by apply elem_of_list_fmap_1, Ho.
  Qed.

  Definition moved : relation lane := Forall2 (λ e e', e'.1 = e.1 ∧ e'.2 ≡ₚ move b <$> e.2).

  Lemma cache_passes_moved strict c l l' :
    moved l l' → cache_passes strict c l → cache_passes strict c l'.
  Proof.
    intros Hl. revert c. induction Hl as [|[F E] [? E'] l l' [[= ->] HE] _ IH]; intros c; [done|].
    intros (stable & lost & (? & ? & Hlost) & Hlater).
    exists (move b <$> stable), (move b <$> lost). rewrite final_move. split; [|auto].
    unfold cached. rewrite <-fmap_app. split_and!; [by eapply explains_move|by apply within_move|].
    apply Forall_fmap, (Forall_impl _ _ _ Hlost). intros o. simpl. by rewrite required_at_move.
  Qed.

  Lemma cut_passes_moved held l l' : moved l l' → cut_passes held l → cut_passes held l'.
  Proof.
    intros Hl. revert held. induction Hl as [|[F E] [? E'] l l' [[= ->] HE] _ IH]; intros held; [done|].
    simpl in HE. intros [(c & os & ? & ?) (D & HD & Hlater)]. split; [by eauto using explains_move|].
    exists (move b <$> D). split; [rewrite HE; by apply cut_at_move|].
    eapply IH, cut_passes_mono, Hlater. intros ? (c' & os' & ? & Hperm & ? & ? & ->).
    exists c', (move b <$> os'). rewrite final_move.
    split_and!; [done|by rewrite Hperm|by apply in_time_move|by apply legal_move|done].
  Qed.

  Lemma passes_moved m init l l' : moved l l' → passes m init l → passes m init l'.
  Proof.
    intros Hl (v & Hv & Hpass). exists v. split; [done|].
    destruct m; simpl in *; eauto using cache_passes_moved, cut_passes_moved.
  Qed.
End move.

(** ** Spans *)

(** The operation, on each block from [start] up to but not including [stop]. *)
Record span := Span { start : block; stop : block; span_op : op }.

Definition over (b : block) (s : span) : Prop := (start s ≤ b < stop s)%N.
Global Instance over_dec b s : Decision (over b s).
Proof. unfold over. apply _. Defined.

Definition ops_over (b : block) (ss : list span) : list op := span_op <$> filter (over b) ss.

Lemma ops_over_app b ss ss' : ops_over b (ss ++ ss') = ops_over b ss ++ ops_over b ss'.
Proof. unfold ops_over. by rewrite filter_app, fmap_app. Qed.

Section data.
  Context (operation : block → content → op).

  Fixpoint single_spans (b : block) (cs : list content) : list span :=
    match cs with
    | [] => []
    | c :: cs => Span b (N.succ b) (operation b c) :: single_spans (N.succ b) cs
    end.

  Definition data_spans (first : block) (count : N) (d : data) : list span :=
    match d with
    | Same c => [Span first (first + count) (operation first c)]
    | Each cs => single_spans first cs
    end.
End data.

Definition spans (c : call) : list span :=
  let operation a := Op a (call_invoked c) (fst <$> call_response c) in
  match call_request c with
  | ReadRequest first count =>
      data_spans (λ b seen, operation (Read b seen)) first count
                 (from_option snd (Same Wildcard) (call_response c))
  | WriteRequest first count d fua preflush =>
      data_spans (λ b c, operation (Write b c fua preflush)) first count d
  | FlushRequest => []
  end.

Section spread.
  Context (f : block → content → action) (i : instant) (r : option instant).
  Let operation (a : action) := Op a i r.
  Hypothesis on_its_block : ∀ b c, block_of (operation (f b c)) = Some b.
  Hypothesis moves : ∀ b b' c, move b (operation (f b' c)) = operation (f b c).

  Lemma on_block_each b first cs :
    on_block b (operation <$> spread f first cs)
    = move b <$> ops_over b (single_spans (λ b c, operation (f b c)) first cs).
  Proof.
    revert first. induction cs as [|c cs IH]; intros first; [done|].
    unfold on_block, ops_over in *. csimpl. rewrite !filter_cons, IH, on_its_block.
    destruct (decide (first = b)) as [->|Hother].
    - rewrite !decide_True by (done || unfold over; simpl; lia). csimpl. by rewrite moves.
    - by rewrite !decide_False by (congruence || unfold over; simpl; lia).
  Qed.

  Lemma on_block_same b first n c :
    on_block b (operation <$> spread f first (replicate n c))
    = if decide (first ≤ b < first + N.of_nat n)%N then [operation (f b c)] else [].
  Proof.
    revert first. induction n as [|n IH]; intros first; [by rewrite decide_False by lia|].
    unfold on_block in *. cbn [replicate spread]. rewrite fmap_cons, filter_cons, IH, on_its_block.
    repeat case_decide; simplify_eq; (done || lia || exfalso; assert (first = b) by lia; congruence).
  Qed.

  Lemma on_block_data b first count d :
    on_block b (operation <$> spread f first (contents count d))
    = move b <$> ops_over b (data_spans (λ b c, operation (f b c)) first count d).
  Proof.
    destruct d as [c|cs]; [|apply on_block_each]. simpl. rewrite on_block_same, N2Nat.id.
    unfold ops_over. case_decide.
    - rewrite filter_cons_True by done. csimpl. by rewrite moves.
    - by rewrite filter_cons_False.
  Qed.
End spread.

Lemma elem_of_spread f first cs a : a ∈ spread f first cs → ∃ b c, a = f b c.
Proof.
  revert first. induction cs as [|c cs IH]; intros first; [by intros ?%elem_of_nil|].
  intros [->|?]%elem_of_cons; eauto.
Qed.

Lemma on_block_operations b C :
  on_block b (flat_map operations C) = move b <$> ops_over b (flat_map spans C).
Proof.
  induction C as [|c C IH]; [done|]. simpl. rewrite on_block_app, ops_over_app, fmap_app, IH. f_equal.
  unfold operations, spans. destruct (call_request c) as [first count|first count d fua preflush|].
  - by apply (on_block_data Read).
  - by apply (on_block_data (λ b c, Write b c fua preflush)).
  - done.
Qed.

Definition flush_by (F : instant) (c : call) : bool :=
  match call_request c, call_response c with
  | (FlushRequest | WriteRequest _ _ _ _ true), Some _ => bool_decide (call_invoked c ≤ F)%N
  | _, _ => true
  end.

Lemma covers_flushes_operations F C :
  forallb (flush_by F) C → covers_flushes F (flat_map operations C).
Proof.
  induction C as [|c C IH]; [constructor|]. intros [Hc HC]%andb_True.
  apply Forall_app. split; [|by apply IH]. apply Forall_forall. unfold flush_by in Hc.
  intros ? (a & -> & Ha)%elem_of_list_fmap. destruct (call_response c); [|done].
  destruct (call_request c) as [|first count d fua []|].
  1-3: apply elem_of_spread in Ha as (b & held & ->).
  all: try done; by apply bool_decide_unpack in Hc.
Qed.

(** ** Each era's spans, with its level *)

Notation layout := (list (instant * list span)) (only parsing).

Definition invoked_first (s s' : span) : Prop := (invoked (span_op s) ≤ invoked (span_op s'))%N.
Global Instance invoked_first_dec : RelDecision invoked_first.
Proof. intros s s'. unfold invoked_first. apply _. Defined.

(** In order of invocation, which is how a certificate refers to them. *)
Definition lay_out (Ls : list (instant * list call)) : layout :=
  prod_map id (λ C, merge_sort invoked_first (flat_map spans C)) <$> Ls.

Definition lane_over (b : block) (l : layout) : lane := prod_map id (ops_over b) <$> l.

Lemma passes_lay_out m init b Ls :
  passes m init (lane_over b (lay_out Ls)) →
  passes m init (lane_of b (prod_map id (flat_map operations) <$> Ls)).
Proof.
  apply (passes_moved b). induction Ls as [|[F C] Ls IH]; constructor; [|done]. split; [done|]. simpl.
  rewrite on_block_operations. unfold ops_over. by rewrite merge_sort_Permutation.
Qed.

Definition narrow (P : span → Prop) `{∀ s, Decision (P s)} (l : layout) : layout :=
  busy (prod_map id (filter P) <$> l).

Lemma busy_cons {A} F (xs : list A) l :
  busy ((F, xs) :: l) = match xs with [] => busy l | _ => (F, xs) :: busy l end.
Proof. by destruct xs. Qed.

Lemma lane_over_narrow P `{∀ s, Decision (P s)} b l :
  (∀ s, over b s → P s) → busy (lane_over b (narrow P l)) = busy (lane_over b l).
Proof.
  intros HP. induction l as [|[F ss] l IH]; [done|].
  assert (ops_over b ss = ops_over b (filter P ss)) as Hsame.
  { unfold ops_over. by rewrite list_filter_filter_l. }
  unfold narrow, lane_over in *. rewrite !fmap_cons. unfold prod_map at 2 4. simpl.
  rewrite !busy_cons, Hsame, <-IH. destruct (filter P ss); [done|]. rewrite fmap_cons. apply busy_cons.
Qed.

Definition every_span (P : span → Prop) (l : layout) : Prop := Forall (λ e, Forall P e.2) l.

Lemma lane_over_ext b b' l :
  every_span (λ s, over b s ↔ over b' s) l → lane_over b l = lane_over b' l.
Proof.
  intros Hl. apply Forall_fmap_ext_1, (Forall_impl _ _ _ Hl). intros [F ss] Hss.
  unfold prod_map, ops_over. simpl in *. do 2 f_equal.
  induction Hss as [|s ss Hs _ IH]; [done|]. rewrite !filter_cons, IH. by apply decide_ext.
Qed.

Lemma lane_over_none b l : every_span (λ s, ¬ over b s) l → busy (lane_over b l) = [].
Proof.
  induction 1 as [|[F ss] l Hss _ IH]; [done|]. unfold lane_over. rewrite fmap_cons.
  etrans; [apply busy_cons|]. unfold ops_over at 1. by rewrite filter_keeps_none by by apply Forall_forall.
Qed.

Lemma every_span_impl (P Q : span → Prop) l : every_span P l → (∀ s, P s → Q s) → every_span Q l.
Proof. intros Hl HPQ. apply (Forall_impl _ _ _ Hl). intros e He. by apply (Forall_impl _ _ _ He). Qed.
