(** * The invariant of requests in flight, and of the era *)
From Durcut.Protocol Require Export Recovery.

Section replication.
  Context `{!settings} (Hfence : fence_on = OnSeenBallot).
  Local Notation primary_of s b := (primary (conf s b)).

  (** A read waits for a page with the hash that the log prescribes. A write stands in the log. *)
  Record job_valid (s : cluster) (p : node) (j : job) : Prop := {
    job_index : index j ≤ write_index (copy_of s p);
    job_expected k : io_of j = IoRead k →
      expected j = hash (after (take (index j) (log (copy_of s p)).*2) k);
    job_result v : reads (io_of j) → result j = Some v → hash v = expected j;
    job_written : ¬ reads (io_of j) → ∃ i t,
      index j = S i ∧ log (copy_of s p) !! i = Some (t, io_of j) ∧ t ∈ served s ∧ primary_of s t = p }.

  Record sound (w : world) : Prop := {
    sound_cluster :> invariant w;
    sound_jobs p i j : jobs w p !! i = Some j →
      job_valid w p j ∧ ∃ b, b ∈ served w ∧ primary_of w b = p ∧ b ≤ era_ballot w;
    sound_era : observed w = Observer [] 0 0 ∅ ∨ (era_ballot w ∈ served w ∧ era_first w ∈ served w);
    sound_writers b : sent_writes w b ≠ [] →
      0 < era_ballot w ∧ (b ≤ era_ballot w ∨ primary_of w b = primary_of w (era_ballot w)) }.

  Lemma step_inversion w a w' : step w a = Some w' →
    Forall holds (guards w a) ∧ w' = World (effect w a) (observe w w a).
  Proof. unfold step. case_decide; by intros [= <-] || done. Qed.

  Lemma effect_steps (s : state) a : Forall holds (guards s a) → cluster_step s (effect s a).
  Proof.
    destruct a as [a|b i r|b|p i|p i|n k m|n k v]; try (intros _; exact (step_idle _)).
    - intros Ha. apply (step_recover s a). destruct a; try done. by apply Forall_app in Ha as [? _].
    - open_guards. intros [? _]. cbn. destruct (reads r); by constructor.
    - open_guards. intros [? _]. by apply (step_send s b).
  Qed.

  (** The write that an action sends, and in which ballot. *)
  Definition sends (a : system_action) : option (ballot * io) :=
    match a with
    | InvokeIo b _ r => if reads r then None else Some (b, r)
    | Probe b => Some (b, IoFlush)
    | _ => None
    end.

  Lemma effect_sends (s : state) a :
    match sends a with
    | Some (b, r) => cluster_of (effect s a) = send s b r
    | None => sent_writes (effect s a) = sent_writes s
    end.
  Proof. destruct a as [[]|b i r| | | | |]; try done. cbn. by destruct (reads r). Qed.

  Section one_step.
    Context (s : state) (a : system_action) (I : invariant s) (Ha : Forall holds (guards s a)).

    Lemma effect_grows : grows s (effect s a).
    Proof. by apply step_grows, effect_steps. Qed.

    Lemma effect_invariant : invariant (effect s a).
    Proof. by eapply step_keeps_invariant, effect_steps. Qed.

    Lemma effect_log e (p := primary_of s e) : e ∈ served s →
      log (copy_of (effect s a) p)
      = log (copy_of s p) ++ filter (λ x, primary_of s x.1 = p) (option_list (sends a)).
    Proof.
      intros He. pose proof (effect_sends s a) as Hsends. destruct (sends a) as [[b r]|].
      - rewrite Hsends. cbn. unfold put. fold p.
        repeat case_decide; rewrite ?app_nil_r; cbn; congruence.
      - rewrite app_nil_r. apply primary_log_unchanged; auto using effect_grows, effect_invariant.
    Qed.

    Lemma job_valid_stable e j : e ∈ served s → job_valid s (primary_of s e) j →
      job_valid (effect s a) (primary_of s e) j.
    Proof.
      intros He [Hindex Hexpected Hresult Hwritten]. split; rewrite ?effect_log by done; [..|done|].
      - rewrite app_length. lia.
      - by rewrite fmap_app, take_app_le by (by rewrite fmap_length).
      - intros (i & t & ? & ? & Ht & ?)%Hwritten. exists i, t.
        rewrite (served_conf_stable _ _ I effect_grows) by done.
        split_and!; [done|by apply lookup_app_l_Some|by apply effect_grows|done].
    Qed.
  End one_step.

  Lemma new_job_io s p r : io_of (new_job s p r) = r.
  Proof. by destruct r. Qed.

  Lemma new_job_index s p r :
    index (new_job s p r) = if reads r then write_index (copy_of s p) else S (write_index (copy_of s p)).
  Proof. by destruct r. Qed.

  Lemma new_job_valid (s : state) b i r (p := primary_of s b) :
    invariant s → Forall holds (guards s (InvokeIo b i r)) →
    job_valid (effect s (InvokeIo b i r)) p (new_job s p r).
  Proof.
    intros I Ha. assert (b ∈ served s) as Hb by (revert Ha; open_guards; by intros [[] _]).
    destruct (reads r) eqn:Hr.
    - destruct r as [k| |]; [|done..]. split; [done| |done|by intros []]. intros ? [= <-]. cbn.
      rewrite take_ge by (by rewrite fmap_length). apply (copy_valid _ I).
    - pose proof (effect_log s _ I Ha b Hb) as Hlog. cbn [sends] in Hlog. rewrite Hr in Hlog.
      cbn [option_list option_rect] in Hlog. rewrite filter_cons_True, filter_nil in Hlog by done.
      split; unfold p; rewrite ?new_job_io, ?new_job_index, ?Hr, ?Hlog; [|by intros ? ->|done|].
      + rewrite app_length. cbn. lia.
      + intros _. eexists _, b. rewrite list_lookup_middle by done. cbn. by rewrite Hr.
  Qed.

  Lemma observe_era s o a : era_ballot (observe s o a)
    = match a with InvokeIo b _ _ => era_ballot o `max` b | _ => era_ballot o end.
  Proof. destruct a; cbn; repeat case_match; cbn; lia. Qed.

  Lemma jobs_after (s : state) a p i j : jobs (effect s a) p !! i = Some j →
    jobs s p !! i = Some j
    ∨ (∃ b r, a = InvokeIo b i r ∧ p = primary_of s b ∧ j = new_job s p r)
    ∨ (a = Execute p i ∧ j = finished s p (job_in s p i)).
  Proof.
    destruct a; try (by left); cbn; case_put; try (by left).
    - intros [[<- <-]|[_ ?]]%lookup_insert_Some; eauto 8.
    - intros [[<- <-]|[_ ?]]%lookup_insert_Some; auto.
    - intros [_ ?]%lookup_delete_Some. auto.
  Qed.

  Lemma step_keeps_jobs (w : world) a p i j : sound w → Forall holds (guards w a) →
    jobs (effect w a) p !! i = Some j →
    job_valid (effect w a) p j ∧ ∃ b, b ∈ served w ∧ primary_of w b = p ∧ b ≤ era_ballot (observe w w a).
  Proof.
    intros S Ha. rewrite observe_era.
    intros [[Hj (b & Hb & <- & ?)]%(sound_jobs _ S)|[(b & r & -> & -> & ->)|[-> ->]]]%jobs_after.
    - split; [by apply job_valid_stable; [apply S|..]|]. exists b. destruct a; auto with lia.
    - split; [by apply new_job_valid; [apply S|]|]. revert Ha. open_guards. intros [[] _]. eauto with lia.
    - revert Ha. open_guards. unfold job_in. intros ([_ [j Hj]] & _ & _ & Hintact & _).
      rewrite Hj in *. apply (sound_jobs _ S) in Hj as [[] ?]. split; [|done]. split; try done.
      unfold intact in Hintact. cbn in *. destruct (io_of j); [|done..]. by intros ? _ [= <-].
  Qed.

  Lemma step_keeps_sound w a w' : sound w → step w a = Some w' → sound w'.
  Proof.
    intros S [Ha ->]%step_inversion. pose proof (sound_cluster _ S) as I.
    pose proof (effect_grows w a I Ha) as G. pose proof (served_conf_stable _ _ I G) as Hconf.
    assert (observe w w a = Observer [] 0 0 ∅
            ∨ (era_ballot (observe w w a) ∈ served w ∧ era_first (observe w w a) ∈ served w)) as Hera.
    { pose proof (sound_era _ S) as Hera. destruct a as [|b i r| | |p i| |]; try done; cbn.
      - right. revert Ha. open_guards. intros [[Hb _] _]. case_decide as H0; [done|].
        destruct Hera as [Hera|[]]; [by rewrite Hera in H0|].
        repeat case_match; try done. split; [by apply Nat.max_case|done].
      - case_decide as Hopen; [|done]. destruct Hera as [Hera|]; [by rewrite Hera in Hopen|by right]. }
    split; cbn [state_of observed].
    - by apply effect_invariant.
    - intros p i j [? (b & Hb & ? & ?)]%step_keeps_jobs; [|done..]. split; [done|].
      exists b. rewrite Hconf by done. split_and!; [by apply G|done..].
    - by destruct Hera as [|[?%G ?%G]]; [left|right].
    - intros b Hb.
      cut (b ∈ served w ∧ 0 < era_ballot (observe w w a) ∧ (b ≤ era_ballot (observe w w a)
             ∨ primary_of w b = primary_of w (era_ballot (observe w w a)))).
      { intros (? & Hpositive & ?). destruct Hera as [Hera|[? _]]; [rewrite Hera in Hpositive; cbn in *; lia|].
        by rewrite !Hconf. }
      (* A primary that has taken a request is the era's, or its ballots are below the era's. *)
      assert (∀ e, b ∈ served w → e ∈ served w → primary_of w e = primary_of w b →
                e ≤ era_ballot (observe w w a) → b ∈ served w ∧ 0 < era_ballot (observe w w a)
                ∧ (b ≤ era_ballot (observe w w a)
                   ∨ primary_of w b = primary_of w (era_ballot (observe w w a)))) as Hrun.
      { intros e ? He Hsame Hle. pose proof (started_positive _ I e ltac:(auto)).
        destruct Hera as [Hera|[? _]]; [rewrite Hera in Hle; cbn in Hle; lia|].
        split_and!; [done|lia|]. destruct (le_lt_dec b (era_ballot (observe w w a))); [by left|right].
        rewrite <-Hsame. symmetry. apply (between_same_primary _ I e _ b); auto with lia. }
      assert (era_ballot w ≤ era_ballot (observe w w a)) by (rewrite observe_era; destruct a; lia).
      destruct (decide (sent_writes w b = [])) as [Hnil|Hold].
      + destruct a as [[]|b' i r|b'| | | |]; try done.
        * assert (b' = b) as -> by (revert Hb; cbn; destruct (reads r); cbn; by case_put).
          revert Ha. open_guards. intros [[? _] _]. apply (Hrun b); [done..|]. rewrite observe_era. lia.
        * assert (b' = b) as -> by (revert Hb; cbn; by case_put).
          revert Ha. open_guards.
          intros ([? _] & (? & ([i j] & _ & Hj%elem_of_map_to_list)%elem_of_list_fmap & _)%Exists_exists & _).
          apply (sound_jobs _ S) in Hj as (_ & e & ? & ? & ?). by apply (Hrun e).
      + pose proof (writes_served _ I _ Hold). destruct (sound_writers _ S b Hold) as [Hpositive [|]].
        * apply (Hrun b); auto with lia.
        * destruct (sound_era _ S) as [Hfresh|[? _]]; [rewrite Hfresh in Hpositive; cbn in Hpositive; lia|].
          by apply (Hrun (era_ballot w)).
  Qed.

  Lemma initial_sound : sound initial_world.
  Proof. split; [apply initial_invariant|done|by left|done]. Qed.

  Lemma steps_induction (P : world → Prop) w run w' :
    (∀ w a w', P w → step w a = Some w' → P w') → P w → steps w run = Some w' → P w'.
  Proof.
    intros Hstep. revert w. induction run as [|a run IH]; intros w Hw; [by intros [= <-]|].
    intros (? & ? & ?)%bind_Some. eauto.
  Qed.

  Theorem reachable_sound w : reachable w → sound w.
  Proof. intros [run Hrun]. eapply steps_induction, Hrun; [apply step_keeps_sound|apply initial_sound]. Qed.
End replication.
