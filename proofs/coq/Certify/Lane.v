(** * The three models, one block at a time

    All that ties blocks together is one instant for each era, its _level_: no flush that counts
    was invoked later, and every write that responded earlier is durable. Given the levels, each
    block is judged alone, by its _lane_. Blockwise.v proves that this changes no verdict. *)
From Durcut Require Export Models.Basics.

Notation lane := (list (instant * list op)) (only parsing).

(** ** One block's orders. Nothing here looks at which block it is. *)

Definition overwrite (c : content) (o : op) : content :=
  match act o with Write _ c' _ _ => c' | _ => c end.
Definition final (c : content) (os : list op) : content := foldl overwrite c os.

Definition sees (c : content) (o : op) : Prop :=
  match act o with Read _ seen => agrees seen c | _ => True end.
Fixpoint legal (c : content) (os : list op) : Prop :=
  match os with [] => True | o :: os => sees c o ∧ legal (overwrite c o) os end.

Definition in_time : list op → Prop := StronglySorted (λ earlier later, ¬ precedes later earlier).

(** [os] is an order for the era [E] of a block that starts as [c]. *)
Definition explains (c : content) (E os : list op) : Prop := completion E os ∧ in_time os ∧ legal c os.

(** ** Levels *)

Definition responded_before (F : instant) (o : op) : Prop :=
  match responded o with Some t => (t < F)%N | None => False end.

Definition required_at (strict : bool) (F : instant) (w : op) : Prop :=
  is_write w ∧ ((complete w ∧ (has_fua w ∨ (strict ∧ has_preflush w))) ∨ responded_before F w).

Definition within (F : instant) (K : list op) : Prop :=
  Forall (λ o, has_preflush o → (invoked o ≤ F)%N) K.

Definition covers_flushes (F : instant) (E : era) : Prop :=
  Forall (λ o, has_preflush o → complete o → (invoked o ≤ F)%N) E.

Definition last_invoked (D : list op) : instant := foldr (λ o, N.max (invoked o)) 0%N D.

(** ** Lanes *)

Definition cached (strict : bool) (F : instant) (c : content) (E stable lost : list op) : Prop :=
  explains c E (stable ++ lost) ∧ within F (stable ++ lost)
  ∧ Forall (λ w, ¬ required_at strict F w) lost.

Fixpoint cache_passes (strict : bool) (c : content) (l : lane) : Prop :=
  match l with
  | [] => True
  | (F, E) :: later =>
      ∃ stable lost, cached strict F c E stable lost ∧ cache_passes strict (final c stable) later
  end.

Definition cut_at (F : instant) (E D : list op) : Prop :=
  part_of E D ∧ within F D
  ∧ Forall (λ a, required_at true F a ∨ Exists (precedes a) D → a ∈ D) E.

(** What the block can hold after the cut [D], if it held one of [held] before. *)
Definition after (D : list op) (held : content → Prop) (c' : content) : Prop :=
  ∃ c os, held c ∧ os ≡ₚ D ∧ in_time os ∧ legal c os ∧ c' = final c os.

Fixpoint cut_passes (held : content → Prop) (l : lane) : Prop :=
  match l with
  | [] => ∃ c, held c
  | (F, E) :: later =>
      (∃ c os, held c ∧ explains c E os) ∧ ∃ D, cut_at F E D ∧ cut_passes (after D held) later
  end.

Definition passes_from (m : model) (c : content) : lane → Prop :=
  match m with
  | DurableCut => cut_passes (eq c) | Linux => cache_passes false c | Strict => cache_passes true c
  end.

Definition passes (m : model) (init : option value) (l : lane) : Prop :=
  ∃ v, (∀ v', init = Some v' → v = v') ∧ passes_from m (Value v) l.

Definition lane_of (b : block) (Ls : list (instant * era)) : lane := prod_map id (on_block b) <$> Ls.

Definition levelled (Ls : list (instant * era)) (Es : list era) : Prop :=
  Ls.*2 = Es ∧ Forall (uncurry covers_flushes) Ls.

Definition blockwise (m : model) (init : option value) (Es : list era) : Prop :=
  ∃ Ls, levelled Ls Es ∧ ∀ b, passes m init (lane_of b Ls).

(** ** What can be computed *)

Global Instance responded_before_dec F o : Decision (responded_before F o).
Proof. unfold responded_before. destruct (responded o); apply _. Defined.
Global Instance required_at_dec strict F w : Decision (required_at strict F w).
Proof. unfold required_at. apply _. Defined.
Global Instance within_dec F K : Decision (within F K).
Proof. unfold within. apply _. Defined.
Global Instance sees_dec c o : Decision (sees c o).
Proof. unfold sees. destruct (act o); apply _. Defined.

Fixpoint is_legal (c : content) (os : list op) : bool :=
  match os with [] => true | o :: os => bool_decide (sees c o) && is_legal (overwrite c o) os end.

Lemma is_legal_spec c os : is_legal c os ↔ legal c os.
Proof.
  revert c. induction os as [|o os IH]; intros c; simpl; [done|].
  by rewrite andb_True, bool_decide_spec, IH.
Qed.

(** ** Basic facts *)

Lemma final_app c os os' : final c (os ++ os') = final (final c os) os'.
Proof. apply foldl_app. Qed.

Lemma legal_app c os os' : legal c (os ++ os') ↔ legal c os ∧ legal (final c os) os'.
Proof. revert c. induction os as [|o os IH]; intros c; simpl; [|rewrite IH]; tauto. Qed.

Lemma in_time_cons o os : in_time (o :: os) ↔ in_time os ∧ Forall (λ later, ¬ precedes later o) os.
Proof. split; [apply StronglySorted_inv|]. intros [??]. by constructor. Qed.

Lemma responded_before_complete F o : responded_before F o → complete o.
Proof. unfold responded_before, complete. by destruct (responded o). Qed.

Lemma responded_before_mono F F' o : (F ≤ F')%N → responded_before F o → responded_before F' o.
Proof. unfold responded_before. destruct (responded o); [lia|done]. Qed.

Global Instance part_of_perm : Proper ((≡ₚ) ==> (≡ₚ) ==> iff) part_of.
Proof. intros E E' HE K K' HK. unfold part_of. setoid_rewrite HK. by rewrite HE. Qed.

Global Instance completion_perm : Proper ((≡ₚ) ==> (≡ₚ) ==> iff) completion.
Proof. intros E E' HE K K' HK. unfold completion. setoid_rewrite HK. by setoid_rewrite HE. Qed.

Global Instance cut_at_perm F : Proper ((≡ₚ) ==> (≡ₚ) ==> iff) (cut_at F).
Proof.
  intros E E' HE D D' HD. unfold cut_at, within. rewrite !Forall_forall.
  setoid_rewrite Exists_exists. setoid_rewrite HD. by setoid_rewrite HE.
Qed.

Lemma part_of_nil E : part_of E [].
Proof. split; [apply submseteq_nil_l|set_solver]. Qed.

Lemma explains_nil c : explains c [] [].
Proof. split; [split; [apply part_of_nil|done]|]. split; constructor. Qed.

Lemma after_nil (held : content → Prop) c : held c → after [] held c.
Proof. exists c, []. repeat split; [done..|constructor]. Qed.

Lemma cut_passes_mono (held held' : content → Prop) l :
  (∀ c, held c → held' c) → cut_passes held l → cut_passes held' l.
Proof.
  revert held held'. induction l as [|[F E] l IH]; intros held held' Hmore; simpl; [naive_solver|].
  intros [Hera (D & Hcut & Hlater)]. split; [naive_solver|]. exists D. split; [done|].
  eapply IH, Hlater. unfold after. naive_solver.
Qed.

Lemma cut_passes_inhabited held l : cut_passes held l → ∃ c, held c.
Proof. destruct l as [|[F E] l]; simpl; naive_solver. Qed.

(** ** An era that does not touch the block makes no difference to it *)

Definition busy {A} (l : list (instant * list A)) : list (instant * list A) :=
  filter (λ e, e.2 ≠ []) l.

Lemma cache_passes_busy strict c l : cache_passes strict c (busy l) → cache_passes strict c l.
Proof.
  revert c. induction l as [|[F [|o E]] l IH]; intros c Hpass; [done|..].
  - exists [], []. split; [|by apply IH]. split; [apply explains_nil|]. split; constructor.
  - destruct Hpass as (stable & lost & Hera & Hlater). exists stable, lost. auto.
Qed.

Lemma cut_passes_busy held l : cut_passes held (busy l) → cut_passes held l.
Proof.
  revert held. induction l as [|[F [|o E]] l IH]; intros held Hpass; [done|..].
  - destruct (cut_passes_inhabited _ _ Hpass) as [c Hc].
    split; [by eauto using explains_nil|]. exists []. split.
    + split; [apply part_of_nil|]. split; constructor.
    + eapply cut_passes_mono, IH, Hpass. apply after_nil.
  - destruct Hpass as (Hera & D & Hcut & Hlater). split; [done|]. exists D. auto.
Qed.

Lemma passes_from_busy m c l : passes_from m c (busy l) → passes_from m c l.
Proof. destruct m; simpl; auto using cache_passes_busy, cut_passes_busy. Qed.

Lemma passes_from_nil m c : passes_from m c [].
Proof. destruct m; simpl; eauto. Qed.

Lemma passes_busy m init l : passes m init (busy l) → passes m init l.
Proof. intros (v & Hv & Hpass). exists v. auto using passes_from_busy. Qed.

Lemma passes_nil m init : passes m init [].
Proof. exists (default 0%N init). split; [by intros v ->|apply passes_from_nil]. Qed.

Definition touched (Es : list era) : list block := remove_dups (omap block_of (concat Es)).

Lemma untouched_is_empty Es E b : b ∉ touched Es → E ∈ Es → on_block b E = [].
Proof.
  intros Hb HE. apply elem_of_nil_inv. intros o [Hblock Ho]%elem_of_list_filter. apply Hb.
  apply elem_of_remove_dups, elem_of_list_omap. exists o. split; [|done].
  apply elem_of_list_In, in_concat. exists E. by rewrite <-!elem_of_list_In.
Qed.

Lemma busy_untouched Ls b : b ∉ touched Ls.*2 → busy (lane_of b Ls) = [].
Proof.
  intros Hb. apply elem_of_nil_inv. intros e [Hbusy (L & -> & HL)%elem_of_list_fmap]%elem_of_list_filter.
  apply Hbusy, (untouched_is_empty Ls.*2); [done|]. by apply elem_of_list_fmap_1.
Qed.

Lemma passes_from_untouched m c Ls b : b ∉ touched Ls.*2 → passes_from m c (lane_of b Ls).
Proof. intros Hb. apply passes_from_busy. rewrite busy_untouched by done. apply passes_from_nil. Qed.
