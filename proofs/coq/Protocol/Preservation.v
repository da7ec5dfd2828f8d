(** * Every step of module Recovery keeps the invariant *)
From Durcut.Protocol Require Export Growth.

Section preservation.
  Context `{!settings} (Hfence : fence_on = OnSeenBallot).
  Context (s : cluster) (I : invariant s).

  (** One goal for each kind of step. Its node is [n0], and its ballot [b0]. *)
  Local Ltac by_step Hstep :=
    let Ha := fresh in
    destruct Hstep as [|[b0 c0|b0|b0|n0 b0|b0 Q d|n0 b0|b0|b0|n0 b0|b0|b0|n0 b0|n0] Ha|b0 r Hserving];
    try (cbn [recovery_guards] in Ha; split_guards Ha).

  Lemma extended_hashes c b r k : valid s c →
    hashes (extended c b r) k = hash (after (log (extended c b r)).*2 k).
  Proof.
    intros Hc. cbn. unfold after. rewrite fmap_app, foldl_app.
    destruct r; cbn; case_put; done || apply Hc.
  Qed.

  Lemma fenced_active n b : passes_fence s n b → active s n b.
  Proof. unfold passes_fence. by rewrite Hfence. Qed.

  Lemma next_write_started n b : is_Some (next_write s n b) → started s b.
  Proof.
    intros [r Hr]. apply (served_started _ I), (writes_served _ I). unfold next_write in Hr.
    intros Hnil. by rewrite Hnil in Hr.
  Qed.

  (** A backup takes the very write that follows its copy. *)
  Lemma replicate_valid n b r : ballot_of (copy_of s n) = b → next_write s n b = Some r →
    valid s (extended (copy_of s n) b r).
  Proof.
    intros <- Hr. pose proof (copy_valid _ I n) as Hc.
    split; [apply Hc|apply prefix_app_r, Hc| |intros; by apply extended_hashes].
    destruct Hc as [_ [own Hown] Hto _]. unfold next_write, written in *. cbn.
    rewrite Hown in Hr, Hto |- *. rewrite app_length, Nat.add_comm, Nat.add_sub in Hr.
    apply prefix_app_inv in Hto as [rest Hrest]. rewrite <-app_assoc. apply prefix_app.
    apply (f_equal (.!! length own)) in Hrest as Hat.
    rewrite list_lookup_fmap, Hr, lookup_app_r, Nat.sub_diag in Hat by done.
    destruct rest as [|x rest]; simplify_eq/=. exists rest. by rewrite Hrest, <-app_assoc.
  Qed.

  Lemma start_valid b : started s b → valid s (start s b).
  Proof.
    intros Hb. split; [by right|done|by apply prefix_app_r|]. by apply (source_designated _ I).
  Qed.

  Lemma written_send b r : written (send s b r) b = written s b ++ [(b, r)].
  Proof.
    unfold written. cbn. unfold put at 1. by rewrite decide_True, fmap_app, app_assoc by done.
  Qed.

  Lemma leader_awaits_unstarted b : awaits s (leader (conf s b)) b → ¬ started s b.
  Proof. intros (_ & _ & ?) [_ ?]%(started_registered _ I). lia. Qed.

  (** What the leader designates is valid, and as fresh as all that its quorum promised. *)
  Lemma offer_designated b Q d : Forall holds (recovery_guards s (Reconfig b Q d)) →
    designated s b (offer s b d).
  Proof.
    open_guards.
    intros (_ & [Hb%(p1a_registered _ I) Hanswered] & Hprimary & Hcovers & [Hd [Horigin Hfresh]%Forall_cons_1] & _).
    assert (valid s (offer s b d) ∧ ballot_of (offer s b d) < b) as [? ?].
    { apply elem_of_cons in Hd as [->|(n & -> & Hn%elem_of_elements)%elem_of_list_fmap].
      - destruct (match_b_accounts _ I b Hb) as [[? _] ? _ _]. done.
      - destruct (Hanswered n Hn) as [_ [c Hc]]. cbn. rewrite Hc.
        by apply (p1b_promised _ I) in Hc as (? & ? & _). }
    split; [done..|]. exists Q. split; [done|]. intros n Hn.
    destruct (Hanswered n Hn) as [_ [c Hc]].
    rewrite Forall_fmap, Forall_forall in Hfresh. specialize (Hfresh n (proj2 (elem_of_elements _ _) Hn)).
    cbn in Hfresh. rewrite Hc in Hfresh. cbn in Hfresh.
    apply (p1b_promised _ I) in Hc as (_ & _ & Hseen & Hpromise). split; [done|].
    intros a i Ha Hi. specialize (Hpromise a i Ha Hi). unfold as_fresh in *. lia.
  Qed.

  (** A node that answers P1a reports all that it has ever acknowledged. *)
  Lemma copy_as_fresh n a i : reached s a i n → as_fresh (copy_of s n) a i.
  Proof.
    intros (j & Hj & Hi)%reached_iff.
    pose proof (index_exists _ I _ _ _ Hj) as (Ha%(started_positive _ I) & _ & Hle & _).
    destruct (decide (ballot_of (copy_of s n) = a)) as [Hown|]; [right|left; lia].
    rewrite (own_index _ I n a) in Hj by done. by simplify_eq.
  Qed.

  (** ** Where each new fact comes from *)

  Lemma newly_registered s' b : cluster_step s s' → registered s' b →
    registered s b ∨ (proposed s b ∧ newest (matchmaker s) < b ∧ members (conf s b) ## deposed_by s b
                      ∧ s' = recovery_effect s (MatchB b)).
  Proof.
    intros Hstep. by_step Hstep; try by left. unfold registered at 1. cbn [recovery_effect].
    cbn. unfold put at 1. case_decide; subst; auto.
  Qed.

  Lemma newly_started s' b : cluster_step s s' → started s' b →
    started s b ∨ ∃ Q d, Forall holds (recovery_guards s (Reconfig b Q d))
                         ∧ s' = recovery_effect s (Reconfig b Q d).
  Proof.
    intros [|a Ha|]; try by left. destruct a as [| | | |b0 Q d| | | | | | | |]; try by left.
    unfold started at 1. cbn [recovery_effect]. cbn -[recovery_guards]. unfold put at 1.
    case_decide; subst; eauto.
  Qed.

  Lemma newest_grows s' : cluster_step s s' → newest (matchmaker s) ≤ newest (matchmaker s').
  Proof. intros Hstep. by_step Hstep; cbn; lia. Qed.

  (** A step leaves the copies and the indices alone, or one node comes to hold a valid copy. *)
  Lemma copies_change s' : cluster_step s s' →
    (copy_of s' = copy_of s ∧ sent_index s' = sent_index s ∧ sent_writes s' = sent_writes s)
    ∨ ∃ n b c, copy_of s' = put n c (copy_of s)
        ∧ sent_index s' = put2 b n (Some (write_index c)) (sent_index s)
        ∧ ballot_of c = b ∧ seen_ballot s n = b ∧ n ∈ members (conf s b) ∧ registered s b
        ∧ valid s' c ∧ (n = primary (conf s b) → log c = written s' b)
        ∧ ∀ a, sent_writes s' a = sent_writes s a ∨ (a = b ∧ n = primary (conf s b)).
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    destruct Hstep as [|a Ha|b r Hb]; [by left| |right].
    - destruct a as [| | | |b Q d|n b| | |n b| | | |]; try (by left); right.
      + pose proof (offer_designated _ _ _ Ha) as [Hvalid _ _ _]. revert Ha. open_guards.
        intros (Hawaits & [Hb%(p1a_registered _ I) _] & _).
        assert (source (recovery_effect s (Reconfig b Q d)) b = offer s b d) as Hsource.
        { unfold source. cbn. by case_put. }
        assert (written (recovery_effect s (Reconfig b Q d)) b = log (offer s b d)) as Hwritten.
        { unfold written. rewrite Hsource. cbn.
          by rewrite (unstarted_silent _ I), app_nil_r by (by apply leader_awaits_unstarted). }
        eexists (leader (conf s b)), b, _. split_and!; try done; [apply Hawaits|..|by left].
        * by apply (proposed_well_formed _ I), (registered_is_proposed _ I).
        * split; cbn [ballot_of log]; [|by rewrite Hsource|by rewrite Hwritten|apply Hvalid].
          right. unfold started. cbn. by case_put.
      + revert Ha. open_guards. intros ([Hn Hb] & (_ & Hseen & Hbehind) & _).
        exists n, b, (start s b). split_and!; try done; [by apply (started_is_registered _ I)|..|by left].
        * by apply (valid_stable _ _ G), start_valid.
        * (* The primary has sent nothing before it joins. *)
          intros ->. change (log (source s b) = written s b). unfold written.
          destruct (decide (sent_writes s b = [])) as [->|Hsent]; [by rewrite app_nil_r|].
          apply (writes_served _ I), (served_established _ I) in Hsent as [Hp%copy_as_fresh _].
          unfold as_fresh in Hp. lia.
      + revert Ha. open_guards. unfold backups. rewrite elem_of_difference.
        intros ([Hn Hbackup] & (_ & Hown & Hseen)%fenced_active & Hnext & _).
        eexists n, b, _. split_and!; try done; [..|by left].
        * by eapply (started_is_registered _ I), next_write_started.
        * destruct Hnext as [r Hr]. apply (valid_stable _ _ G). rewrite Hr. by apply replicate_valid.
        * intros ->. by rewrite elem_of_singleton in Hbackup.
    - pose proof (serving_holds_all _ I _ Hb) as Hall.
      destruct Hb as (Hb%(served_started _ I) & (_ & Hown & Hseen) & _).
      pose proof (started_is_registered _ I _ Hb) as Hregistered.
      assert (log (extended (copy_of s (primary (conf s b))) b r) = written (send s b r) b) as Hlog.
      { by rewrite written_send, <-Hall. }
      eexists (primary (conf s b)), b, _. split_and!; try done; [by apply (primary_member _ I)|..].
      + split; cbn [ballot_of extended]; rewrite ?Hown; [by right|..].
        * rewrite Hlog. by apply prefix_app_r.
        * by rewrite Hlog.
        * intros k. apply extended_hashes, I.
      + intros a. cbn. case_put; auto.
  Qed.

  (** ** The clauses *)

  Lemma keeps_well_formed s' b : cluster_step s s' → proposed s' b → well_formed_config (conf s' b).
  Proof.
    intros Hstep. by_step Hstep; try exact (proposed_well_formed _ I b).
    unfold proposed, conf. cbn. case_put; [done|]. exact (proposed_well_formed _ I b).
  Qed.

  Lemma keeps_registered_proposed s' b : cluster_step s s' → registered s' b →
    proposed s' b ∧ 0 < b ≤ newest (matchmaker s').
  Proof.
    intros Hstep [[Hb ?]%(registered_proposed _ I)|(? & ? & _ & ->)]%newly_registered; [..|done].
    - pose proof (newest_grows _ Hstep). split; [|lia].
      unfold proposed. by rewrite (grows_match_a _ _ (step_grows _ _ Hfence I Hstep)).
    - split; [done|cbn; lia].
  Qed.

  Lemma keeps_p1a s' b : cluster_step s s' → b ∈ sent_p1a s' → registered s b.
  Proof.
    intros Hstep. by_step Hstep; try exact (p1a_registered _ I b).
    intros [->%elem_of_singleton|?]%elem_of_union; [done|by apply I].
  Qed.

  Lemma keeps_started s' b : cluster_step s s' → started s' b →
    registered s b ∧ b ≤ ballot_of (copy_of s' (leader (conf s b))) ∧ designated s b (source s' b).
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    intros [Hb|(Q & d & Ha & ->)]%newly_started; [..|done].
    - destruct (started_registered _ I b Hb). rewrite (source_stable _ _ G) by auto.
      split_and!; [done|etrans; [done|apply G]|by apply I].
    - pose proof (offer_designated _ _ _ Ha). revert Ha. open_guards.
      intros (_ & [Hb%(p1a_registered _ I) _] & _). unfold source. cbn. by case_put.
  Qed.

  Lemma keeps_served s' b : cluster_step s s' → b ∈ served s' →
    replicated s b (write_index (source s b)).
  Proof.
    intros Hstep. by_step Hstep; try exact (served_established _ I b).
    intros [->%elem_of_singleton|?]%elem_of_union; [done|by apply I].
  Qed.

  Lemma keeps_writes s' b : cluster_step s s' → sent_writes s' b ≠ [] → b ∈ served s.
  Proof.
    intros Hstep. by_step Hstep; try exact (writes_served _ I b).
    cbn. case_put; [intros _; apply Hserving|apply I].
  Qed.

  Lemma keeps_stop s' b c : cluster_step s s' → sent_stop s' b = Some c →
    final s' c ∧ ballot_of c = b ∧ b ∈ served s'.
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    destruct (sent_stop s b) as [old|] eqn:Hold.
    - intros Hc. assert (c = old) as ->.
      { revert Hc. by_step Hstep; cbn; case_put; try congruence.
        unfold serving, stopped in *. rewrite Hold in *. naive_solver. }
      apply (stop_final _ I) in Hold as (? & ? & ?%G). eauto using final_stable.
    - by_step Hstep; cbn [recovery_effect]; cbn -[final]; try congruence.
      unfold put at 1. case_decide; [subst b0|congruence]. intros [= <-].
      assert (serving s b) as Hb by done. pose proof (serving_holds_all _ I _ Hb).
      destruct Hb as (? & (_ & Hown & _) & _). unfold final. rewrite Hown.
      split_and!; try done; [apply (valid_stable _ _ G), I|].
      right. unfold stopped. cbn. by case_put.
  Qed.

  Lemma keeps_copies s' n : cluster_step s s' →
    valid s' (copy_of s' n) ∧ ballot_of (copy_of s' n) ≤ seen_ballot s n
    ∧ (0 < ballot_of (copy_of s' n) →
       sent_index s' (ballot_of (copy_of s' n)) n = Some (write_index (copy_of s' n))).
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    pose proof (valid_stable _ _ G _ (copy_valid _ I n)).
    pose proof (copy_seen _ I n). pose proof (copy_index _ I n).
    destruct (copies_change _ Hstep) as [(-> & -> & _)|(m & b & c & -> & -> & ? & ? & _ & _ & ? & _)];
      [done|].
    case_put; try tauto. split_and!; auto with lia.
  Qed.

  Lemma keeps_indices s' b n i : cluster_step s s' → sent_index s' b n = Some i →
    started s' b ∧ n ∈ members (conf s' b) ∧ b ≤ ballot_of (copy_of s' n)
    ∧ i ≤ length (written s' b) ∧ (n = primary (conf s' b) → i = length (written s' b)).
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    assert (sent_index s b n = Some i → (n = primary (conf s b) → sent_writes s' b = sent_writes s b) →
            started s' b ∧ n ∈ members (conf s' b) ∧ b ≤ ballot_of (copy_of s' n)
            ∧ i ≤ length (written s' b) ∧ (n = primary (conf s' b) → i = length (written s' b))) as Hold.
    { intros (Hb & ? & ? & ? & Hprimary)%(index_exists _ I) Hsame.
      rewrite (conf_stable _ _ I G) by (by apply (started_is_registered _ I)).
      split_and!; [by apply (started_stable _ _ G)|done|etrans; [done|apply G]|..].
      - etrans; [done|]. apply prefix_length, (written_stable _ _ G). by right.
      - intros Hn. unfold written. rewrite (source_stable _ _ G), Hsame by auto. by apply Hprimary. }
    destruct (copies_change _ Hstep)
      as [(_ & -> & Hsame)|(m & a & c & Hcopy & -> & <- & _ & ? & Ha & Hc & Hall & Hsame)].
    { intros ?. apply Hold; [done|by rewrite Hsame]. }
    unfold put2. case_decide as Hcase.
    - destruct Hcase as [-> ->]. intros [= <-]. rewrite (conf_stable _ _ I G), Hcopy by done.
      split_and!; [|done|by case_put|apply prefix_length, Hc|by intros ->%Hall].
      destruct (valid_ballot _ _ Hc); [|done]. apply (registered_proposed _ I) in Ha. lia.
    - intros ?. apply Hold; [done|]. intros ->. by destruct (Hsame b) as [|[-> ->]]; [|destruct Hcase].
  Qed.

  Lemma keeps_p1b s' b n c : cluster_step s s' → sent_p1b s' b n = Some c →
    valid s' c ∧ ballot_of c < b ∧ promised s' b n c.
  Proof.
    intros Hstep Hc. pose proof (step_grows _ _ Hfence I Hstep) as G.
    assert (sent_p1b s b n = Some c
            ∨ (c = copy_of s n ∧ ballot_of c < b ∧ s' = recovery_effect s (P1b n b)))
      as [(? & ? & ?)%(p1b_promised _ I)|(-> & ? & ->)].
    { revert Hc. clear G. by_step Hstep; try by left. cbn [recovery_effect]. cbn.
      unfold put2 at 1. case_decide; [|by left]. intros [= <-]. destruct_and?. subst. by right. }
    - eauto using valid_stable, promised_stable.
    - split_and!; [apply (valid_stable _ _ G), I|done|]. split; [cbn; by case_put|].
      intros a i _. apply copy_as_fresh.
  Qed.

  Lemma keeps_newest s' : cluster_step s s' →
    newest (matchmaker s') = 0 ∨ registered s' (newest (matchmaker s')).
  Proof.
    intros Hstep. by_step Hstep; try exact (newest_registered _ I).
    right. unfold registered. cbn. by case_put.
  Qed.

  Lemma keeps_record s' c : cluster_step s s' → stop_record (matchmaker s') = Some c →
    final s c ∧ ballot_of c = newest (matchmaker s').
  Proof.
    intros Hstep. by_step Hstep; try exact (record_final _ I c); [done|].
    intros (? & ? & _)%(stop_final _ I). split; [done|cbn; congruence].
  Qed.

  (** The answer that the matchmaker gives to a new ballot [b]. *)
  Lemma answer_accounts b (m := matchmaker s) : newest m < b →
    accounts_for s (if stop_record m then ∅ else all_conf m) (default (origin m) (stop_record m)) b.
  Proof.
    subst m. intros Hb. destruct (stop_record _) as [c|] eqn:Hrecord; cbn.
    - apply (record_final _ I) in Hrecord as [? ?]. split; [done|lia|done|].
      intros a _ ?%(registered_proposed _ I). right. left. lia.
    - destruct (matchmaker_accounts _ I) as [? ? Hasked Hhidden]. split; [done|lia|..].
      + intros a [? ?]%Hasked. split; [done|lia].
      + intros a _ Ha. apply Hhidden; [|done]. apply (registered_proposed _ I) in Ha. lia.
  Qed.

  Lemma match_b_answers b (m := matchmaker s) : sent_match_b (recovery_effect s (MatchB b)) b
    = Some (if stop_record m then ∅ else all_conf m, default (origin m) (stop_record m)).
  Proof. cbn. by case_put. Qed.

  Lemma match_b_registers b a :
    registered (recovery_effect s (MatchB b)) a ↔ a = b ∨ registered s a.
  Proof. unfold registered. cbn. case_put; naive_solver. Qed.

  Lemma keeps_matchmaker s' (m := matchmaker s') : cluster_step s s' →
    accounts_for s' (all_conf m) (origin m) (S (newest m)).
  Proof.
    subst m. intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    pose proof (accounts_for_stable _ _ I G _ _ _ (le_n _) (matchmaker_accounts _ I)) as Hold.
    by_step Hstep; try exact Hold.
    - destruct (answer_accounts b0) as [Hfinal ? Hasked Hhidden]; [done|].
      split; [by apply (final_stable _ _ G)|cbn; lia|..]; intros a; rewrite match_b_registers; cbn.
      + intros [[? ?]%Hasked| ->%elem_of_singleton]%elem_of_union; split; auto with lia.
      + intros _ [->|Ha]; [left; by apply elem_of_union_r, elem_of_singleton|].
        destruct (Hhidden a) as [?|[?|(g & ? & ? & ?)]]; try setoid_rewrite elem_of_union; eauto 7.
        apply (registered_proposed _ I) in Ha. lia.
    - (* Collect: what is forgotten lies behind [b0], which has served. *)
      destruct Hold as [? ? Hasked Hhidden]. split; [done..| |]; cbn in *.
      { intros a [_ ?]%elem_of_filter. by apply Hasked. }
      intros a Hbelow Ha. setoid_rewrite elem_of_filter. destruct (decide (b0 ≤ a)).
      + destruct (Hhidden a) as [?|[?|(g & ? & ? & ?)]]; auto.
        right. right. exists g. split_and!; auto with lia.
      + assert (registered s b0) as Hb0 by (by apply (started_is_registered _ I), (served_started _ I)).
        pose proof (registered_proposed _ I _ Hb0). right.
        destruct (Hhidden b0) as [?|[?|(g & ? & ? & ?)]]; [lia|done|right; exists b0|left; lia|right; exists g];
          split_and!; auto with lia.
  Qed.

  Lemma keeps_match_b s' b : cluster_step s s' → registered s' b →
    accounts_for s' (prior s' b) (origin_for s' b) b.
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    intros [Hb|(_ & Hb & _ & ->)]%newly_registered; [..|done].
    - rewrite (prior_stable _ _ I G), (origin_stable _ _ I G) by done.
      apply (accounts_for_stable _ _ I G); [|by apply I]. apply (registered_proposed _ I) in Hb. lia.
    - destruct (answer_accounts b Hb) as [Hfinal ? Hasked Hhidden].
      unfold prior, origin_for. rewrite match_b_answers. cbn [from_option fst snd].
      split; [by apply (final_stable _ _ G)|done|..]; intros a.
      + intros [? ?]%Hasked. split; [by apply (registered_stable _ _ I G)|done].
      + intros ? [->|?]%(match_b_registers b); [lia|by apply Hhidden].
  Qed.

  (** A primary that [b] does not depose is the primary of [b], and of all since its own ballot. *)
  Lemma undeposed_stays a b : registered s a → primary (conf s a) ∉ deposed_by s b →
    primary (conf s a) ∉ deposed (matchmaker s) ∧ primary (conf s b) = primary (conf s a).
  Proof.
    intros Ha. pose proof (registered_proposed _ I _ Ha) as [_ ?]. unfold deposed_by.
    rewrite decide_False by lia. intros [Hkept Hnew]%not_elem_of_union. split; [done|].
    destruct (newest_registered _ I) as [|Hnewest]; [lia|].
    rewrite (replaced_deposed _ I a _ Ha Hnewest), elem_of_difference, !elem_of_singleton in Hnew
      by (done || lia).
    apply dec_stable. auto.
  Qed.

  Lemma keeps_deposed s' a b : cluster_step s s' → registered s' a → registered s' b → a ≤ b →
    primary (conf s' a) ∉ deposed (matchmaker s') → primary (conf s' b) = primary (conf s' a).
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    by_step Hstep; try exact (replaced_deposed _ I a b).
    - intros Ha Hb. rewrite !(conf_stable _ _ I G) by done. by apply (replaced_deposed _ I).
    - rewrite !match_b_registers. change (conf (recovery_effect s (MatchB b0))) with (conf s).
      intros [->|Ha] [->|Hb] Hle Hkept; [done|apply (registered_proposed _ I) in Hb; lia|..];
        destruct (undeposed_stays _ _ Ha Hkept); [done|by apply (replaced_deposed _ I)].
  Qed.

  Lemma keeps_unbroken s' a m b : cluster_step s s' →
    registered s' a → registered s' m → registered s' b → a ≤ m ≤ b →
    primary (conf s' a) ∈ members (conf s' b) → primary (conf s' m) = primary (conf s' a).
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G.
    by_step Hstep; try exact (unbroken_run _ I a m b).
    - intros Ha Hm Hb. rewrite !(conf_stable _ _ I G) by done. by apply (unbroken_run _ I).
    - rewrite !match_b_registers. change (conf (recovery_effect s (MatchB b0))) with (conf s).
      assert (∀ x, registered s x → x < b0) as Hold by (intros x ?%(registered_proposed _ I); lia).
      intros [->|Ha] Hm Hb Hle Hmember.
      { destruct Hm as [->|?%Hold]; [done|lia]. }
      destruct Hb as [->|Hb].
      + destruct (undeposed_stays a b0 Ha); [intros ?; by eapply elem_of_disjoint|].
        destruct Hm as [->|Hm]; [done|apply (replaced_deposed _ I); auto with lia].
      + destruct Hm as [->|Hm]; [apply Hold in Hb; lia|by apply (unbroken_run _ I a m b)].
  Qed.

  Theorem step_keeps_invariant s' : cluster_step s s' → invariant s'.
  Proof.
    intros Hstep. pose proof (step_grows _ _ Hfence I Hstep) as G. split.
    - intros b. by apply keeps_well_formed.
    - intros b. by apply keeps_registered_proposed.
    - intros b ?. by eapply (registered_stable _ _ I G), keeps_p1a.
    - intros b (? & ? & _)%keeps_started; [|done].
      rewrite (conf_stable _ _ I G) by done. eauto using registered_stable.
    - intros b Hb%keeps_served; [|done]. rewrite (source_stable _ _ G).
      + by apply (replicated_stable _ _ I G).
      + right. eapply (reached_started _ I), Hb.
    - intros b ?. by eapply (grows_served _ _ G), keeps_writes.
    - intros b c. by apply keeps_stop.
    - intros n. by apply keeps_copies.
    - intros n. etrans; [by apply keeps_copies|apply G].
    - intros n. by apply keeps_copies.
    - intros b n i. by apply keeps_indices.
    - intros b n c. by apply keeps_p1b.
    - intros b (? & _ & ?)%keeps_started; [|done]. by apply (designated_stable _ _ I G).
    - by apply keeps_newest.
    - intros c [? ?]%keeps_record; [|done]. eauto using final_stable.
    - by apply keeps_matchmaker.
    - intros b. by apply keeps_match_b.
    - intros a b. by apply keeps_deposed.
    - intros a m b. by apply keeps_unbroken.
  Qed.
End preservation.

Lemma initial_invariant `{!settings} : invariant initial_cluster.
Proof.
  assert (final initial_cluster blank) as Hblank by (repeat split; auto).
  split; unfold proposed, registered, started; cbn; intros;
    try (by eapply is_Some_None); try done; try lia; try (exfalso; by eapply is_Some_None).
  - apply Hblank.
  - split; [done|cbn; lia|done|]. by intros a _ []%is_Some_None.
Qed.
