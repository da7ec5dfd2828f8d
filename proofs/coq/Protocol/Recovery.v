(** * Recovery loses nothing

    What the invariant implies: quorums intersect, so the designated copy is as fresh as every
    replicated write, so it holds them, however many recoveries were left unfinished. *)
From Durcut.Protocol Require Export Preservation.

Lemma take_prefix_of {A} (short long : list A) i :
  short `prefix_of` long → i ≤ length short → take i long = take i short.
Proof. intros [rest ->] Hi. by rewrite take_app_le. Qed.

Lemma take_is_prefix {A} (l : list A) i : take i l `prefix_of` l.
Proof. exists (drop i l). by rewrite take_drop. Qed.

Section recovery.
  Context `{!settings} (s : cluster) (I : invariant s).
  Local Notation primary_of b := (primary (conf s b)).
  Local Hint Resolve reached_started : core.

  (** f+1 nodes have the write, and at most f are outside [Q]. *)
  Theorem quorums_intersect a i Q : replicated s a i → covers s Q a → ∃ n, n ∈ Q ∧ reached s a i n.
  Proof.
    intros [Hprimary Hbackups] Hcovers.
    destruct (decide (set_Exists (λ n, reached s a i n) Q)) as [|Hnone]; [done|exfalso].
    set (holders := filter (reached s a i) (backups s a)) in *.
    assert (holders ⊂ members (conf s a) ∖ Q) as Hlt%subset_size; [|unfold covers in Hcovers; lia].
    assert (∀ n, reached s a i n → n ∈ members (conf s a) ∖ Q) as Houtside.
    { intros n Hn. apply elem_of_difference. split; [|intros ?; apply Hnone; by exists n].
      apply reached_iff in Hn as (j & Hj%(index_exists _ I) & _). apply Hj. }
    split; [intros n [? _]%elem_of_filter; auto|].
    intros Hall. apply Houtside, Hall, elem_of_filter in Hprimary as [_ Hself].
    unfold backups in Hself. rewrite elem_of_difference, elem_of_singleton in Hself. tauto.
  Qed.

  (** Ballot [b] owes the first [i] writes of [a] if they are replicated, or its own primary's. *)
  Definition owes (b a : ballot) (i : nat) : Prop :=
    replicated s a i ∨ (primary_of a = primary_of b ∧ reached s a i (primary_of a)).

  Lemma owes_reached b a i : owes b a i → reached s a i (primary_of a).
  Proof. by intros [[? _]|[_ ?]]. Qed.

  Lemma reached_written a i n : reached s a i n → i ≤ length (written s a).
  Proof. intros (j & Hj%(index_exists _ I) & ?)%reached_iff. lia. Qed.

  Lemma asked_as_fresh b a i : started s b → a ∈ prior s b → owes b a i → as_fresh (source s b) a i.
  Proof.
    intros Hb Ha Howes.
    destruct (source_designated _ I b Hb) as [_ _ _ (Q & [Hprimary Hcovers] & HQ)].
    destruct (asked_below _ _ _ _ (match_b_accounts _ I b ltac:(auto)) a Ha) as [Hregistered Hlt].
    assert (∃ n, n ∈ Q ∧ reached s a i n) as (n & Hn & Hi); [|by apply (HQ n)].
    destruct Howes as [|[Hsame Hi]]; [by apply quorums_intersect; auto|].
    exists (primary_of a). split; [|done]. rewrite Hsame. apply Hprimary. exists a.
    rewrite <-Hsame. auto using primary_member.
  Qed.

  Theorem designated_as_fresh b a i : started s b → a < b → owes b a i → as_fresh (source s b) a i.
  Proof.
    intros Hb Hlt Howes. pose proof (owes_reached _ _ _ Howes) as Hi.
    destruct (match_b_accounts _ I b) as [(_ & Hfinal & _) _ _ Hhidden]; [auto|].
    destruct (Hhidden a) as [Ha|[Ha|(g & Hg & Hag & Hserved)]]; [done|eauto|..].
    - by apply asked_as_fresh.
    - (* The origin has all that its ballot wrote. *)
      pose proof (designated_origin _ _ _ (source_designated _ I b Hb)) as Horigin.
      apply reached_written in Hi. rewrite Hfinal in Horigin. unfold as_fresh in *.
      destruct (decide (a = ballot_of (origin_for s b))) as [->|]; lia.
    - (* [a] was collected, but the later [g] was asked, and had a write quorum. *)
      pose proof (asked_as_fresh b g _ Hb Hg (or_introl (served_established _ I g Hserved))).
      unfold as_fresh in *. lia.
  Qed.

  (** Induction along the copies that each ballot started from. *)
  Lemma source_facts b : started s b →
    let a := ballot_of (source s b) in
    a < b ∧ (a = 0 ∨ started s a)
    ∧ log (source s a) `prefix_of` log (source s b) ∧ log (source s b) `prefix_of` written s a.
  Proof. by intros [[] ? _ _]%(source_designated _ I). Qed.

  Lemma source_since_served e b : e ∈ served s → e < b → started s b →
    e ≤ ballot_of (source s b) ∧ started s (ballot_of (source s b)).
  Proof.
    intros He Hlt Hb. pose proof (started_positive _ I e ltac:(auto)).
    pose proof (designated_as_fresh b e _ Hb Hlt (or_introl (served_established _ I e He))) as Hfresh.
    destruct (source_facts b Hb) as (_ & [|] & _); unfold as_fresh in Hfresh; auto with lia.
  Qed.

  Lemma between_same_primary a m b : registered s a → registered s m → registered s b → a ≤ m ≤ b →
    primary_of a = primary_of b → primary_of m = primary_of a.
  Proof.
    intros ? ? ? ? Hsame. apply (unbroken_run _ I a m b); try done.
    rewrite Hsame. by apply primary_member.
  Qed.

  Theorem designated_holds b a i : started s b → a < b → owes b a i →
    take i (written s a) `prefix_of` log (source s b).
  Proof.
    induction (lt_wf b) as [b _ IH]. intros Hb Hlt Howes.
    destruct (source_facts b Hb) as (Hbelow & Hstarted & Hfrom & Hto).
    destruct (designated_as_fresh b a i Hb Hlt Howes) as [Hlater|[-> Hi]].
    - destruct Hstarted as [|Hstarted]; [lia|]. etrans; [apply IH|apply Hfrom]; try done.
      destruct Howes as [|[Hsame Hi]]; [by left|right]. split; [|done].
      symmetry. apply (between_same_primary _ _ b); eauto with lia.
    - rewrite (take_prefix_of _ _ _ Hto Hi). apply take_is_prefix.
  Qed.

  (** A change of backups excuses no loss. *)
  Lemma primary_keeps_all a b i : started s b → a < b → primary_of a = primary_of b →
    reached s a i (primary_of a) → written s a `prefix_of` log (source s b).
  Proof.
    intros Hb Hlt Hsame (j & Hj & _)%reached_iff. rewrite <-(firstn_all (written s a)).
    apply designated_holds; [done..|]. right. split; [done|]. apply reached_iff. exists j.
    split; [done|]. apply (index_exists _ I) in Hj. lia.
  Qed.

  (** Recovery invents nothing: a later ballot has only what ballots since [e] wrote. *)
  Lemma written_bounded e c X : e ∈ served s → e ≤ c → started s c →
    (∀ m, e ≤ m ≤ c → m = e ∨ sent_writes s m ≠ [] → written s m `prefix_of` X) →
    written s c `prefix_of` X.
  Proof.
    intros He. induction (lt_wf c) as [c _ IH]. intros Hle Hc Hbound.
    destruct (decide (c = e ∨ sent_writes s c ≠ [])) as [|[? Hnil%dec_stable]%Decidable.not_or];
      [by apply Hbound; [lia|]|].
    unfold written at 1. rewrite Hnil, app_nil_r.
    destruct (source_facts c Hc) as (? & _ & _ & Hto). destruct (source_since_served e c); auto with lia.
    etrans; [apply Hto|apply IH]; auto with lia.
  Qed.

  Lemma source_bounded e b X : e ∈ served s → e < b → started s b →
    (∀ m, e ≤ m < b → m = e ∨ sent_writes s m ≠ [] → written s m `prefix_of` X) →
    log (source s b) `prefix_of` X.
  Proof.
    intros He Hlt Hb Hbound. destruct (source_facts b Hb) as (? & _ & _ & Hto).
    destruct (source_since_served e b); [done..|].
    etrans; [apply Hto|apply (written_bounded e)]; auto with lia.
  Qed.

  (** Once [e] serves, no later ballot has fewer of the earlier writes, or more. *)
  Lemma written_since_served e c : e ∈ served s → e ≤ c → started s c →
    ∃ later, written s c = log (source s e) ++ later ∧ Forall (λ x, e ≤ x.1) later
             ∧ log (source s e) `prefix_of` log (source s c).
  Proof.
    intros He. induction (lt_wf c) as [c _ IH]. intros Hle Hc.
    assert (Forall (λ x, e ≤ x.1) (pair c <$> sent_writes s c)) by (by apply Forall_fmap, Forall_true).
    destruct (decide (c = e)) as [->|]; [by eexists|].
    destruct (source_facts c Hc) as (Hbelow & _ & Hfrom & Hto).
    destruct (source_since_served e c) as [? ?]; auto with lia.
    destruct (IH _ Hbelow) as (later & Hlater & Htags & Hstart); [done..|].
    destruct (transitivity Hstart Hfrom) as [kept Hkept].
    rewrite Hlater, Hkept in Hto. apply prefix_app_inv in Hto as [? ->].
    apply Forall_app in Htags as [? _]. exists (kept ++ (pair c <$> sent_writes s c)).
    unfold written. rewrite Hkept, <-app_assoc, Forall_app. by split_and!; [..|apply prefix_app_r].
  Qed.

  (** A write stands at the same index in every log that has it. *)
  Lemma written_by c k t r : c = 0 ∨ started s c → written s c !! k = Some (t, r) →
    t ≤ c ∧ t ∈ served s ∧ written s t !! k = Some (t, r).
  Proof.
    induction (lt_wf c) as [c _ IH]. intros [->|Hc] Hk; [by rewrite (written_zero _ I) in Hk|].
    pose proof Hk as [Hold|[_ Hown]]%lookup_app_Some.
    - destruct (source_facts c Hc) as (Hbelow & Hstarted & _ & Hto).
      destruct (IH _ Hbelow Hstarted) as (? & ? & ?); [by eapply prefix_lookup|auto with lia].
    - apply elem_of_list_lookup_2, elem_of_list_fmap in Hown as (? & [= -> _] & Hin).
      split_and!; [done| |done]. apply (writes_served _ I). intros Hnil. by rewrite Hnil, elem_of_nil in Hin.
  Qed.

  (** ** A node that has served as primary *)

  Lemma primary_copy e (a := ballot_of (copy_of s (primary_of e))) : e ∈ served s →
    e ≤ a ∧ started s a ∧ primary_of a = primary_of e ∧ log (copy_of s (primary_of e)) = written s a.
  Proof.
    intros He. pose proof (started_positive _ I e ltac:(auto)).
    destruct (served_established _ I e He) as [(j & (_ & _ & Hle & _)%(index_exists _ I) & _)%reached_iff _].
    pose proof (own_index _ I _ a eq_refl ltac:(lia)) as (Ha & Hmember & _)%(index_exists _ I).
    assert (primary_of a = primary_of e) as Hsame by (apply (unbroken_run _ I e a a); auto).
    split_and!; [done..|]. rewrite <-Hsame. apply (primary_holds_all _ I); [lia|by rewrite Hsame].
  Qed.

  Lemma primary_has_written e : e ∈ served s → written s e `prefix_of` log (copy_of s (primary_of e)).
  Proof.
    intros He. destruct (primary_copy e He) as ([Hlt|Heq]%le_lt_eq_dec & Ha & Hsame & ->); [|by rewrite <-Heq].
    eapply prefix_app_r, primary_keeps_all; [done..|]. by apply (served_established _ I).
  Qed.

  (** Primary [p] was replaced before it wrote past index [n], by a ballot that lacks that write. *)
  Definition cut_off (p : node) (n : nat) : Prop := ∃ b e,
    b ∈ served s ∧ primary_of b = p ∧ write_index (source s b) ≤ n
    ∧ b < e ∧ started s e ∧ primary_of e ≠ p
    ∧ ∀ t r, log (source s e) !! n = Some (t, r) → t ∈ served s ∧ primary_of t ≠ p.

  Lemma replaced_is_cut_off b e : serving s b → b < e → started s e → primary_of b ≠ primary_of e →
    cut_off (primary_of b) (write_index (copy_of s (primary_of b))).
  Proof.
    intros Hb Hlt He Hother. exists b, e. split_and!; try done; [apply Hb|..].
    - rewrite (serving_holds_all _ I) by done. by apply prefix_length, prefix_app_r.
    - intros t r Hn. destruct (written_by e _ t r (or_intror He) (lookup_app_l_Some _ _ _ _ Hn))
        as (_ & Ht & Hlen%lookup_lt_Some).
      split; [done|]. intros Hsame. apply primary_has_written, prefix_length in Ht. rewrite Hsame in Ht. lia.
  Qed.

  (** So it never gets a quorum for that write, in this ballot or in a later one of its own. *)
  Lemma cut_off_unreplicated p n i : cut_off p n → n < i → ¬ replicated s (ballot_of (copy_of s p)) i.
  Proof.
    intros (b & e & Hb & <- & Hn & Hlt & He & Hother & Hlacks) Hi Hreplicated.
    destruct (primary_copy b Hb) as (Hle & Ha & Hsame & _).
    set (a := ballot_of (copy_of s (primary_of b))) in *.
    assert (a < e) as Hae.
    { apply not_ge. intros ?. apply Hother, (between_same_primary b e a); auto with lia. }
    destruct (lookup_lt_is_Some_2 (written s a) n) as [[t r] Hentry].
    { destruct Hreplicated as [?%reached_written _]. lia. }
    destruct (Hlacks t r) as [Ht []].
    { eapply prefix_lookup, (designated_holds e a i); [by rewrite lookup_take|done..|by left]. }
    destruct (written_by a n t r) as (? & _); [auto..|].
    destruct (written_since_served b a) as (later & Hlater & Htags & _); [done..|].
    rewrite Hlater, lookup_app_r in Hentry by done.
    apply (between_same_primary b t a); auto. split; [|done]. apply (Forall_lookup_1 _ _ _ _ Htags Hentry).
  Qed.
End recovery.

Section steps.
  Context `{!settings} (s s' : cluster) (I : invariant s) (G : grows s s').

  Lemma served_conf_stable b : b ∈ served s → conf s' b = conf s b.
  Proof. intros ?. by apply (conf_stable _ _ I G), (started_is_registered _ I), (served_started _ I). Qed.

  Lemma cut_off_stable p n : cut_off s p n → cut_off s' p n.
  Proof.
    intros (b & e & Hb & Hp & Hn & Hlt & He & Hother & Hlacks). exists b, e.
    rewrite (served_conf_stable b), (conf_stable _ _ I G e), !(source_stable _ _ G)
      by auto.
    split_and!; try done; [by apply G|by apply (started_stable _ _ G)|].
    intros t r [Ht ?]%Hlacks. rewrite served_conf_stable by done. split; [by apply G|done].
  Qed.

  (** Only its own writes change the log of a node that has served: no recovery does. *)
  Lemma primary_log_unchanged e : invariant s' → sent_writes s' = sent_writes s → e ∈ served s →
    log (copy_of s' (primary (conf s e))) = log (copy_of s (primary (conf s e))).
  Proof.
    intros I' Hwrites He. pose proof (grows_served _ _ G e He) as He'.
    assert (∀ m, started s m → written s' m = written s m) as Hwritten.
    { intros m Hm. unfold written. rewrite Hwrites, (source_stable _ _ G); auto. }
    destruct (primary_copy s I e He) as (_ & Ha & Hprimary & Hlog).
    destruct (primary_copy s' I' e He') as (Hle' & Ha' & Hprimary' & Hlog').
    rewrite (served_conf_stable e He) in *. set (p := primary (conf s e)) in *.
    apply (anti_symm prefix).
    - rewrite Hlog'. apply (written_bounded s' I' e); [done..|]. intros m Hm Hbusy.
      assert (m ∈ served s) as Hserved.
      { destruct Hbusy as [->|]; [done|]. apply (writes_served _ I). by rewrite <-Hwrites. }
      rewrite Hwritten by (by apply served_started).
      replace p with (primary (conf s m)); [by apply primary_has_written|].
      unfold p. rewrite <-!served_conf_stable by done.
      apply (between_same_primary s' I' e m (ballot_of (copy_of s' p)));
        auto using (grows_served _ _ G).
      by rewrite (served_conf_stable e He).
    - rewrite Hlog, Hlog', <-Hwritten by done.
      destruct (le_lt_eq_dec _ _ (grows_ballot _ _ G p)) as [Hlt| ->]; [|done].
      assert (conf s' (ballot_of (copy_of s p)) = conf s (ballot_of (copy_of s p))) as Hconf.
      { by apply (conf_stable _ _ I G), started_is_registered. }
      apply prefix_app_r, (primary_keeps_all s' I' _ _ 0); [done..|congruence|].
      rewrite Hconf, Hprimary. apply G, reached_iff. eexists.
      split; [by apply (copy_index _ I), (started_positive _ I)|lia].
  Qed.
End steps.
