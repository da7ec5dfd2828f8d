(** * A decision procedure for the three models

    It tries every level, and on each block every initial value, kept set, cut and order. That takes
    exponential time, so it is for witnesses and other small histories. *)
From Durcut Require Export Certify.Lane.
From Durcut Require Import Certify.Blockwise.

Lemma existsb_spec {A} (f : A → bool) l : existsb f l ↔ ∃ x, x ∈ l ∧ f x.
Proof. by rewrite existb_True, Exists_exists. Qed.

(** ** Subsets, orders and splits *)

Fixpoint sublists {A} (l : list A) : list (list A) :=
  match l with [] => [[]] | x :: l => let ks := sublists l in (cons x <$> ks) ++ ks end.

Lemma sublists_complete {A} (k l : list A) : k ⊆+ l → ∃ k', k' ∈ sublists l ∧ k ≡ₚ k'.
Proof.
  intros (k' & Hperm & Hsub)%submseteq_sublist_r. exists k'. split; [|done]. clear Hperm.
  induction Hsub; simpl; rewrite ?elem_of_app; [left|left; by apply elem_of_list_fmap_1|by right].
Qed.

Global Instance part_of_dec E K : Decision (part_of E K).
Proof.
  refine (cast_if (decide (K ⊆+ E ∧ Forall (λ o, complete o ∨ is_write o) K)));
    abstract (unfold part_of; by rewrite <-Forall_forall).
Defined.

Global Instance completion_dec E K : Decision (completion E K).
Proof.
  refine (cast_if (decide (Forall (λ o, complete o → o ∈ K) E ∧ part_of E K)));
    abstract (unfold completion; rewrite <-Forall_forall; tauto).
Defined.

Global Instance cut_at_dec F E D : Decision (cut_at F E D).
Proof. unfold cut_at. apply _. Defined.

(** Each element, with the others. *)
Fixpoint picks {A} (l : list A) : list (A * list A) :=
  match l with [] => [] | x :: l => (x, l) :: (prod_map id (cons x) <$> picks l) end.

Lemma picks_sound {A} (l : list A) x rest : (x, rest) ∈ picks l → l ≡ₚ x :: rest.
Proof.
  revert rest. induction l as [|y l IH]; intros rest; simpl; [by intros ?%elem_of_nil|].
  intros [[= -> ->]|([x' rest'] & [= <- ->] & Hrest)%elem_of_list_fmap]%elem_of_cons; [done|].
  rewrite (IH _ Hrest). apply perm_swap.
Qed.

Lemma picks_complete {A} (l : list A) x : x ∈ l → ∃ rest, (x, rest) ∈ picks l.
Proof.
  induction 1 as [x l|x y l _ [rest IH]]; [exists l; left|].
  exists (y :: rest). right. by apply (elem_of_list_fmap_1 (prod_map id (cons y)) _ (x, rest)).
Qed.

(** The orders of [K], which has [n] operations, that a block holding [c] can take. *)
Fixpoint orders_of (n : nat) (c : content) (K : list op) : list (list op) :=
  match n with
  | 0 => [[]]
  | S n =>
      '(o, rest) ← picks K;
      if decide (sees c o ∧ Forall (λ later, ¬ precedes later o) rest)
      then cons o <$> orders_of n (overwrite c o) rest else []
  end.
Definition orders (c : content) (K : list op) := orders_of (length K) c K.

Lemma elem_of_orders c K os : os ∈ orders c K ↔ os ≡ₚ K ∧ in_time os ∧ legal c os.
Proof.
  unfold orders. remember (length K) as n eqn:Hn. revert c K os Hn.
  induction n as [|n IH]; intros c K os Hn; simpl.
  { destruct K; [|done]. rewrite elem_of_list_singleton, Permutation_nil_r.
    split; [|tauto]. intros ->. repeat constructor. }
  assert (∀ o rest, K ≡ₚ o :: rest → n = length rest) as Hlength.
  { intros o rest HK%Permutation_length. simpl in HK. lia. }
  rewrite elem_of_list_bind. split.
  - intros ([o rest] & Hos & HK%picks_sound). case_decide as Hfirst; [|by apply elem_of_nil in Hos].
    apply elem_of_list_fmap in Hos as (later & -> & (Hperm & ? & ?)%IH); [|eauto].
    destruct Hfirst. split_and!; [by rewrite HK, Hperm| |done].
    apply in_time_cons. split; [done|by rewrite Hperm].
  - intros (Hperm & Htime & Hlegal). destruct os as [|o later]; [by apply Permutation_nil in Hperm as ->|].
    destruct (picks_complete K o) as [rest Hpick]; [rewrite <-Hperm; left|].
    exists (o, rest). split; [|done]. apply picks_sound in Hpick.
    rewrite Hpick in Hperm. apply (inj (cons o)) in Hperm.
    apply in_time_cons in Htime as [??]. destruct Hlegal.
    rewrite decide_True by by rewrite <-Hperm. apply elem_of_list_fmap_1, IH; eauto.
Qed.

Definition explanations (c : content) (E : list op) : list (list op) :=
  filter (completion E) (sublists E) ≫= orders c.

Lemma elem_of_explanations c E os : os ∈ explanations c E ↔ explains c E os.
Proof.
  unfold explanations, explains. rewrite elem_of_list_bind.
  setoid_rewrite elem_of_orders. setoid_rewrite elem_of_list_filter. split.
  - intros (K & (Hperm & ?) & ? & _). split; [by rewrite Hperm|done].
  - intros [Hos ?]. destruct (sublists_complete os E) as (K & ? & Hperm); [apply Hos|].
    exists K. split; [done|]. split; [by rewrite <-Hperm|done].
Qed.

Fixpoint splits {A} (l : list A) : list (list A * list A) :=
  ([], l) :: match l with [] => [] | x :: l => prod_map (cons x) id <$> splits l end.

Lemma elem_of_splits {A} (l front back : list A) : (front, back) ∈ splits l ↔ l = front ++ back.
Proof.
  revert front. induction l as [|x l IH]; intros front; simpl.
  - rewrite elem_of_list_singleton. destruct front; naive_solver.
  - rewrite elem_of_cons, elem_of_list_fmap. split.
    + by intros [[= -> ->]|([front' back'] & [= -> <-] & ->%IH)].
    + destruct front as [|y front]; simpl; [intros <-; auto|].
      intros [= <- ?%IH]. right. by exists (front, back).
Qed.

(** ** One lane *)

Definition survivors (strict : bool) (F : instant) (c : content) (E : list op) : list content :=
  remove_dups (
    os ← filter (within F) (explanations c E);
    final c ∘ fst <$> filter (λ p, Forall (λ w, ¬ required_at strict F w) p.2) (splits os)).

Lemma elem_of_survivors strict F c E c' :
  c' ∈ survivors strict F c E ↔ ∃ stable lost, cached strict F c E stable lost ∧ c' = final c stable.
Proof.
  unfold survivors, cached. rewrite elem_of_remove_dups, elem_of_list_bind.
  setoid_rewrite elem_of_list_fmap. setoid_rewrite elem_of_list_filter.
  setoid_rewrite elem_of_explanations. split.
  - intros (os & ([stable lost] & -> & ? & ->%elem_of_splits) & ? & ?). by exists stable, lost.
  - intros (stable & lost & (? & ? & ?) & ->). exists (stable ++ lost). split; [|done].
    exists (stable, lost). by rewrite elem_of_splits.
Qed.

Fixpoint search_cache (strict : bool) (c : content) (l : lane) : bool :=
  match l with
  | [] => true
  | (F, E) :: later => existsb (λ c', search_cache strict c' later) (survivors strict F c E)
  end.

Lemma search_cache_spec strict c l : search_cache strict c l ↔ cache_passes strict c l.
Proof.
  revert c. induction l as [|[F E] l IH]; intros c; simpl; [done|].
  rewrite existsb_spec. setoid_rewrite elem_of_survivors. setoid_rewrite IH. naive_solver.
Qed.

Definition ends (held : list content) (D : list op) : list content :=
  remove_dups (c ← held; final c <$> orders c D).

Lemma elem_of_ends held D c' : c' ∈ ends held D ↔ after D (.∈ held) c'.
Proof.
  unfold ends, after. rewrite elem_of_remove_dups, elem_of_list_bind.
  setoid_rewrite elem_of_list_fmap. setoid_rewrite elem_of_orders. naive_solver.
Qed.

Fixpoint search_cut (held : list content) (l : lane) : bool :=
  match l with
  | [] => bool_decide (held ≠ [])
  | (F, E) :: later =>
      existsb (λ c, if explanations c E then false else true) held
      && existsb (λ held', search_cut held' later)
                 (remove_dups (ends held <$> filter (cut_at F E) (sublists E)))
  end.

Lemma search_cut_spec held l : search_cut held l ↔ cut_passes (.∈ held) l.
Proof.
  revert held. induction l as [|[F E] l IH]; intros held; simpl.
  { rewrite bool_decide_spec. destruct held; set_solver. }
  rewrite andb_True, !existsb_spec. apply Morphisms_Prop.and_iff_morphism.
  - setoid_rewrite <-elem_of_explanations. apply exist_proper. intros c.
    destruct (explanations c E); clear; set_solver.
  - setoid_rewrite elem_of_remove_dups. setoid_rewrite elem_of_list_fmap.
    setoid_rewrite elem_of_list_filter. setoid_rewrite IH. split.
    + intros (? & (D & -> & HD & _) & Hlater). exists D. split; [done|].
      eapply cut_passes_mono, Hlater. intros c. apply elem_of_ends.
    + intros (D & HD & Hlater). destruct (sublists_complete D E) as (D' & ? & Hperm); [apply HD|].
      exists (ends held D'). split; [exists D'; split_and!; [done|by rewrite <-Hperm|done]|].
      eapply cut_passes_mono, Hlater. intros c. rewrite elem_of_ends. unfold after.
      by setoid_rewrite Hperm.
Qed.

Definition search_from (m : model) (c : content) : lane → bool :=
  match m with
  | DurableCut => search_cut [c] | Linux => search_cache false c | Strict => search_cache true c
  end.

Lemma search_from_spec m c l : search_from m c l ↔ passes_from m c l.
Proof.
  destruct m; simpl; [|apply search_cache_spec..]. rewrite search_cut_spec.
  split; apply cut_passes_mono; set_solver.
Qed.

(** ** An unknown initial value is one that a read returned, or else any will do *)

Definition seen_value (o : op) : option value :=
  match act o with Read _ (Value v) => Some v | _ => None end.
Definition seen_values (l : lane) : list value := e ← l; omap seen_value e.2.

Section unseen.
  Context (v : value).
  Let replaces (c c' : content) : Prop := c = c' ∨ c = Value v.

  Lemma legal_unseen E os c c' :
    v ∉ omap seen_value E → os ⊆ E → replaces c c' → legal c os → legal c' os.
  Proof.
    intros Hunseen Hsub [<-| ->]; [done|]. induction os as [|o os IH]; [done|].
    assert (o ∈ E ∧ os ⊆ E) as [Ho Hrest] by (clear -Hsub; set_solver).
    assert (seen_value o ≠ Some v) as Hother by (rewrite elem_of_list_omap in Hunseen; eauto).
    simpl. unfold sees, overwrite, seen_value, agrees in *. destruct (act o); naive_solver.
  Qed.

  Lemma final_replaces os c c' : replaces c c' → replaces (final c os) (final c' os).
  Proof.
    revert c c'. induction os as [|o os IH]; intros c c' Hc; [done|]. apply IH.
    unfold overwrite. destruct (act o); [done|by left|done].
  Qed.

  Lemma explains_unseen E os c c' :
    v ∉ omap seen_value E → replaces c c' → explains c E os → explains c' E os.
  Proof.
    intros Hunseen Hc (Hos & ? & ?). split_and!; [done..|].
    eapply legal_unseen; [done| |done..]. intros o. apply part_of_elem_of, Hos.
  Qed.

  Lemma cache_passes_unseen strict l c c' :
    v ∉ seen_values l → replaces c c' → cache_passes strict c l → cache_passes strict c' l.
  Proof.
    revert c c'. induction l as [|[F E] l IH]; [done|].
    intros c c' [HE Hl]%not_elem_of_app Hc (stable & lost & [??] & Hlater). exists stable, lost.
    split; [split|]; eauto using explains_unseen, final_replaces.
  Qed.

  Lemma cut_passes_unseen l (held held' : content → Prop) :
    v ∉ seen_values l → (∀ c, held c → ∃ c', held' c' ∧ replaces c c') →
    cut_passes held l → cut_passes held' l.
  Proof.
    revert held held'. induction l as [|[F E] l IH]; [simpl; naive_solver|].
    intros held held' [HE Hl]%not_elem_of_app Hheld [Hera (D & HD & Hlater)]. split.
    - destruct Hera as (c & os & (c' & ? & ?)%Hheld & ?). eauto using explains_unseen.
    - exists D. split; [done|]. eapply IH, Hlater; [done|].
      intros ? (c & os & (c' & ? & ?)%Hheld & Hperm & ? & ? & ->).
      exists (final c' os). split; [|by apply final_replaces]. exists c', os. split_and!; try done.
      eapply legal_unseen; [done| |done..]. intros o. rewrite Hperm. apply part_of_elem_of, HD.
  Qed.

  Lemma passes_from_unseen m l c : v ∉ seen_values l → passes_from m (Value v) l → passes_from m c l.
  Proof.
    intros Hunseen. destruct m; simpl; [|apply cache_passes_unseen; [done|by right]..].
    apply cut_passes_unseen; [done|]. intros ? <-. exists c. split; [done|by right].
  Qed.
End unseen.

Definition search_lane (m : model) (init : option value) (l : lane) : bool :=
  existsb (λ v, search_from m (Value v) l)
          (match init with Some v => [v] | None => remove_dups (0%N :: seen_values l) end).

Lemma search_lane_spec m init l : search_lane m init l ↔ passes m init l.
Proof.
  unfold search_lane, passes. rewrite existsb_spec. setoid_rewrite search_from_spec.
  destruct init as [v|].
  { setoid_rewrite elem_of_list_singleton. naive_solver. }
  setoid_rewrite elem_of_remove_dups. split; [naive_solver|]. intros (v & _ & Hpass).
  destruct (decide (v ∈ seen_values l)); [exists v; split; [by right|done]|].
  exists 0%N. split; [left|]. by eapply passes_from_unseen.
Qed.

(** ** All lanes, at every level *)

Global Instance covers_flushes_dec F E : Decision (covers_flushes F E).
Proof. unfold covers_flushes. apply _. Defined.

Fixpoint levellings (Es : list era) : list (list (instant * era)) :=
  match Es with
  | [] => [[]]
  | E :: Es =>
      F ← filter (λ F, covers_flushes F E) (remove_dups (levels_of E)); cons (F, E) <$> levellings Es
  end.

Lemma elem_of_levellings Ls Es : Ls ∈ levellings Es ↔ levelled Ls Es ∧ attained Ls.
Proof.
  unfold levelled, attained. revert Ls. induction Es as [|E Es IH]; intros Ls; cbn [levellings].
  { rewrite elem_of_list_singleton. split; [by intros ->|]. by intros [[->%fmap_nil_inv _] _]. }
  rewrite elem_of_list_bind. setoid_rewrite elem_of_list_fmap. setoid_rewrite elem_of_list_filter.
  setoid_rewrite elem_of_remove_dups. setoid_rewrite IH. split.
  - intros (F & (later & -> & [<- ?] & ?) & ? & ?). split_and!; by try constructor.
  - destruct Ls as [|[F E'] later]; [naive_solver|]. rewrite !Forall_cons.
    intros [[[= -> <-] [??]] [??]]. exists F. split; [by exists later|done].
Qed.

Definition search (m : model) (init : option value) (Es : list era) : bool :=
  existsb (λ Ls, forallb (λ b, search_lane m init (lane_of b Ls)) (touched Es)) (levellings Es).

Lemma search_spec m init Es : Forall well_formed Es → search m init Es ↔ allows_from m init Es.
Proof.
  intros Hwf. unfold search. rewrite existsb_spec. setoid_rewrite elem_of_levellings.
  setoid_rewrite forallb_True. setoid_rewrite (Forall_forall _ (touched Es)).
  setoid_rewrite search_lane_spec. split.
  - intros (Ls & [HLs _] & Hlanes). apply allows_of_blockwise; [done|]. exists Ls. split; [done|].
    intros b. destruct (decide (b ∈ touched Es)) as [|Hb]; [auto|].
    destruct HLs as [<- _]. apply passes_busy. rewrite busy_untouched by done. apply passes_nil.
  - intros (Ls & ? & ? & ?)%lanes_of_allows; [|done]. by exists Ls.
Qed.

(** [Some true] for consistent, [Some false] for a violation, [None] for bad input. *)
Definition verdict (m : model) (h : history) : option bool := search m (initial h) <$> eras (events h).

Theorem verdict_consistent m h : verdict m h = Some true ↔ consistent m h.
Proof.
  unfold verdict, consistent. rewrite fmap_Some. apply exist_proper. intros Es.
  split; intros [HEs Hsearch]; (split; [done|]); apply eras_well_formed in HEs.
  - apply search_spec; [done|]. by rewrite <-Hsearch.
  - symmetry. by apply Is_true_true, search_spec.
Qed.

Theorem verdict_violation m h : verdict m h = Some false ↔ violation m h.
Proof.
  unfold verdict, violation. rewrite fmap_Some. apply exist_proper. intros Es.
  split; intros [HEs Hsearch]; (split; [done|]); apply eras_well_formed in HEs.
  - rewrite <-search_spec, <-Hsearch by done. auto.
  - symmetry. apply Is_true_false. by rewrite search_spec.
Qed.
