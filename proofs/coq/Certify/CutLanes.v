(** * [durable-cut] holds exactly if, at some levels, every lane passes *)
From Durcut Require Export Certify.Assemble.
From Durcut Require Import Models.Cuts Models.Locality.

(** What block [b] can hold after the cuts [Ds]. *)
Definition reached (d : disk) (Ds : list era) (b : block) (c : content) : Prop :=
  ∃ oss, Forall2 (λ D, order_of precedes (on_block b D)) Ds oss
         ∧ legal (d b) (concat oss) ∧ c = final (d b) (concat oss).

Lemma reached_nil d b c : reached d [] b c ↔ d b = c.
Proof.
  split.
  - by intros (oss & ->%Forall2_nil_inv_l & _ & ->).
  - intros <-. exists []. by split; [constructor|].
Qed.

Lemma reached_snoc d Ds D b c :
  reached d (Ds ++ [D]) b c ↔ after (on_block b D) (reached d Ds b) c.
Proof.
  split.
  - intros (all & (oss & last & Hoss & Hlast & ->)%Forall2_app_inv_l & Hlegal & ->).
    apply Forall2_cons_inv_l in Hlast as (os & ? & [Hperm Htime] & ->%Forall2_nil_inv_l & ->).
    rewrite concat_app in *. simpl in *. rewrite app_nil_r in *. apply legal_app in Hlegal as [??].
    exists (final (d b) (concat oss)), os. rewrite final_app. split; [by exists oss|done].
  - intros (c' & os & (oss & Hoss & ? & ->) & ? & ? & ? & ->). exists (oss ++ [os]).
    rewrite concat_app. simpl. rewrite app_nil_r, legal_app, final_app.
    split; [|done]. apply Forall2_app; [done|]. by repeat constructor.
Qed.

Lemma linearizable_iff_reached d Ds :
  Forall well_formed Ds → linearizable d Ds ↔ ∀ b, ∃ c, reached d Ds b c.
Proof.
  intros Hwf. rewrite linearizable_iff_per_block by done.
  assert (∀ b oss, Forall2 (λ D, order_of precedes (on_block b D)) Ds oss →
                   reads_see_writes d (concat oss) ↔ legal (d b) (concat oss)) as Hsame.
  { intros b oss Hoss. apply reads_see_writes_is_legal, Forall_forall.
    eauto using block_orders_one_block. }
  split; intros Hall b.
  - destruct (Hall b) as (oss & Hoss & Hreads%(Hsame b)); [|done]. by eexists _, oss.
  - destruct (Hall b) as (c & oss & Hoss & Hlegal & _). exists oss. by rewrite (Hsame b).
Qed.

Lemma well_formed_snoc cuts E D :
  Forall well_formed cuts → well_formed E → part_of E D → Forall well_formed (cuts ++ [D]).
Proof. intros. apply Forall_app. eauto using part_of_well_formed. Qed.

Lemma choose_parts E (P : block → list op → Prop) :
  (∀ b, ∃ part, P b part) → (∀ b part, P b part → part_of (on_block b E) part) →
  ∃ parts, ∀ b, P b (parts b).
Proof.
  intros Hsome Hpart. apply (finite_choice P (touched [E]) (λ _, [])); [done|].
  intros b Hb. destruct (Hsome b) as [part HP]. destruct (Hpart _ _ HP) as [Hsub _].
  rewrite (untouched_is_empty _ _ _ Hb) in Hsub by left. by apply submseteq_nil_r in Hsub as ->.
Qed.

Lemma durable_cut_joined F E parts :
  covers_flushes F E → (∀ b, cut_at F (on_block b E) (parts b)) → durable_cut E (joined E parts).
Proof.
  intros HF Hcuts.
  assert (∀ b, part_of (on_block b E) (parts b)) as Hparts by (intros b; apply Hcuts).
  assert (within F (joined E parts)) as Hwithin.
  { apply within_joined; [done..|]. intros b. apply Hcuts. }
  assert (∀ a b, a ∈ E → block_of a = Some b →
                 required_at true F a ∨ Exists (precedes a) (parts b) → a ∈ joined E parts) as Hforced.
  { intros a b Ha Hblock. rewrite elem_of_joined, Hblock by done.
    destruct (Hcuts b) as (_ & _ & Hclosed). rewrite Forall_forall in Hclosed.
    by apply Hclosed, elem_of_on_block. }
  assert (∀ a, a ∈ E → complete a → ¬ is_read a →
               has_fua a ∨ has_preflush a ∨ responded_before F a → a ∈ joined E parts) as Hdurable.
  { intros a Ha Hcomplete Hwrite Hwhy. destruct (block_of a) as [b|] eqn:Hblock.
    - apply (Hforced a b); [done..|]. left. split; [|naive_solver].
      unfold block_of, is_read, is_write in *. destruct (act a); naive_solver.
    - by rewrite elem_of_joined, Hblock. }
  split_and!.
  - by apply part_of_joined.
  - intros o Ho Hcomplete Hflag. apply Hdurable; [done|done| |tauto].
    unfold is_read, has_fua, has_preflush in *. destruct (act o); naive_solver.
  - intros a o Ha Ho [Hprecedes [[[b Hblock] Hsame]|[Hwrite Hflush]]].
    + apply (Hforced a b); [done..|]. right. apply Exists_exists. exists o.
      by rewrite elem_of_joined, <-Hsame, Hblock in Ho.
    + apply Hdurable; eauto using precedes_complete, within_precedes.
Qed.

Lemma cut_at_level b E D : durable_cut E D → cut_at (level D) (on_block b E) (on_block b D).
Proof.
  intros (Hpart & Hdurable & Hclosed).
  split_and!; [by apply part_of_on_block|apply within_on_block, within_level|].
  apply Forall_forall. intros a [Hblock Ha]%elem_of_on_block Hwhy. apply elem_of_on_block.
  split; [done|]. destruct Hwhy as [[Hwrite [[??]|Hflushed]]|Hbefore].
  - apply Hdurable; tauto.
  - apply responded_before_level in Hflushed as (f & Hf & Hflush & Hprecedes).
    apply (Hclosed a f); [done..|]. split; [done|]. right. split; [|done].
    unfold is_write, is_read in *. destruct (act a); naive_solver.
  - apply Exists_exists in Hbefore as (o & [Hsame Ho]%elem_of_on_block & Hprecedes).
    apply (Hclosed a o); [done..|]. split; [done|]. left. by rewrite Hblock, Hsame.
Qed.

Lemma crash_consistent_of_lanes d cuts Ls :
  Forall (uncurry covers_flushes) Ls → Forall well_formed cuts → Forall well_formed Ls.*2 →
  (∀ b, cut_passes (reached d cuts b) (lane_of b Ls)) → crash_consistent_from d cuts Ls.*2.
Proof.
  intros Hcovers. revert cuts. induction Hcovers as [|[F E] Ls HF _ IH]; [done|].
  intros cuts Hcuts [HE Hwf]%Forall_cons Hlanes. split.
  - destruct (choose_parts E (λ b os, ∃ c, reached d cuts b c ∧ explains c (on_block b E) os))
      as [orders Horders].
    { intros b. destruct (Hlanes b) as [(c & os & ?) _]. eauto. }
    { intros b os (c & _ & Hos). apply Hos. }
    assert (∀ b, completion (on_block b E) (orders b)) as Hall.
    { intros b. destruct (Horders b) as (c & _ & Hos). apply Hos. }
    assert (∀ b, part_of (on_block b E) (orders b)) as Hparts by (intros b; apply Hall).
    exists (joined E orders). split; [by apply completion_joined|].
    apply linearizable_iff_reached; [by apply (well_formed_snoc _ E), part_of_joined|].
    intros b. destruct (Horders b) as (c & ? & _ & ? & ?). eexists. apply reached_snoc.
    rewrite on_block_joined by done. by exists c, (orders b).
  - intros _. destruct (choose_parts E
      (λ b D, cut_at F (on_block b E) D ∧ cut_passes (after D (reached d cuts b)) (lane_of b Ls)))
      as [parts Hchosen].
    { intros b. apply Hlanes. }
    { intros b D [HD _]. apply HD. }
    assert (∀ b, part_of (on_block b E) (parts b)) as Hparts by (intros b; apply Hchosen).
    exists (joined E parts). split; [apply (durable_cut_joined F); [done|]; intros b; apply Hchosen|].
    apply IH; [by apply (well_formed_snoc _ E), part_of_joined|done|].
    intros b. eapply cut_passes_mono, Hchosen. intros c. by rewrite reached_snoc, on_block_joined.
Qed.

Lemma lanes_of_crash_consistent d cuts Es :
  Forall well_formed cuts → Forall well_formed Es → (Es = [] → linearizable d cuts) →
  crash_consistent_from d cuts Es →
  ∃ Ls, levelled Ls Es ∧ attained Ls ∧ ∀ b, cut_passes (reached d cuts b) (lane_of b Ls).
Proof.
  intros Hcuts Hwf. revert cuts Hcuts. induction Hwf as [|E Es HE _ IH]; intros cuts Hcuts Hend.
  { intros _. exists []. split_and!; [by split|constructor|].
    by apply linearizable_iff_reached, Hend. }
  intros [(K & HK & Hlinearizable) Hlater].
  (* No crash ends the last era, so all of it will do for a cut. *)
  assert (∃ D, durable_cut E D ∧ (Es = [] → linearizable d (cuts ++ [D]))
               ∧ crash_consistent_from d (cuts ++ [D]) Es) as (D & HD & Hlast & Hrest).
  { destruct Es; [exists K; by split; [apply completion_durable_cut|]|].
    destruct Hlater as (D & ? & ?); [done|]. by exists D. }
  destruct (IH (cuts ++ [D])) as (Ls & [<- Hcovers] & Hattained & Hlanes); [|done..|].
  { by eapply well_formed_snoc, HD. }
  exists ((level D, E) :: Ls). split_and!.
  { split; [done|]. constructor; [|done]. by apply covers_flushes_level. }
  { constructor; [|done]. apply level_in_levels_of, HD. }
  intros b. split.
  - rewrite linearizable_iff_reached in Hlinearizable by by eapply well_formed_snoc, HK.
    destruct (Hlinearizable b) as (c' & (c & os & ? & Hperm & ? & ? & _)%reached_snoc).
    exists c, os. split; [done|]. split; [|done]. rewrite Hperm. by apply completion_on_block.
  - exists (on_block b D). split; [by apply cut_at_level|].
    eapply cut_passes_mono, Hlanes. intros c. apply reached_snoc.
Qed.
