(** * [linux] and [strict] hold exactly if, at some levels, every lane passes *)
From Durcut Require Export Certify.Assemble.

Lemma write_cache_of_lanes strict d Ls :
  Forall (uncurry covers_flushes) Ls → (∀ b, cache_passes strict (d b) (lane_of b Ls)) →
  write_cache strict d Ls.*2.
Proof.
  intros Hcovers. revert d. induction Hcovers as [|[F E] Ls HF _ IH]; intros d Hlanes; [done|].
  destruct (finite_choice
    (λ b '(stable, lost), cached strict F (d b) (on_block b E) stable lost
                          ∧ cache_passes strict (final (d b) stable) (lane_of b Ls))
    (touched ((F, E) :: Ls).*2) (λ _, ([], []))) as [choice Hchoice].
  { intros b. destruct (Hlanes b) as (stable & lost & Hb). by exists (stable, lost). }
  { intros b Hb. destruct (Hlanes b) as (stable & lost & Hera & Hlater).
    assert (stable ++ lost = []) as [-> ->]%app_eq_nil; [|done].
    destruct Hera as [[[[Hsub _] _] _] _]. simpl in Hsub.
    rewrite (untouched_is_empty _ _ _ Hb) in Hsub by left. by apply submseteq_nil_r. }
  set (order b := (choice b).1 ++ (choice b).2).
  assert (∀ b, cached strict F (d b) (on_block b E) (choice b).1 (choice b).2) as Hcached.
  { intros b. specialize (Hchoice b). destruct (choice b). tauto. }
  assert (∀ b, part_of (on_block b E) (order b)) as Hparts by (intros b; apply Hcached).
  assert (within F (joined E order)) as Hwithin.
  { apply within_joined; [done..|]. intros b. apply Hcached. }
  exists (joined E order), (λ b, final (d b) (choice b).1). split_and!.
  - apply completion_joined; [done|]. intros b. apply Hcached.
  - intros b. exists (order b). rewrite on_block_joined by done.
    destruct (Hcached b) as ((_ & Htime & Hlegal) & _ & Hlost).
    assert (Forall (λ o, block_of o = Some b) (order b)) as Hblock.
    { apply Forall_forall. by apply (part_block E). }
    split_and!; [done|by apply (reads_see_writes_is_legal b)|].
    intros _. exists (choice b).1, (choice b).2. split_and!; [done|..].
    + rewrite Forall_forall in Hlost. intros w Hw [Hwrite Hrequired]. apply (Hlost w Hw).
      split; [done|]. destruct Hrequired as [?|(f & ? & ? & ?)]; eauto using within_precedes.
    + symmetry. apply run_is_final. by apply Forall_app in Hblock as [? _].
  - apply IH. intros b. specialize (Hchoice b). destruct (choice b). tauto.
Qed.

Lemma lanes_of_write_cache strict d Es :
  write_cache strict d Es →
  ∃ Ls, levelled Ls Es ∧ attained Ls ∧ ∀ b, cache_passes strict (d b) (lane_of b Ls).
Proof.
  revert d. induction Es as [|E Es IH]; intros d.
  { intros _. exists []. repeat split; constructor. }
  intros (K & next & HK & Hblocks & (Ls & [<- Hcovers] & Hattained & Hlater)%IH).
  exists ((level K, E) :: Ls). split_and!.
  { split; [done|]. constructor; [|done]. by apply covers_flushes_level, completion_durable_cut. }
  { constructor; [|done]. apply level_in_levels_of, HK. }
  intros b. destruct (Hblocks b) as (os & [Hperm Htime] & Hreads & Hsurvives).
  pose proof (order_on_block _ _ _ Hperm) as Hblock.
  assert (explains (d b) (on_block b E) os ∧ within (level K) os) as [Hexplains Hwithin].
  { split; [split_and!|].
    - rewrite Hperm. by apply completion_on_block.
    - done.
    - by apply (reads_see_writes_is_legal b).
    - unfold within. rewrite Hperm. apply within_on_block, within_level. }
  destruct Ls as [|L Ls].
  - exists os, []. unfold cached. by rewrite app_nil_r.
  - destruct Hsurvives as (stable & lost & -> & Hlost & Hnext); [done|].
    exists stable, lost. split; [split_and!; [done..|]|].
    + apply Forall_forall. intros w Hw [Hwrite Hrequired]. apply (Hlost w Hw). split; [done|].
      destruct Hrequired; auto using responded_before_level.
    + apply Forall_app in Hblock as [Hblock _]. rewrite <-(run_is_final b), <-Hnext by done.
      apply Hlater.
Qed.
