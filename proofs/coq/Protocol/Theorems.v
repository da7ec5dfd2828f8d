(** * Rollbaccine is crash consistent

    For any f, and any number of blocks, requests, nodes, ballots, crashes and attacks on disks. *)
From Durcut.Models Require Import Hierarchy.
From Durcut.Protocol Require Export Refinement.

Section theorems.
  Context `{!settings} (Hfence : fence_on = OnSeenBallot).
  Local Notation primary_of s b := (primary (conf s b)).

  Theorem rollbaccine_is_strict w : reachable w → collision_free w → consistent Strict (history_of w).
  Proof.
    intros Hw Hfree. pose proof (reachable_sound Hfence w Hw) as S.
    destruct (sound_era _ S) as [Hfresh|[He%(served_started _ S)%(started_positive _ S) _]].
    - unfold history_of. rewrite Hfresh. eapply log_device_is_strict, behaves_init.
    - destruct (reachable_refines Hfence w Hw Hfree) as [? ? ? ?]; [lia|]. by eapply log_device_is_strict.
  Qed.

  Theorem theorem_1 w : reachable w → collision_free w → consistent DurableCut (history_of w).
  Proof. auto using strict_implies_durable_cut, rollbaccine_is_strict. Qed.

  Corollary rollbaccine_keeps_linux w : reachable w → collision_free w → consistent Linux (history_of w).
  Proof. auto using strict_implies_linux, rollbaccine_is_strict. Qed.

  Corollary theorem_1_for_injective_hash w :
    Inj (=) (=) hash → reachable w → consistent DurableCut (history_of w).
  Proof. intros Hinj Hw. apply theorem_1; [done|]. intros v v' _ _. apply Hinj. Qed.

  Theorem recovery_keeps_prefix w b : reachable w → started w b → designated_holds_prefix w b.
  Proof.
    intros I%(reachable_sound Hfence)%sound_cluster Hb e He Hlt Hlast. split.
    - apply (source_bounded w I e); [done..|]. intros m Hm [->|?%(writes_served _ I)]; [done|].
      destruct (decide (m = e)) as [->|]; [done|]. by destruct (Hlast m); [lia|].
    - intros i Hi. apply designated_holds; [done..|by left].
  Qed.

  (** The lemma on backups, in the system: a node in its primary's ballot, that lacks no write with
      a quorum, holds a durable cut of the history's last era. *)
  Theorem backup_is_durable_cut (w : world) n (p := primary_of w (era_ballot w)) :
    reachable w → collision_free w → 0 < era_ballot w →
    ballot_of (copy_of w n) = ballot_of (copy_of w p) →
    (∀ a i, primary_of w a = p → replicated w a i → i ≤ write_index (copy_of w n)) →
    is_cut_of_last_era (seen_events w) (log (source w (era_first w))).*2 (log (copy_of w n)).*2.
  Proof.
    intros Hw Hfree Hera Hsame Hkeeps. pose proof (reachable_sound Hfence w Hw) as S.
    destruct (sound_era _ S) as [Hfresh|[He _]]; [rewrite Hfresh in Hera; cbn in Hera; lia|].
    destruct (reachable_refines Hfence w Hw Hfree) as [i pending a Hbehaves ? ? _]; [lia|].
    apply (log_prefix_is_cut _ _ _ Hbehaves); cbn [device_log durable].
    - destruct (primary_copy w S _ He) as (_ & _ & _ & ->). fold p. rewrite <-Hsame.
      destruct (valid_to _ _ (copy_valid _ S n)) as [? ->]. rewrite fmap_app. by apply prefix_app_r.
    - rewrite fmap_length. eauto.
  Qed.

  (** The lemma on backups meets recovery: what a new primary starts from is a durable cut of the
      history's last era. *)
  Theorem designated_is_durable_cut w b : reachable w → collision_free w →
    0 < era_ballot w < b → started w b → primary_of w b ≠ primary_of w (era_ballot w) →
    is_cut_of_last_era (seen_events w) (log (source w (era_first w))).*2 (log (source w b)).*2.
  Proof.
    intros Hw Hfree [Hera Hlt] Hb Hother. pose proof (reachable_sound Hfence w Hw) as S.
    destruct (sound_era _ S) as [Hfresh|[He _]]; [rewrite Hfresh in Hera; cbn in Hera; lia|].
    destruct (reachable_refines Hfence w Hw Hfree) as [n pending a Hbehaves ? ? _]; [lia|].
    destruct (takeover w b) as [Hprefix Hkeeps]; [done..|].
    apply (log_prefix_is_cut _ _ _ Hbehaves); [done|by eapply Hkeeps].
  Qed.

  (** [writes] has a quorum in ballot [a], and ballot [t] of the same primary sent the last one. *)
  Definition secured (s : cluster) (writes : list (ballot * io)) (t a : ballot) : Prop :=
    t ∈ served s ∧ started s a ∧ primary_of s t = primary_of s a ∧ replicated s a (length writes)
    ∧ writes `prefix_of` written s t ∧ writes `prefix_of` written s a.

  Lemma secured_stable s s' writes t a : invariant s → grows s s' →
    secured s writes t a → secured s' writes t a.
  Proof.
    intros I G (Ht & Ha & ? & ? & ? & ?). unfold secured. rewrite !(conf_stable _ _ I G) by auto.
    split_and!; [by apply G|by apply (started_stable _ _ G)|done|by apply (replicated_stable _ _ I G)|..];
      (etrans; [|apply (written_stable _ _ G)]; auto).
  Qed.

  Lemma secured_held s writes t a b : invariant s → secured s writes t a → t < b → started s b →
    writes `prefix_of` log (source s b).
  Proof.
    intros I (Ht & Ha & Hsame & Hreplicated & Hsent & [rest Hrest]) Hlt Hb.
    destruct (le_lt_dec b a).
    - etrans; [apply Hsent|]. eapply (primary_keeps_all s I); [done..| |by apply (served_established _ I)].
      symmetry. apply (between_same_primary s I t b a); auto with lia.
    - rewrite <-(take_app writes rest), <-Hrest. apply designated_holds; [done..|by left].
  Qed.

  (** An answer may be delayed past a crash, and then the history does not show it. *)
  Theorem acknowledged_writes_survive w p i j run w' :
    reachable w → jobs w p !! i = Some j → synchronous (io_of j) →
    steps w (RespondIo p i :: run) = Some w' →
    held_ever_after w' (take (index j) (log (copy_of w p))) (io_of j).
  Proof.
    intros S%(reachable_sound Hfence) Hj Hsync Hrun. pose proof (sound_cluster _ S) as I.
    pose proof Hrun as (? & [Hguards _]%step_inversion & _)%bind_Some. revert Hguards. open_guards.
    unfold job_in. rewrite Hj. intros (_ & _ & Hreplicated & _). specialize (Hreplicated Hsync).
    destruct (sound_jobs _ S _ _ _ Hj) as [[Hindex _ _ (k & t & Hk & Hentry & Ht & <-)] _].
    { by destruct (io_of j); auto. }
    destruct (primary_copy w I t Ht) as (_ & Ha & Hprimary & Hlog).
    set (writes := take (index j) _).
    assert (secured w writes t (ballot_of (copy_of w (primary_of w t)))) as Hsecured.
    { unfold secured, writes. rewrite take_length_le by done.
      split_and!; [done..| |rewrite Hlog; apply take_is_prefix].
      rewrite Hlog in Hentry. apply (written_by w I) in Hentry as (_ & _ & ?%lookup_lt_Some); [|by right].
      rewrite (take_prefix_of _ _ _ (primary_has_written w I t Ht)) by lia. apply take_is_prefix. }
    set (own := ballot_of _) in Hsecured.
    apply (steps_induction (λ w, sound w ∧ secured w writes t own)) in Hrun as [S' Hsecured']; [..|done].
    - exists t. split; [unfold writes; by erewrite Hk, take_S_r, last_snoc|].
      intros b. by eapply secured_held; [apply S'|].
    - intros w1 a w2 [S1 ?] Hstep. split; [by eapply step_keeps_sound|].
      apply step_inversion in Hstep as [Hguards ->].
      by apply (secured_stable w1 _ _ _ _ S1 (effect_grows Hfence w1 a S1 Hguards)).
  Qed.

  (** Slot [x] holds the request [r], which waits for a quorum that it will never have. *)
  Local Notation stuck s x r := (linked s 0 x True (Some (r, None))).

  Lemma stuck_is_untouched (s : state) x r a :
    invariant s → stuck s x r → Forall holds (guards s a) → slot_of s a ≠ Some x.
  Proof.
    intros I [[_ [=]]|(_ & j & Hj & [[_ [=]]|(_ & n & Hcut & Hwaits)])] Ha Hslot.
    destruct a as [|b i r'| | |p i| |]; try done; injection Hslot as <-; cbn [fst snd] in Hj, Hcut.
    - destruct (invoke_guards _ _ _ _ Ha) as [_ Hfree]. cbn [fst snd] in Hfree. congruence.
    - revert Ha. open_guards. unfold job_in. rewrite Hj. intros (_ & Hconfirmed & Hpersisted & _).
      destruct Hwaits as [[Hr%Hconfirmed ?]|[Hr%Hpersisted ?]];
        (eapply (cut_off_unreplicated s I p n), Hr; [done|cbn; lia]).
  Qed.

  (** The history keeps a deposed primary's reads and synchronous writes. None of them succeeds. *)
  Theorem deposed_are_mute w b e i r w' :
    reachable w → b < e → started w e → primary_of w b ≠ primary_of w e →
    reads r || synchronous r → step w (InvokeIo b i r) = Some w' →
    never_answered w' (primary_of w b) i.
  Proof.
    intros S%(reachable_sound Hfence) Hlt He Hother Hwaits Hstep run w'' Hrun.
    pose proof (sound_cluster _ S) as I. set (x := (primary_of w b, i)).
    apply (steps_induction (λ w, sound w ∧ stuck w x r)) in Hrun as [S' Hstuck].
    - unfold step. case_decide as Ha; [|done].
      by destruct (stuck_is_untouched w'' x r _ (sound_cluster _ S') Hstuck Ha).
    - intros w1 a w2 [S1 Hstuck] Hnext. split; [by eapply step_keeps_sound|].
      apply step_inversion in Hnext as [Ha ->]. pose proof (sound_cluster _ S1) as I1.
      eapply (linked_stable Hfence w1 a I1 Ha), Hstuck; [by eapply stuck_is_untouched|done].
    - split; [by eapply step_keeps_sound|]. apply step_inversion in Hstep as [Ha ->].
      right. split; [done|]. eexists. split; [by apply invoke_job|right].
      rewrite new_job_io, new_job_index. split; [done|]. eexists. split.
      + apply (cut_off_stable w _ I (effect_grows Hfence _ _ I Ha)), (replaced_is_cut_off _ I b e); auto.
        apply (invoke_guards _ _ _ _ Ha).
      + destruct (reads r); auto.
  Qed.
End theorems.
