(** * A lane that passes still does without some reads, and the writes that no other read can see

    [audit] judges by real time alone whether only such operations are dropped. *)
From Durcut Require Export Certify.Assemble.

(** A write that is invoked at [t] comes after [w] in every order. *)
Definition hidden_at (t : instant) (w : op) : Prop := responded_before t w ∧ (invoked w < t)%N.
Global Instance hidden_at_dec t w : Decision (hidden_at t w).
Proof. unfold hidden_at. apply _. Defined.

Definition written (w : op) : content := overwrite Wildcard w.

Definition writes_before (r : op) (E : list op) : list op :=
  filter (λ w, is_write w ∧ precedes w r) E.

Definition unobserved (reads : list op) (c : content) : Prop := Forall (λ r, ¬ sees c r) reads.
Global Instance unobserved_dec reads c : Decision (unobserved reads c).
Proof. unfold unobserved. apply _. Defined.

Lemma last_invoked_attained X t : (t < last_invoked X)%N → ∃ x, x ∈ X ∧ invoked x = last_invoked X.
Proof.
  induction X as [|o X IH]; simpl; [lia|]. setoid_rewrite elem_of_cons. apply N.max_case; naive_solver.
Qed.

Lemma in_time_app front back :
  in_time (front ++ back) → in_time front ∧ in_time back ∧ ∀ a b, a ∈ front → b ∈ back → ¬ precedes b a.
Proof. apply StronglySorted_app_iff. Qed.

Lemma required_at_mono strict F F' w : (F ≤ F')%N → required_at strict F w → required_at strict F' w.
Proof. unfold required_at. naive_solver eauto using responded_before_mono. Qed.

Lemma required_at_complete strict F w : required_at strict F w → complete w.
Proof. unfold required_at. naive_solver eauto using responded_before_complete. Qed.

Section reduce.
  Context (keep : op → Prop) `{∀ o, Decision (keep o)} (strict : bool).
  Local Notation kept := (filter keep).

  Definition kept_reads (E : list op) : list op := filter (λ r, is_read r ∧ keep r) E.

  (** No kept read of [E], and none of the [later] reads, can see a write that is dropped. *)
  Definition drops_unseen (F : instant) (E later : list op) : bool :=
    let reads := (λ r, (r, last_invoked (writes_before r E))) <$> kept_reads E in
    let durable := last_invoked (filter (required_at strict F) E) in
    bool_decide (Forall (λ w, is_write w → ¬ keep w →
      Forall (λ p, sees (written w) p.1 → precedes p.1 w ∨ hidden_at p.2 w) reads
      ∧ (hidden_at durable w ∨ unobserved later (written w))) E).

  (** The kept reads that may see what the era starts from. *)
  Definition exposed (F : instant) (E later : list op) : list op :=
    filter (λ r, writes_before r E = []) (kept_reads E)
    ++ if filter (required_at strict F) E then later else [].

  (** The reads that may see what the lane starts from, if none may see a dropped write. *)
  Fixpoint audit (l : lane) : option (list op) :=
    match l with
    | [] => Some []
    | (F, E) :: l =>
        later ← audit l; if drops_unseen F E later then Some (exposed F E later) else None
    end.

  Let similar (reads : list op) (c c' : content) : Prop := c = c' ∨ unobserved reads c.

  (** Where the content after [front] comes from, if the writes [X] are all in it. *)
  Lemma source_of_final X c c' front :
    in_time front → (∀ x, x ∈ X → is_write x ∧ x ∈ front) →
    final c front = final c' (kept front)
    ∨ (X = [] ∧ final c front = c ∧ final c' (kept front) = c')
    ∨ ∃ w, w ∈ front ∧ is_write w ∧ ¬ keep w ∧ ¬ hidden_at (last_invoked X) w
           ∧ final c front = written w.
  Proof.
    induction front as [|o front IH] using rev_ind; intros Htime HX.
    { right; left. split; [|done]. apply elem_of_nil_inv. by intros x [_ ?%elem_of_nil]%HX. }
    apply in_time_app in Htime as (Htime & _ & Hlast). rewrite filter_app, !final_app.
    setoid_rewrite elem_of_app in HX. setoid_rewrite elem_of_list_singleton in HX.
    destruct (decide (is_write o)) as [Hwrite|Hother].
    - assert (∀ c, overwrite c o = written o) as Hwritten.
      { unfold written, overwrite, is_write in *. by destruct (act o). }
      rewrite filter_cons. case_decide; simpl; rewrite !Hwritten; [by left|].
      right; right. exists o. split_and!; [apply elem_of_app; right; left|done|done| |done].
      intros [Hbefore Hinvoked].
      destruct (last_invoked_attained _ _ Hinvoked) as (x & [_ [Hx| ->]]%HX & Hlatest); [|lia].
      rewrite <-Hlatest in Hbefore. by apply (Hlast x o); [|left|].
    - assert (∀ c, overwrite c o = c) as Hsame.
      { unfold overwrite, is_write in *. destruct (act o); naive_solver. }
      assert (∀ c, final c (kept [o]) = c) as -> by (intros; rewrite filter_cons; by case_decide; simpl).
      simpl. rewrite Hsame. destruct IH as [?|[?|(w & ? & ?)]]; [done| |by auto..|].
      + intros x [? [?| ->]]%HX; done.
      + right; right. exists w. split; [|done]. apply elem_of_app. by left.
  Qed.

  Section era.
    Context (F : instant) (E later : list op) (c c' : content).
    Hypothesis Hunseen : drops_unseen F E later.
    Hypothesis Hsimilar : similar (exposed F E later) c c'.

    Lemma dropped_write_unseen w :
      w ∈ E → is_write w → ¬ keep w →
      (∀ r, r ∈ kept_reads E → sees (written w) r →
            precedes r w ∨ hidden_at (last_invoked (writes_before r E)) w)
      ∧ (hidden_at (last_invoked (filter (required_at strict F) E)) w ∨ unobserved later (written w)).
    Proof.
      intros Hw Hwrite Hdropped. apply bool_decide_unpack in Hunseen. rewrite Forall_forall in Hunseen.
      destruct (Hunseen w) as [Hreads ?]; [done..|]. by rewrite Forall_fmap, Forall_forall in Hreads.
    Qed.

    Lemma kept_read_sees front r back :
      let os := front ++ r :: back in
      os ⊆ E → (∀ a, a ∈ E → precedes a r → a ∈ os) → in_time os → is_read r → keep r →
      sees (final c front) r → sees (final c' (kept front)) r.
    Proof.
      intros os Hsub Hclosed (Htime & [_ Hback]%in_time_cons & Hfront)%in_time_app Hread Hkeep Hsees.
      assert (r ∈ kept_reads E) as Hr.
      { apply elem_of_list_filter. split; [done|]. apply Hsub, elem_of_app. right; left. }
      destruct (source_of_final (writes_before r E) c c' front)
        as [<-|[(Hnone & Hc & ->)|(w & Hw & ? & ? & ? & Hc)]]; [done| |done|..].
      - intros x [[Hwrite Hbefore] Hx]%elem_of_list_filter. split; [done|].
        apply Hclosed, elem_of_app in Hx as [?|[->|Hx]%elem_of_cons]; [done| | |done].
        + unfold is_read, is_write in *. by destruct (act r).
        + rewrite Forall_forall in Hback. by destruct (Hback x).
      - rewrite Hc in Hsees. destruct Hsimilar as [<-|[Hblind _]%Forall_app]; [done|].
        rewrite Forall_forall in Hblind. destruct (Hblind r); [by apply elem_of_list_filter|done].
      - rewrite Hc in Hsees.
        destruct (dropped_write_unseen w) as [Hreads _]; [apply Hsub, elem_of_app; by left|done..|].
        destruct (Hreads r) as [Hbefore|]; [done|done| |done]. by destruct (Hfront w r); [|left|].
    Qed.

    Lemma legal_kept os :
      os ⊆ E → (∀ a r, a ∈ E → r ∈ os → precedes a r → a ∈ os) → in_time os →
      legal c os → legal c' (kept os).
    Proof.
      intros Hsub Hclosed Htime Hlegal.
      enough (∀ front back, os = front ++ back → legal c' (kept front)) as Hall.
      { apply (Hall os []). by rewrite app_nil_r. }
      induction front as [|r front IH] using rev_ind; [done|]. intros back. rewrite <-app_assoc.
      intros ->. rewrite filter_app, legal_app, filter_cons. split; [by eapply IH|].
      case_decide; [|done]. split; [|done]. destruct (decide (is_read r)) as [|Hother].
      - apply (kept_read_sees front r back); try done.
        + intros a Ha. apply Hclosed; [done|]. apply elem_of_app. right; left.
        + apply legal_app in Hlegal. apply Hlegal.
      - unfold sees, is_read in *. destruct (act r); naive_solver.
    Qed.

    Lemma similar_final front :
      front ⊆ E → (∀ w, w ∈ E → required_at strict F w → w ∈ front) → in_time front →
      similar later (final c front) (final c' (kept front)).
    Proof.
      intros Hsub Hrequired Htime.
      destruct (source_of_final (filter (required_at strict F) E) c c' front)
        as [<-|[(Hnone & -> & ->)|(w & ? & ? & ? & ? & ->)]]; [done| |by left|..].
      - intros x [Hx ?]%elem_of_list_filter. split; [apply Hx|auto].
      - destruct Hsimilar as [?|[_ Hblind]%Forall_app]; [by left|right]. by rewrite Hnone in Hblind.
      - right. destruct (dropped_write_unseen w) as [_ [?|?]]; [by apply Hsub|done..].
    Qed.

    Lemma part_of_kept K : part_of E K → part_of (kept E) (kept K).
    Proof.
      intros [Hsub Hkept]. split; [by apply filter_submseteq_mono|].
      intros o [_ ?]%elem_of_list_filter. auto.
    Qed.

    Lemma explains_kept os : explains c E os → explains c' (kept E) (kept os).
    Proof.
      intros ([Hpart Hall] & Htime & Hlegal). split_and!.
      - split; [by apply part_of_kept|]. intros o. rewrite !elem_of_list_filter. intros [??]; auto.
      - by apply StronglySorted_filter.
      - apply legal_kept; [intros o; by apply part_of_elem_of| |done..]. eauto using precedes_complete.
    Qed.
  End era.

  Lemma Forall_kept (P : op → Prop) os : Forall P os → Forall P (kept os).
  Proof. rewrite !Forall_forall. intros HP o [_ ?]%elem_of_list_filter. auto. Qed.

  (** The audit need not know the true levels: lower ones will do. *)
  Definition lower_levels : relation lane := Forall2 (λ e e', (e.1 ≤ e'.1)%N ∧ e.2 = e'.2).

  Lemma audit_cons F E l reads :
    audit ((F, E) :: l) = Some reads →
    ∃ later, audit l = Some later ∧ drops_unseen F E later ∧ reads = exposed F E later.
  Proof.
    cbn [audit]. intros (later & ? & Hera)%bind_Some. exists later.
    destruct (drops_unseen F E later); by simplify_eq.
  Qed.

  Lemma cache_passes_kept low l reads c c' :
    lower_levels low l → audit low = Some reads → similar reads c c' →
    cache_passes strict c l → cache_passes strict c' (prod_map id kept <$> l).
  Proof.
    intros Hlow. revert reads c c'.
    induction Hlow as [|[F ?] [F' E] low l [HF [= ->]] _ IH]; [done|]. simpl in HF.
    intros reads c c' (later & Haudit & Hunseen & ->)%audit_cons Hsimilar.
    intros (stable & lost & (Hexplains & ? & Hlost) & Hlater). exists (kept stable), (kept lost). split.
    - unfold cached. rewrite <-filter_app. split_and!; [by eapply explains_kept|by apply Forall_kept..].
    - eapply IH, Hlater; [done|]. destruct Hexplains as ([Hpart Hall] & [? _]%in_time_app & _).
      eapply similar_final; [done|done| | |done].
      + intros o Ho. apply (part_of_elem_of _ _ _ Hpart), elem_of_app. by left.
      + intros w Hw Hrequired. rewrite Forall_forall in Hlost.
        apply Hall, elem_of_app in Hw as [?|Hw]; [done| |by eapply required_at_complete].
        destruct (Hlost w Hw). by eapply required_at_mono.
  Qed.

  Lemma cut_at_kept F E D : cut_at F E D → cut_at F (kept E) (kept D).
  Proof.
    intros (? & ? & Hclosed). split_and!; [by apply part_of_kept|by apply Forall_kept|].
    rewrite Forall_forall in Hclosed. apply Forall_forall. intros a [? Ha]%elem_of_list_filter Hforced.
    apply elem_of_list_filter. split; [done|]. apply (Hclosed a Ha). rewrite Exists_exists in *.
    destruct Hforced as [?|(o & [_ ?]%elem_of_list_filter & ?)]; eauto.
  Qed.

  Lemma cut_passes_kept low l reads (held held' : content → Prop) :
    strict = true → lower_levels low l → audit low = Some reads →
    (∀ c, held c → ∃ c', held' c' ∧ similar reads c c') →
    cut_passes held l → cut_passes held' (prod_map id kept <$> l).
  Proof.
    intros Hstrict Hlow. revert reads held held'.
    induction Hlow as [|[F ?] [F' E] low l [HF [= ->]] _ IH].
    { intros reads held held' _ Hheld [c (c' & ? & _)%Hheld]. by exists c'. }
    simpl in HF. intros reads held held' (later & Haudit & Hunseen & ->)%audit_cons Hheld.
    intros [Hera (D & HD & Hlater)]. split.
    { destruct Hera as (c & os & (c' & ? & ?)%Hheld & ?). exists c', (kept os).
      split; [done|]. by eapply explains_kept. }
    exists (kept D). split; [by apply cut_at_kept|]. eapply IH, Hlater; [done|].
    intros ? (c & os & (c' & ? & ?)%Hheld & Hperm & ? & ? & ->).
    destruct HD as (Hpart & _ & Hclosed). rewrite Forall_forall in Hclosed.
    assert (os ⊆ E) as Hsub by (intros o; rewrite Hperm; by apply part_of_elem_of).
    exists (final c' (kept os)). split.
    - exists c', (kept os). split_and!; [done|by rewrite Hperm|by apply StronglySorted_filter| |done].
      eapply legal_kept; try done. intros a r Ha. rewrite Hperm. intros Hr Hbefore.
      apply (Hclosed a Ha). right. apply Exists_exists. eauto.
    - eapply similar_final; try done. intros w Hw. rewrite Hperm, Hstrict. intros Hrequired.
      apply (Hclosed w Hw). left. by eapply required_at_mono.
  Qed.
End reduce.

(** Is a complete preflush write itself durable? *)
Definition keeps_payload (m : model) : bool := match m with Linux => false | _ => true end.

Theorem passes_kept (keep : op → Prop) `{∀ o, Decision (keep o)} m init low l :
  lower_levels low l → is_Some (audit keep (keeps_payload m) low) →
  passes m init l → passes m init (prod_map id (filter keep) <$> l).
Proof.
  intros Hlow [reads Haudit] (v & Hv & Hpass). exists v. split; [done|]. destruct m.
  - eapply (cut_passes_kept keep true), Hpass; eauto.
  - eapply cache_passes_kept, Hpass; eauto.
  - eapply cache_passes_kept, Hpass; eauto.
Qed.
