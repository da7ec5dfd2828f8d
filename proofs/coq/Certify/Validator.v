(** * The validator of certificates

    Nothing about a certificate is assumed: whatever it says, [validate] accepts only a consistent
    history. It sorts and scans, and never searches. docs/certificates.md describes the parts. *)
From stdpp Require Import sorting.
From Durcut Require Export Certify.Segments.
From Durcut Require Import Certify.Blockwise.

(** ** Certificates *)

(** For each operation of a list, its rank in an order, or [None] to leave it out. *)
Notation ranking := (list (option N)) (only parsing).

(** One block in one era. *)
Inductive account :=
  | Cache (stable lost : ranking)   (* [lost] ranks what [stable] leaves out *)
  | Cut (order cut : ranking) (endings : list ranking).   (* each ending ranks the cut *)

Inductive accounts :=
  | Split (middle : block) (below above : accounts)
  (* Blocks that are all alike. An unknown initial value is that of their operation number [source]. *)
  | Segment (source : N) (by_era : list account).

Record certificate := Certificate { levels : list instant; blocks_of : accounts }.

(** ** Rankings *)

Fixpoint ranked (r : ranking) (E : list op) : list (N * op) :=
  match r, E with
  | Some rank :: r, o :: E => (rank, o) :: ranked r E
  | None :: r, _ :: E => ranked r E
  | _, _ => []
  end.

Fixpoint left_out (r : ranking) (E : list op) : list op :=
  match r, E with
  | Some _ :: r, _ :: E => left_out r E
  | None :: r, o :: E => o :: left_out r E
  | _, _ => E
  end.

Definition lower_rank (x y : N * op) : Prop := (x.1 ≤ y.1)%N.
Global Instance lower_rank_dec : RelDecision lower_rank.
Proof. intros x y. unfold lower_rank. apply _. Defined.

Definition arrange (r : ranking) (E : list op) : list op := (merge_sort lower_rank (ranked r E)).*2.

Lemma arrange_left_out r E : E ≡ₚ arrange r E ++ left_out r E.
Proof.
  unfold arrange. rewrite merge_sort_Permutation. revert E.
  induction r as [|[rank|] r IH]; intros [|o E]; csimpl; try done.
  - by rewrite <-IH.
  - by rewrite <-Permutation_middle, <-IH.
Qed.

(** ** One order *)

Fixpoint in_time_after (latest : instant) (os : list op) : bool :=
  match os with
  | [] => true
  | o :: os => bool_decide (¬ responded_before latest o) && in_time_after (N.max latest (invoked o)) os
  end.

Lemma in_time_after_sound latest os :
  in_time_after latest os → in_time os ∧ Forall (λ o, ¬ responded_before latest o) os.
Proof.
  revert latest. induction os as [|o os IH]; intros latest; [split; constructor|].
  intros [Ho%bool_decide_unpack [Htime Hlater]%IH]%andb_True. rewrite in_time_cons, Forall_cons.
  split_and!; try done; apply (Forall_impl _ _ _ Hlater); intros later Hnot Hbefore; apply Hnot.
  - eapply (responded_before_mono (invoked o)), Hbefore. lia.
  - eapply responded_before_mono, Hbefore. lia.
Qed.

Definition is_order (held : list content) (os : list op) : bool :=
  in_time_after 0 os && existsb (λ c, is_legal c os) held.

Lemma is_order_sound held os : is_order held os → in_time os ∧ ∃ c, c ∈ held ∧ legal c os.
Proof.
  intros [[? _]%in_time_after_sound (c & ? & ?%is_legal_spec)%existb_True%Exists_exists]%andb_True.
  eauto.
Qed.

Definition keepable (K : list op) : bool := forallb (λ o, complete o || is_write o) K.

Lemma keepable_sound E K rest : E ≡ₚ K ++ rest → keepable K → part_of E K.
Proof.
  intros -> HK%forallb_True. split; [by apply submseteq_inserts_r|].
  rewrite Forall_forall in HK. by intros o ?%HK%orb_True.
Qed.

Definition is_explanation (held : list content) (os dropped : list op) : bool :=
  keepable os && forallb (λ o, negb (complete o)) dropped && is_order held os.

Lemma is_explanation_sound held E os dropped :
  E ≡ₚ os ++ dropped → is_explanation held os dropped → ∃ c, c ∈ held ∧ explains c E os.
Proof.
  intros HE [[Hkept Hdropped%forallb_True]%andb_True (? & c & ? & ?)%is_order_sound]%andb_True.
  exists c. split; [done|]. split; [|done]. split; [by eapply keepable_sound|].
  rewrite Forall_forall in Hdropped. intros o. rewrite HE.
  by intros [?|?%Hdropped%negb_True]%elem_of_app.
Qed.

(** ** One lane under [linux] or [strict] *)

Fixpoint validate_cache (strict : bool) (c : content) (l : lane) (by_era : list account) : bool :=
  match l, by_era with
  | [], [] => true
  | (F, E) :: later, Cache stable_ranks lost_ranks :: by_era =>
      let stable := arrange stable_ranks E in
      let rest := left_out stable_ranks E in
      let lost := arrange lost_ranks rest in
      is_explanation [c] (stable ++ lost) (left_out lost_ranks rest)
      && bool_decide (within F (stable ++ lost) ∧ Forall (λ w, ¬ required_at strict F w) lost)
      && validate_cache strict (final c stable) later by_era
  | _, _ => false
  end.

Lemma validate_cache_sound strict c l by_era :
  validate_cache strict c l by_era → cache_passes strict c l.
Proof.
  revert c by_era. induction l as [|[F E] l IH]; [done|].
  intros c [|[stable_ranks lost_ranks|] by_era]; try done. cbn [validate_cache cache_passes].
  intros [[Hera Hlevel%bool_decide_unpack]%andb_True Hlater%IH]%andb_True.
  apply (is_explanation_sound _ E) in Hera as (? & ->%elem_of_list_singleton & Hera).
  - by eexists _, _.
  - by rewrite <-app_assoc, <-!arrange_left_out.
Qed.

(** ** One lane under [durable-cut] *)

Lemma precedes_last_invoked a D : Exists (precedes a) D → responded_before (last_invoked D) a.
Proof.
  induction 1 as [o D Hbefore|o D _ Hbefore]; simpl.
  - eapply (responded_before_mono (invoked o)), Hbefore. lia.
  - eapply responded_before_mono, Hbefore. lia.
Qed.

Definition is_cut (F : instant) (D rest : list op) : bool :=
  let latest := last_invoked D in
  keepable D
  && bool_decide (within F D ∧ Forall (λ a, ¬ required_at true F a ∧ ¬ responded_before latest a) rest).

Lemma is_cut_sound F E D rest : E ≡ₚ D ++ rest → is_cut F D rest → cut_at F E D.
Proof.
  intros HE [Hkept [Hwithin Hrest]%bool_decide_unpack]%andb_True.
  split_and!; [by eapply keepable_sound|done|]. rewrite Forall_forall in Hrest.
  apply Forall_forall. intros a. rewrite HE. intros [?|[??]%Hrest]%elem_of_app; [done|].
  by intros [?|?%precedes_last_invoked].
Qed.

(** What the block holds after this order of the cut, if it is one. *)
Definition ending (held : list content) (D : list op) (r : ranking) : option content :=
  let os := arrange r D in
  match left_out r D, List.find (λ c, is_legal c os) held with
  | [], Some c => if in_time_after 0 os then Some (final c os) else None
  | _, _ => None
  end.

Lemma ending_sound held D r c : ending held D r = Some c → after D (.∈ held) c.
Proof.
  unfold ending. pose proof (arrange_left_out r D) as HD. destruct (left_out r D); [|done].
  destruct (List.find _ held) as [c'|] eqn:Hfound; [|done].
  apply find_some in Hfound as [?%elem_of_list_In ?%Is_true_true%is_legal_spec].
  destruct (in_time_after 0 _) eqn:Htime; [|done]. intros [= <-].
  apply Is_true_true, in_time_after_sound in Htime as [? _]. rewrite app_nil_r in HD.
  by exists c', (arrange r D).
Qed.

Fixpoint validate_cut (held : list content) (l : lane) (by_era : list account) : bool :=
  match l, by_era with
  | [], [] => bool_decide (held ≠ [])
  | (F, E) :: later, Cut order cut endings :: by_era =>
      let D := arrange cut E in
      is_explanation held (arrange order E) (left_out order E)
      && is_cut F D (left_out cut E)
      && validate_cut (if D then held else omap (ending held D) endings) later by_era
  | _, _ => false
  end.

Lemma validate_cut_sound held l by_era : validate_cut held l by_era → cut_passes (.∈ held) l.
Proof.
  revert held by_era. induction l as [|[F E] l IH]; intros held.
  { intros [|??]; [|done]. destruct held as [|c held]; [done|]. exists c. left. }
  intros [|[|order cut endings] by_era]; try done. cbn [validate_cut cut_passes].
  intros [[Hera Hcut]%andb_True Hlater%IH]%andb_True. split.
  - apply (is_explanation_sound _ E) in Hera as (c & ? & ?); eauto using arrange_left_out.
  - exists (arrange cut E). split; [by eauto using is_cut_sound, arrange_left_out|].
    eapply cut_passes_mono, Hlater. intros c. destruct (arrange cut E); [apply (after_nil (.∈ held))|].
    by intros (r & _ & ?%ending_sound)%elem_of_list_omap.
Qed.

(** ** One lane *)

Fixpoint value_of_number (n : N) (os : list op) : value :=
  match os with
  | [] => 0
  | o :: os =>
      if decide (n ≠ 0%N) then value_of_number (N.pred n) os
      else match act o with Read _ (Value v) | Write _ (Value v) _ _ => v | _ => 0 end
  end%N.

Definition validate_lane (m : model) (init : option value) (l : lane) (source : N)
    (by_era : list account) : bool :=
  let c := Value (match init with Some v => v | None => value_of_number source (l ≫= snd) end) in
  match m with
  | DurableCut => validate_cut [c] l by_era
  | Linux => validate_cache false c l by_era
  | Strict => validate_cache true c l by_era
  end.

Lemma validate_lane_sound m init l source by_era :
  validate_lane m init l source by_era → passes m init l.
Proof.
  unfold validate_lane. set (v := match init with Some v => v | None => _ end). intros Hvalid.
  exists v. split; [by intros ? ->|]. destruct m; [|by eapply validate_cache_sound..].
  eapply cut_passes_mono, validate_cut_sound, Hvalid. set_solver.
Qed.

(** ** All lanes *)

Global Instance every_span_dec P `{∀ s, Decision (P s)} l : Decision (every_span P l).
Proof. unfold every_span. apply _. Defined.

(** The blocks from [low] up to but not including [high]. [l] has all the spans over them. *)
Fixpoint validate_blocks (m : model) (init : option value) (low high : block) (l : layout)
    (a : accounts) : bool :=
  match a with
  | Split middle below above =>
      validate_blocks m init low middle (narrow (λ s, start s < middle)%N l) below
      && validate_blocks m init middle high (narrow (λ s, middle < stop s)%N l) above
  | Segment source by_era =>
      bool_decide (every_span (λ s, start s ≤ low ∧ high ≤ stop s)%N l)
      && validate_lane m init (busy (lane_over low l)) source by_era
  end.

Lemma validate_blocks_sound m init low high l a b :
  validate_blocks m init low high l a → (low ≤ b < high)%N → passes m init (busy (lane_over b l)).
Proof.
  revert low high l. induction a as [middle below IHbelow above IHabove|source by_era];
    intros low high l; cbn [validate_blocks].
  - intros [Hbelow Habove]%andb_True Hb. destruct (decide (b < middle)%N).
    + apply IHbelow in Hbelow; [|lia]. by rewrite lane_over_narrow in Hbelow by (unfold over; lia).
    + apply IHabove in Habove; [|lia]. by rewrite lane_over_narrow in Habove by (unfold over; lia).
  - intros [Halike%bool_decide_unpack Hlane%validate_lane_sound]%andb_True Hb.
    rewrite (lane_over_ext b low); [done|]. apply (every_span_impl _ _ _ Halike). unfold over. lia.
Qed.

Definition extent (l : layout) : block := foldr (λ s, N.max (stop s)) 0%N (l ≫= snd).

Lemma below_extent l : every_span (λ s, stop s ≤ extent l)%N l.
Proof.
  apply Forall_forall. intros e He. apply Forall_forall. intros s Hs.
  assert (s ∈ l ≫= snd) as Hin by (apply elem_of_list_bind; eauto). unfold extent.
  clear He Hs. induction Hin; simpl; lia.
Qed.

(** ** Histories *)

Definition validate (m : model) (h : history) (c : certificate) : bool :=
  match calls (events h) with
  | None => false
  | Some Cs =>
      let Ls := zip (levels c) Cs in
      let l := lay_out Ls in
      bool_decide (length (levels c) = length Cs)
      && forallb (λ L, forallb (flush_by L.1) L.2) Ls
      && validate_blocks m (initial h) 0 (extent l) l (blocks_of c)
  end.

Theorem validate_sound m h c : validate m h c = true → consistent m h.
Proof.
  unfold validate, consistent. pose proof (eras_well_formed (events h)) as Hwf. unfold eras in *.
  destruct (calls (events h)) as [Cs|]; [|done]. set (Ls := zip (levels c) Cs).
  intros [[Hlength%bool_decide_unpack Hflushes%forallb_True]%andb_True Hblocks]%Is_true_true%andb_True.
  eexists. split; [done|]. apply allows_of_blockwise; [by apply Hwf|].
  exists (prod_map id (flat_map operations) <$> Ls). split; [split|].
  - rewrite <-(snd_zip (levels c) Cs) by lia. change map with (@fmap list _).
    by rewrite <-!list_fmap_compose.
  - apply Forall_fmap, (Forall_impl _ _ _ Hflushes). intros [F C]. apply covers_flushes_operations.
  - intros b. apply passes_lay_out, passes_busy. destruct (decide (b < extent (lay_out Ls))%N).
    + eapply validate_blocks_sound; [done|lia].
    + rewrite lane_over_none; [apply passes_nil|].
      apply (every_span_impl _ _ _ (below_extent _)). unfold over. lia.
Qed.
