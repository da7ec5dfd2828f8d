(** * The invariant of module Recovery, and the facts that no step takes back *)
From Durcut.Protocol Require Export Safety.

(** Turns the guards of a step, in the goal, into a conjunction. *)
Ltac open_guards := cbn [guards recovery_guards]; rewrite !Forall_cons; cbn [holds].

Section growth.
  Context `{!settings}.
  Implicit Types (s : cluster) (c : copy).

  (** A copy is a prefix of its ballot's write order, and has the hashes of that prefix. *)
  Record valid s c : Prop := {
    valid_ballot : ballot_of c = 0 ∨ started s (ballot_of c);
    valid_from : log (source s (ballot_of c)) `prefix_of` log c;
    valid_to : log c `prefix_of` written s (ballot_of c);
    valid_hashes k : hashes c k = hash (after (log c).*2 k) }.

  (** The blank copy, or all that a stopped ballot wrote. *)
  Definition final s c : Prop :=
    valid s c ∧ log c = written s (ballot_of c) ∧ (ballot_of c = 0 ∨ stopped s (ballot_of c)).

  (** Node [n] is fenced by [b], and [c] is as fresh as all that [n] did in lower ballots. *)
  Definition promised s (b : ballot) (n : node) c : Prop :=
    b ≤ seen_ballot s n ∧ ∀ a i, a < b → reached s a i n → as_fresh c a i.

  (** The matchmaker hides a ballot below [b] only behind one that has served, or the origin. *)
  Record accounts_for s (ask : gset ballot) (from : copy) (b : ballot) : Prop := {
    origin_final : final s from;
    origin_below : ballot_of from < b;
    asked_below a : a ∈ ask → registered s a ∧ a < b;
    nothing_hidden a : a < b → registered s a →
      a ∈ ask ∨ a ≤ ballot_of from ∨ ∃ g, g ∈ ask ∧ a < g ∧ g ∈ served s }.

  Definition recovery_quorum s (b : ballot) (Q : gset node) : Prop :=
    has_primary s Q b ∧ set_Forall (covers s Q) (prior s b).

  Record designated s (b : ballot) c : Prop := {
    designated_valid : valid s c;
    designated_below : ballot_of c < b;
    designated_origin : as_fresh c (ballot_of (origin_for s b)) (write_index (origin_for s b));
    designated_quorum : ∃ Q, recovery_quorum s b Q ∧ ∀ n, n ∈ Q → promised s b n c }.

  Record invariant s : Prop := {
    (* A ballot goes through its stages in order. *)
    proposed_well_formed b : proposed s b → well_formed_config (conf s b);
    registered_proposed b : registered s b → proposed s b ∧ 0 < b ≤ newest (matchmaker s);
    p1a_registered b : b ∈ sent_p1a s → registered s b;
    started_registered b : started s b →
      registered s b ∧ b ≤ ballot_of (copy_of s (leader (conf s b)));
    served_established b : b ∈ served s → replicated s b (write_index (source s b));
    writes_served b : sent_writes s b ≠ [] → b ∈ served s;
    stop_final b c : sent_stop s b = Some c → final s c ∧ ballot_of c = b ∧ b ∈ served s;
    (* Copies and indices tell the truth. *)
    copy_valid n : valid s (copy_of s n);
    copy_seen n : ballot_of (copy_of s n) ≤ seen_ballot s n;
    copy_index n : 0 < ballot_of (copy_of s n) →
      sent_index s (ballot_of (copy_of s n)) n = Some (write_index (copy_of s n));
    index_exists b n i : sent_index s b n = Some i →
      started s b ∧ n ∈ members (conf s b) ∧ b ≤ ballot_of (copy_of s n)
      ∧ i ≤ length (written s b) ∧ (n = primary (conf s b) → i = length (written s b));
    (* Promises are kept, and each ballot started from a quorum of them. *)
    p1b_promised b n c : sent_p1b s b n = Some c → valid s c ∧ ballot_of c < b ∧ promised s b n c;
    source_designated b : started s b → designated s b (source s b);
    (* The matchmaker hides nothing. *)
    newest_registered : newest (matchmaker s) = 0 ∨ registered s (newest (matchmaker s));
    record_final c : stop_record (matchmaker s) = Some c →
      final s c ∧ ballot_of c = newest (matchmaker s);
    matchmaker_accounts : accounts_for s (all_conf (matchmaker s)) (origin (matchmaker s))
                                       (S (newest (matchmaker s)));
    match_b_accounts b : registered s b → accounts_for s (prior s b) (origin_for s b) b;
    (* A node is primary for one unbroken run of ballots, and no member after it. *)
    replaced_deposed a b : registered s a → registered s b → a ≤ b →
      primary (conf s a) ∉ deposed (matchmaker s) → primary (conf s b) = primary (conf s a);
    unbroken_run a m b : registered s a → registered s m → registered s b → a ≤ m ≤ b →
      primary (conf s a) ∈ members (conf s b) → primary (conf s m) = primary (conf s a) }.

  (** One step of module Recovery: a named action, or its [Write]. *)
  Inductive cluster_step s : cluster → Prop :=
    | step_idle : cluster_step s s
    | step_recover a : Forall holds (recovery_guards s a) → cluster_step s (recovery_effect s a)
    | step_send b r : serving s b → cluster_step s (send s b r).

  (** What every step leaves alone. [grows_fenced] is what the fence is for. *)
  Record grows s s' : Prop := {
    grows_match_a b : proposed s b → sent_match_a s' b = sent_match_a s b;
    grows_match_b b : b ≤ newest (matchmaker s) → sent_match_b s' b = sent_match_b s b;
    grows_reconfig b : b = 0 ∨ started s b → sent_reconfig s' b = sent_reconfig s b;
    grows_writes b : sent_writes s b `prefix_of` sent_writes s' b;
    grows_ended b : b = 0 ∨ stopped s b → sent_writes s' b = sent_writes s b;
    grows_stopped b : stopped s b → stopped s' b;
    grows_served b : b ∈ served s → b ∈ served s';
    grows_seen n : seen_ballot s n ≤ seen_ballot s' n;
    grows_ballot n : ballot_of (copy_of s n) ≤ ballot_of (copy_of s' n);
    grows_reached b i n : reached s b i n → reached s' b i n;
    grows_fenced b i n : b < seen_ballot s n → reached s' b i n → reached s b i n }.

  Lemma reached_iff s b i n : reached s b i n ↔ ∃ j, sent_index s b n = Some j ∧ i ≤ j.
  Proof. unfold reached. destruct (sent_index s b n); naive_solver. Qed.

  Section consequences.
    Context s (I : invariant s).

    Lemma started_is_registered b : started s b → registered s b.
    Proof. apply I. Qed.

    Lemma registered_is_proposed b : registered s b → proposed s b.
    Proof. apply I. Qed.

    Lemma started_positive b : started s b → 0 < b.
    Proof. intros ?%started_is_registered%(registered_proposed _ I). lia. Qed.

    Lemma reached_started b i n : reached s b i n → started s b.
    Proof. intros (j & Hj & _)%reached_iff. by apply (index_exists _ I) in Hj as [? _]. Qed.

    Lemma served_started b : b ∈ served s → started s b.
    Proof. intros [Hp _]%(served_established _ I). by eapply reached_started. Qed.

    Lemma primary_member b : registered s b → primary (conf s b) ∈ members (conf s b).
    Proof. intros Hb%registered_is_proposed%(proposed_well_formed _ I). apply Hb. Qed.

    Lemma unstarted_silent b : ¬ started s b → sent_writes s b = [].
    Proof.
      intros Hb. apply dec_stable. by intros ?%(writes_served _ I)%served_started.
    Qed.

    Lemma written_zero : written s 0 = [].
    Proof.
      assert (¬ started s 0) as H0 by (intros ?%started_positive; lia).
      unfold written, source. rewrite unstarted_silent by done.
      by apply eq_None_not_Some in H0 as ->.
    Qed.

    (** A node's copy tells what it has sent in the copy's ballot. *)
    Lemma own_index n b : ballot_of (copy_of s n) = b → 0 < b →
      sent_index s b n = Some (write_index (copy_of s n)).
    Proof. intros <-. apply I. Qed.

    Lemma primary_holds_all b : 0 < b → ballot_of (copy_of s (primary (conf s b))) = b →
      log (copy_of s (primary (conf s b))) = written s b.
    Proof.
      intros Hb Hown. pose proof (own_index _ _ Hown Hb) as (_ & _ & _ & _ & Hi)%(index_exists _ I).
      destruct (valid_to _ _ (copy_valid _ I (primary (conf s b)))) as [rest Hrest].
      rewrite Hown in Hrest. specialize (Hi eq_refl). rewrite Hrest, app_length in Hi.
      destruct rest; [by rewrite Hrest, app_nil_r|simpl in Hi; lia].
    Qed.

    Lemma serving_holds_all b : serving s b → log (copy_of s (primary (conf s b))) = written s b.
    Proof.
      intros (Hb%served_started%started_positive & (_ & ? & _) & _). by apply primary_holds_all.
    Qed.
  End consequences.

  Lemma grows_refl s : grows s s.
  Proof. by split. Qed.

  Lemma step_grows s s' : fence_on = OnSeenBallot → invariant s → cluster_step s s' → grows s s'.
  Proof.
    intros Hfence I [|a Ha|b r Hb]; [apply grows_refl|..].
    - destruct a as [b c|b|b|n b|b Q d|n b|b|b|n b|b|b|n b|n]; cbn [recovery_guards] in Ha;
        split_guards Ha; unfold passes_fence in *; rewrite ?Hfence in *;
        unfold awaits, active in *; destruct_and?;
        (split; try done); unfold reached, stopped; cbn; intros; case_put; cbn;
        try done; try lia; try (by apply elem_of_union_r).
      + (* A ballot starts once. *)
        exfalso. destruct_or!; [lia|].
        match goal with Hb : started s _ |- _ => apply (started_registered _ I) in Hb end. lia.
      + destruct (sent_index s _ _) eqn:Hi; [|done]. apply (index_exists _ I) in Hi. lia.
      + destruct (sent_index s _ _) eqn:Hi; [|done]. apply (index_exists _ I) in Hi. lia.
      + destruct (sent_index s _ _) eqn:Hi; [|done]. cbn in *. rewrite app_length.
        rewrite (copy_index _ I) in Hi; [simplify_eq; lia|].
        eapply started_positive, (index_exists _ I); done.
    - pose proof Hb as (Hpos%(served_started _ I)%(started_positive _ I) & (_ & Hown & ?) & ?).
      pose proof (own_index _ I _ _ Hown Hpos) as Hi.
      (split; try done); unfold reached; cbn; intros; case_put; cbn; try done; try lia.
      + by apply prefix_app_r.
      + destruct_or!; [lia|done].
      + rewrite Hi in *. cbn in *. rewrite app_length. lia.
  Qed.

  Section stable.
    Context s s' (I : invariant s) (G : grows s s').

    Lemma conf_stable b : registered s b → conf s' b = conf s b.
    Proof. intros ?%(registered_is_proposed _ I). unfold conf. by rewrite (grows_match_a _ _ G). Qed.

    Lemma match_b_stable b : registered s b → sent_match_b s' b = sent_match_b s b.
    Proof. intros ?%(registered_proposed _ I). apply G. lia. Qed.

    Lemma registered_stable b : registered s b → registered s' b.
    Proof. intros Hb. unfold registered. by rewrite match_b_stable. Qed.

    Lemma prior_stable b : registered s b → prior s' b = prior s b.
    Proof. intros Hb. unfold prior. by rewrite match_b_stable. Qed.

    Lemma origin_stable b : registered s b → origin_for s' b = origin_for s b.
    Proof. intros Hb. unfold origin_for. by rewrite match_b_stable. Qed.

    Lemma started_stable b : started s b → started s' b.
    Proof. intros Hb. unfold started. rewrite (grows_reconfig _ _ G); auto. Qed.

    Lemma source_stable b : b = 0 ∨ started s b → source s' b = source s b.
    Proof. intros Hb. unfold source. by rewrite (grows_reconfig _ _ G). Qed.

    Lemma written_stable b : b = 0 ∨ started s b → written s b `prefix_of` written s' b.
    Proof.
      intros Hb. unfold written. rewrite source_stable by done. apply prefix_app.
      destruct (grows_writes _ _ G b) as [rest ->]. rewrite fmap_app. by apply prefix_app_r.
    Qed.

    Lemma valid_stable c : valid s c → valid s' c.
    Proof.
      intros [Hb Hfrom Hto Hhashes]. split; [|by rewrite source_stable| |done].
      - destruct Hb; auto using started_stable.
      - etrans; [done|by apply written_stable].
    Qed.

    Lemma final_stable c : final s c → final s' c.
    Proof.
      intros (Hc & Hlog & Hended). split_and!; [by apply valid_stable|..].
      - unfold written. by rewrite source_stable, (grows_ended _ _ G) by (done || apply Hc).
      - destruct Hended; [by left|right; by apply G].
    Qed.

    Lemma promised_stable b n c : promised s b n c → promised s' b n c.
    Proof.
      intros [Hseen Hfresh]. split; [pose proof (grows_seen _ _ G n); lia|].
      intros a i Ha Hi. apply Hfresh, (grows_fenced _ _ G); [done|lia|done].
    Qed.

    Lemma replicated_stable b i : replicated s b i → replicated s' b i.
    Proof.
      intros [Hp Hf]. unfold replicated, backups.
      rewrite conf_stable by eauto using started_is_registered, reached_started.
      split; [by apply G|]. etrans; [apply Hf|]. apply subseteq_size.
      intros n [? ?]%elem_of_filter. apply elem_of_filter. split; [by apply G|done].
    Qed.

    Lemma accounts_for_stable ask from b : b ≤ S (newest (matchmaker s)) →
      accounts_for s ask from b → accounts_for s' ask from b.
    Proof.
      intros Hb [Hfinal Hbelow Hasked Hhidden]. split; [by apply final_stable|done|..].
      - intros a [? ?]%Hasked. auto using registered_stable.
      - intros a Ha Hreg. unfold registered in Hreg. rewrite (grows_match_b _ _ G) in Hreg by lia.
        destruct (Hhidden a) as [?|[?|(g & ? & ? & ?%G)]]; eauto 6.
    Qed.

    Lemma designated_stable b c : registered s b → designated s b c → designated s' b c.
    Proof.
      intros Hb [Hvalid Hbelow Horigin (Q & [Hprimary Hcovers] & HQ)].
      assert (∀ a, a ∈ prior s b → conf s' a = conf s a) as Hconf.
      { intros a Ha. by eapply conf_stable, asked_below; [apply (match_b_accounts _ I b)|]. }
      split; [by apply valid_stable|done|by rewrite origin_stable|].
      exists Q. split; [|eauto using promised_stable].
      unfold recovery_quorum, has_primary, old_member. rewrite prior_stable, conf_stable by done.
      split.
      - intros (a & Ha & Hmember). apply Hprimary. exists a. by rewrite <-(Hconf a).
      - intros a Ha. unfold covers. rewrite Hconf by done. by apply Hcovers.
    Qed.
  End stable.
End growth.

(** For [auto]: a ballot that has served has started, and one that has started is registered. *)
#[export] Hint Extern 1 (registered ?s _) => apply (started_is_registered s); [assumption|] : core.
#[export] Hint Extern 1 (started ?s _) => apply (served_started s); [assumption|] : core.
