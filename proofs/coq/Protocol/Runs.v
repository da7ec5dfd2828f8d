(** * Runs of the system: one that works, and those that show each hypothesis is needed *)
From Durcut.Protocol Require Export Theorems.

(** f = 1. A page is its own hash, or its hash is its last eight bits. *)
Definition repaired : settings := Settings 1 (λ v, v) OnSeenBallot.
Definition fenced_on_ballot : settings := Settings 1 (λ v, v) OnBallot.
Definition short_hash : settings := Settings 1 (λ v, (v `mod` 256)%N) OnSeenBallot.

(** Node 1 becomes primary, with the backup 2. *)
Definition initialize : list system_action := Recover <$>
  [MatchA 1 (Config {[ 1; 2 ]} 1 1); MatchB 1; P1a 1; P1b 2 1; Reconfig 1 ∅ None; Join 2 1; Serve 1].

(** Node 3 takes over: it fences node 2, and then starts from the copy that 2 has reported. *)
Definition fence_backup : list system_action := Recover <$>
  [MatchA 2 (Config {[ 2; 3 ]} 3 3); MatchB 2; P1a 2; P1b 2 2].
Definition take_over : list system_action := Recover <$>
  [Reconfig 2 {[ 2 ]} (Some 2); Join 2 2; Serve 2].

Definition read_block (p b : nat) (k : block) : list system_action :=
  [InvokeIo b 0 (IoRead k); Execute p 0; Probe b; Recover (Replicate 2 b); RespondIo p 0].

Definition outcome `{!settings} (run : list system_action) : world :=
  default initial_world (steps initial_world run).

Lemma outcome_reached `{!settings} (next : option world) :
  (if next then true else false) = true → next = Some (default initial_world next).
Proof. by destruct next. Qed.

Local Ltac compute_run := apply outcome_reached; vm_compute; reflexivity.
Local Ltac by_computing := apply (bool_decide_unpack _); vm_compute; exact I.

Lemma own_hash_collision_free (S : settings) w : (∀ v, hash v = v) → collision_free w.
Proof. intros Hhash v v' _ _. by rewrite !Hhash. Qed.

(** ** A flush, a recovery and two reads

    The flushed 7 survives the crash of the primary, and the later 8 does not. *)
Definition write_flush_write : list system_action :=
  initialize
  ++ [InvokeIo 1 0 (IoWrite 0 7 false false); Execute 1 0; RespondIo 1 0;
      InvokeIo 1 0 IoFlush; Recover (Replicate 2 1); Recover (Replicate 2 1); RespondIo 1 0;
      InvokeIo 1 0 (IoWrite 1 8 false false); Execute 1 0; RespondIo 1 0; Recover (CrashNode 1)].
Definition flush_recover_read : list system_action :=
  write_flush_write ++ fence_backup ++ take_over ++ [FetchPage 3 0 2] ++ read_block 3 2 0 ++ read_block 3 2 1.

Theorem a_flush_survives_recovery : ∃ (S : settings) w old new,
  fence_on = OnSeenBallot ∧ Inj (=) (=) hash ∧ reachable w ∧ collision_free w
  ∧ seen_events w =
      [Invoke old (as_request (IoWrite 0 7 false false)); Respond old (Same (Value 0));
       Invoke old FlushRequest; Respond old (Same (Value 0));
       Invoke old (as_request (IoWrite 1 8 false false)); Respond old (Same (Value 0));
       Crash;
       Invoke new (as_request (IoRead 0)); Respond new (Same (Value 7));
       Invoke new (as_request (IoRead 1)); Respond new (Same (Value 0))]
  ∧ consistent DurableCut (history_of w).
Proof.
  exists repaired, (@outcome repaired flush_recover_read), (id_of (1, 0)), (id_of (3, 0)).
  assert (@reachable repaired (@outcome repaired flush_recover_read)) by (eexists; compute_run).
  pose proof (own_hash_collision_free repaired (@outcome repaired flush_recover_read) (λ _, eq_refl)).
  split_and!; [reflexivity|by intros ? ?|assumption..|vm_compute; reflexivity|].
  apply (@theorem_1 repaired); [reflexivity|assumption..].
Qed.

(** Just before the first read, both lemmas on durable cuts apply, and the cut is a proper one:
    node 2 has two of the three writes. *)
Section cut_premises.
  Local Existing Instance repaired.
  Local Notation before := (outcome (write_flush_write ++ fence_backup ++ [Recover (Reconfig 2 {[ 2 ]} (Some 2))])).

  Theorem cut_premises_are_met : ∃ (S : settings) (w : world) n b, let p := primary (conf w (era_ballot w)) in
    @fence_on S = OnSeenBallot ∧ @reachable S w ∧ @collision_free S w
    ∧ 0 < era_ballot w < b ∧ started w b ∧ primary (conf w b) ≠ p
    ∧ ballot_of (copy_of w n) = ballot_of (copy_of w p)
    ∧ 0 < write_index (copy_of w n) < write_index (copy_of w p)
    ∧ (∀ a i, primary (conf w a) = p → @replicated S w a i → i ≤ write_index (copy_of w n))
    ∧ is_cut_of_last_era (seen_events w) (log (@source S w (era_first w))).*2 (log (@source S w b)).*2.
  Proof.
    exists repaired, before, 2, 2. cbv zeta. assert (reachable before) as Hw by (eexists; compute_run).
    pose proof (own_hash_collision_free repaired before (λ _, eq_refl)) as Hfree.
    split_and!; [reflexivity|assumption|assumption|by_computing|by_computing|by_computing|by_computing
                |by_computing|by_computing|by_computing|..].
    - pose proof (sound_cluster _ (@reachable_sound repaired eq_refl _ Hw)) as Hinvariant. intros a i Hprimary Hi.
      pose proof (reached_started _ Hinvariant _ _ _ (proj1 Hi))
        as [_ Ha]%(started_is_registered _ Hinvariant)%(registered_proposed _ Hinvariant).
      replace (newest (matchmaker before)) with 2 in Ha by (vm_compute; reflexivity).
      assert (a = 1 ∨ a = 2) as [-> | ->] by lia; [|vm_compute in Hprimary; discriminate Hprimary].
      replace (write_index (copy_of before 2)) with 2 by (vm_compute; reflexivity).
      apply not_gt. intros Hlate. apply (replicated_le _ _ 3) in Hi; [|exact Hlate]. revert Hi.
      change (¬ replicated before 1 3). by_computing.
    - apply designated_is_durable_cut; [reflexivity|assumption|assumption|by_computing..].
  Qed.
End cut_premises.

(** ** A FUA write of 7 that is answered, and a read after a crash that returns something else *)

Definition fua_write : io := IoWrite 0 7 true false.
Definition fua_op : op := Op (Write 0 (Value 7) true false) 0 (Some 1%N).

Lemma cut_of_fua_write D : durable_cut [fua_op] D → D = [fua_op].
Proof.
  intros ([Hpart _] & Hdurable & _). specialize (Hdurable fua_op ltac:(by left) I (or_introl I)).
  apply submseteq_length in Hpart. destruct D as [|o [|]]; [by apply elem_of_nil in Hdurable| |cbn in Hpart; lia].
  by apply elem_of_list_singleton in Hdurable as ->.
Qed.

Lemma lost_fua_write (h : history) v (read := Op (Read 0 (Value v)) 3 (Some 4%N)) :
  eras (events h) = Some [[fua_op]; [read]] → v ≠ 7%N → violation DurableCut h.
Proof.
  intros Heras Hv. eexists. split; [done|]. intros (d & _ & Ds & Hcuts & Hlinearizable).
  apply Forall2_cons_inv_l in Hcuts as (D & ? & ->%cut_of_fua_write & ->%Forall2_nil_inv_l & ->).
  destruct (Hlinearizable 1 _ eq_refl) as (K & [[Hpart%submseteq_length _] Hread] & Ls & Horders & Hsees).
  specialize (Hread read ltac:(by left) I).
  destruct K as [|o [|]]; [by apply elem_of_nil in Hread| |cbn in Hpart; lia].
  apply elem_of_list_singleton in Hread as <-.
  apply Forall2_cons_inv_l in Horders as (L1 & ? & [->%Permutation_singleton_r _] & Horders & ->).
  apply Forall2_cons_inv_l in Horders as (L2 & ? & [->%Permutation_singleton_r _] & ->%Forall2_nil_inv_l & ->).
  destruct Hsees as (_ & [|[|[=]]] & _); done.
Qed.

(** R1: node 2 reports an empty copy to the new ballot, and then acknowledges the old one's write. *)
Definition r1_until_answer : list system_action :=
  initialize ++ [InvokeIo 1 0 fua_write; Execute 1 0] ++ fence_backup ++ [Recover (Replicate 2 1)].
Definition r1_until_serving : list system_action := r1_until_answer ++ RespondIo 1 0 :: take_over.
Definition r1_run : list system_action := r1_until_serving ++ read_block 3 2 0.

Theorem without_fence_not_crash_consistent : ∃ (S : settings) w,
  fence_on = OnBallot ∧ reachable w ∧ collision_free w
  ∧ violation DurableCut (history_of w) ∧ ¬ consistent DurableCut (history_of w).
Proof.
  exists fenced_on_ballot, (@outcome fenced_on_ballot r1_run).
  assert (violation DurableCut (history_of (@outcome fenced_on_ballot r1_run))).
  { apply (lost_fua_write _ 0); [vm_compute; reflexivity|done]. }
  split_and!; [reflexivity|eexists; compute_run|by apply own_hash_collision_free|assumption|].
  by apply violation_not_consistent.
Qed.

(** With the fence, that run cannot happen. *)
Theorem fence_stops_r1 : @steps repaired (@initial_world repaired) r1_until_answer = None.
Proof. vm_compute. reflexivity. Qed.

Section r1.
  Local Existing Instance fenced_on_ballot.
  Local Notation serving_again := (outcome r1_until_serving).

  Lemma r1_reachable : reachable serving_again.
  Proof. eexists. compute_run. Qed.

  Lemma r1_started : started serving_again 2.
  Proof. by_computing. Qed.

  Lemma r1_starts_empty : log (source serving_again 2) = [].
  Proof. vm_compute. reflexivity. Qed.

  Theorem without_fence_recovery_loses : ∃ (S : settings) w b,
    @fence_on S = OnBallot ∧ @reachable S w ∧ started w b ∧ ¬ @designated_holds_prefix S w b.
  Proof.
    exists fenced_on_ballot, serving_again, 2. split_and!; [reflexivity|apply r1_reachable|apply r1_started|].
    intros Hholds. destruct (Hholds 1) as [_ Hkeeps]; [by_computing|lia|lia|].
    specialize (Hkeeps 1 ltac:(by_computing)). apply prefix_length in Hkeeps. vm_compute in Hkeeps. lia.
  Qed.

  Theorem without_fence_no_durable_cut : ∃ (S : settings) w b,
    @fence_on S = OnBallot ∧ @reachable S w ∧ @collision_free S w ∧ 0 < era_ballot w < b ∧ started w b
    ∧ primary (conf w b) ≠ primary (conf w (era_ballot w))
    ∧ ¬ is_cut_of_last_era (seen_events w) (log (@source S w (era_first w))).*2 (log (@source S w b)).*2.
  Proof.
    exists fenced_on_ballot, serving_again, 2.
    split_and!; [reflexivity|apply r1_reachable|by apply own_hash_collision_free|by_computing..|].
    assert (eras (seen_events serving_again) = Some ([] ++ [[fua_op]])) as Heras by (vm_compute; reflexivity).
    intros (Es & E & P & R & Hlast & [_ Hpart _ _] & Hcut & Hrun). rewrite Heras in Hlast.
    apply (inj Some), app_inj_tail in Hlast as [_ <-]. apply cut_of_fua_write in Hcut.
    specialize (Hrun 0%N). rewrite r1_starts_empty in Hrun.
    replace (log (source serving_again (era_first serving_again))) with (@nil (ballot * io)) in Hrun
      by (vm_compute; reflexivity). clear Heras.
    destruct P as [|o P _] using rev_ind; [done|].
    assert (o ∈ [fua_op]) as ->%elem_of_list_singleton.
    { eapply elem_of_submseteq, Hpart. rewrite !elem_of_app. left. right. by left. }
    rewrite run_app in Hrun. discriminate Hrun.
  Qed.

  Theorem without_fence_acknowledged_write_lost : ∃ (S : settings) w p i j run w',
    @fence_on S = OnBallot ∧ @reachable S w ∧ jobs w p !! i = Some j ∧ synchronous (io_of j)
    ∧ @steps S w (RespondIo p i :: run) = Some w'
    ∧ ¬ @held_ever_after S w' (take (index j) (log (copy_of w p))) (io_of j).
  Proof.
    exists fenced_on_ballot, (outcome r1_until_answer), 1, 0, (Job fua_write 1 0 (Some 0%N)), take_over.
    eexists. split_and!; [reflexivity|eexists; compute_run|vm_compute; reflexivity|exact I|compute_run|].
    intros (t & Hlast & Hheld). vm_compute in Hlast. injection Hlast as <-.
    specialize (Hheld 2 ltac:(lia) ltac:(by_computing)). apply prefix_length in Hheld.
    vm_compute in Hheld. lia.
  Qed.

  Lemma answered_after run w p i :
    from_option (λ w', if step w' (RespondIo p i) then true else false) false (steps w run) = true →
    ¬ never_answered w p i.
  Proof.
    intros Hanswer Hnever. specialize (Hnever run). destruct (steps w run) as [w'|]; [|done].
    cbn [from_option] in Hanswer. by rewrite (Hnever w') in Hanswer.
  Qed.

  Local Notation replaced := (outcome (initialize ++ fence_backup ++ take 1 take_over)).

  Theorem without_fence_deposed_answers : ∃ (S : settings) w b e i r w',
    @fence_on S = OnBallot ∧ @reachable S w ∧ b < e ∧ started w e
    ∧ primary (conf w b) ≠ primary (conf w e) ∧ synchronous r ∧ @step S w (InvokeIo b i r) = Some w'
    ∧ ¬ @never_answered S w' (primary (conf w b)) i.
  Proof.
    exists fenced_on_ballot, replaced, 1, 2, 0, fua_write,
      (default initial_world (step replaced (InvokeIo 1 0 fua_write))).
    split_and!; [reflexivity|eexists; compute_run|by_computing|by_computing|by_computing|exact I|compute_run|].
    apply (answered_after [Execute 1 0; Recover (Replicate 2 1)]). vm_compute. reflexivity.
  Qed.
End r1.

(** With the fence, but a hash under which 263 passes for 7. *)
Definition collision_run : list system_action :=
  initialize ++ [InvokeIo 1 0 fua_write; Execute 1 0; Recover (Replicate 2 1); RespondIo 1 0]
  ++ fence_backup ++ take_over ++ [Tamper 3 0 263] ++ read_block 3 2 0.

Theorem with_collision_not_crash_consistent : ∃ (S : settings) w,
  fence_on = OnSeenBallot ∧ reachable w
  ∧ violation DurableCut (history_of w) ∧ ¬ consistent DurableCut (history_of w).
Proof.
  exists short_hash, (@outcome short_hash collision_run).
  assert (violation DurableCut (history_of (@outcome short_hash collision_run))).
  { apply (lost_fua_write _ 263); [vm_compute; reflexivity|done]. }
  split_and!; [reflexivity|eexists; compute_run|assumption|]. by apply violation_not_consistent.
Qed.

(** A prefix that lacks an acknowledged synchronous write is no durable cut. *)
Theorem short_prefix_is_no_cut : ∃ E P R,
  well_formed E ∧ write_order E (P ++ R) ∧ ¬ durable_cut E (cut_of E P).
Proof.
  exists [fua_op], [], [fua_op]. split_and!; [|apply distinct_write_order|by intros ?%cut_of_fua_write].
  - by intros o t ->%elem_of_list_singleton [= <-].
  - repeat constructor.
  - intros o ->%elem_of_list_singleton. split; [by left|by intros []].
  - done.
Qed.
