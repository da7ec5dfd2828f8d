(** * The idea of Rollbaccine, without the machines

    Module LogDevice of specs/rollbaccine, with the history that it shows. Writes are numbered as
    they are invoked, and a crash keeps a prefix of them. Such a device is [Strict]. *)
From Durcut.Protocol Require Export Prefix.

Record device := Device {
  base : list io;        (* the log that this era started from *)
  device_log : list io;
  durable : nat;         (* how much of it no crash may take *)
  pending : request_id → option (io * option nat) }. (* with its index, unless it is ignored *)

Definition appended (L : list io) (r : io) : list io := if reads r then L else L ++ [r].

(** The answer to a read, like that to a synchronous write, promises all writes up to its index. *)
Inductive behaves : list event → device → Prop :=
  | behaves_init : behaves [] (Device [] [] 0 (λ _, None))
  | behaves_invoke es B L n jobs id r :
      behaves es (Device B L n jobs) → jobs id = None →
      behaves (es ++ [Invoke id (as_request r)])
              (Device B (appended L r) n (put id (Some (r, Some (length (appended L r)))) jobs))
  | behaves_ignore es B L n jobs id r :
      behaves es (Device B L n jobs) → jobs id = None →
      behaves (es ++ [Invoke id (as_request r)]) (Device B L n (put id (Some (r, None)) jobs))
  | behaves_pad es B L n jobs :
      behaves es (Device B L n jobs) → behaves es (Device B (L ++ [IoFlush]) n jobs)
  | behaves_respond es B L n jobs id r i v :
      behaves es (Device B L n jobs) → jobs id = Some (r, Some i) →
      (∀ k, r = IoRead k → v = after (take i L) k) →
      behaves (es ++ [Respond id (Same (Value v))])
              (Device B L (if reads r || synchronous r then n `max` i else n) (put id None jobs))
  | behaves_crash es B L n jobs kept :
      behaves es (Device B L n jobs) → kept `prefix_of` L → n ≤ length kept →
      behaves (es ++ [Crash]) (Device kept kept (length kept) (λ _, None)).

Definition action_of (r : io) (held : disk) : action :=
  match r with
  | IoRead k => Read k (held k)
  | IoWrite k v fua preflush => Write k (Value v) fua preflush
  | IoFlush => Flush
  end.

(** ** An era's operations in the order of invocation, each with its index

    A read carries the value that it is going to return. *)
Inductive ordered (B : list io) : list (op * nat) → list io → Prop :=
  | ordered_nil : ordered B [] B
  | ordered_pad T L : ordered B T L → ordered B T (L ++ [IoFlush])
  | ordered_snoc T L o r :
      ordered B T L → act o = action_of r (disk_of L) → (∀ x, x ∈ T → invoked_first x.1 o) →
      ordered B (T ++ [(o, length (appended L r))]) (appended L r).

Lemma appended_prefix L r : L `prefix_of` appended L r.
Proof. unfold appended. destruct (reads r); [done|by apply prefix_app_r]. Qed.

Lemma take_appended L r i : i ≤ length L → take i (appended L r) = take i L.
Proof. intros ?. destruct (appended_prefix L r) as [? ->]. by apply take_app_le. Qed.

Lemma after_snoc L r k : after (L ++ [r]) k = overwrite k (after L k) r.
Proof. unfold after. by rewrite foldl_app. Qed.

Section ordered.
  Context (B : list io).

  Lemma ordered_sorted T L : ordered B T L → StronglySorted invoked_first T.*1.
  Proof.
    induction 1 as [| |T L o r _ IH _ Hlast]; [constructor|done|]. rewrite fmap_app.
    apply StronglySorted_app_iff. split_and!; [done|repeat constructor|].
    intros ? ? (x & -> & ?)%elem_of_list_fmap ->%elem_of_list_singleton. auto.
  Qed.

  Lemma ordered_runs T L : ordered B T L →
    reads_see_writes (disk_of B) T.*1 ∧ ∀ k, run (disk_of B) T.*1 k = disk_of L k.
  Proof.
    induction 1 as [|T L _ [? IH]|T L o r _ [? IH] Hact _]; [done|..].
    - split; [done|]. intros k. unfold disk_of at 2. rewrite after_snoc. apply IH.
    - rewrite fmap_app, reads_see_writes_app. cbn [fmap list_fmap fst reads_see_writes]. split_and!; try done.
      + rewrite Hact. destruct r; cbn [action_of]; [right; right; by rewrite IH|done..].
      + intros k. unfold run. rewrite foldl_app. cbn [foldl]. unfold perform at 1.
        fold (run (disk_of B) T.*1). rewrite Hact, IH. unfold disk_of, appended.
        destruct r; cbn [reads action_of]; rewrite ?after_snoc; cbn [overwrite]; by repeat case_decide.
  Qed.

  Lemma ordered_reads T L o i : ordered B T L → (o, i) ∈ T →
    i ≤ length L ∧ ∀ k c, act o = Read k c → c = disk_of (take i L) k.
  Proof.
    induction 1 as [|T L _ IH|T L o' r _ IH Hact _]; [by rewrite elem_of_nil|..].
    - intros [? ?]%IH. rewrite take_app_le, app_length by done. split; [lia|done].
    - intros [[? ?]%IH|[= -> ->]%elem_of_list_singleton]%elem_of_app.
      + rewrite take_appended by done. pose proof (prefix_length _ _ (appended_prefix L r)).
        split; [lia|done].
      + split; [done|]. rewrite Hact, firstn_all. by destruct r; intros ? ? [= <- <-].
  Qed.

  (** Each prefix of the log is what some prefix of the operations leaves. *)
  Lemma ordered_split T L i : ordered B T L → length B ≤ i →
    ∃ P R, T = P ++ R ∧ (∀ x, x ∈ R → i < x.2) ∧ ∀ k, run (disk_of B) P.*1 k = disk_of (take i L) k.
  Proof.
    intros HT Hi.
    assert (∀ T L, ordered B T L → length L ≤ i → ∃ P R, T = P ++ R ∧ (∀ x, x ∈ R → i < x.2)
              ∧ ∀ k, run (disk_of B) P.*1 k = disk_of (take i L) k) as Hwhole.
    { intros T' L' [_ ?]%ordered_runs ?. exists T', []. rewrite app_nil_r, take_ge by done.
      split_and!; [done|by intros ? []%elem_of_nil|done]. }
    induction HT as [|T L HT IH|T L o r HT IH Hact Hlast]; [by apply Hwhole; [constructor|]|..].
    - destruct (decide (i ≤ length L)); [by rewrite take_app_le|].
      apply Hwhole; [by constructor|rewrite app_length; cbn; lia].
    - destruct (decide (length (appended L r) ≤ i)) as [|Hlt]; [by apply Hwhole; [constructor|]|].
      destruct IH as (P & R & -> & HR & Hrun). eexists P, (R ++ [_]). rewrite app_assoc, take_appended.
      + split_and!; [done| |done]. intros x [| ->%elem_of_list_singleton]%elem_of_app; [auto|cbn; lia].
      + unfold appended in Hlt. destruct (reads r); rewrite ?app_length in Hlt; cbn in Hlt; lia.
  Qed.

  Lemma ordered_answer T L o i t : ordered B T L → (o, i) ∈ T →
    ∃ T', ordered B T' L ∧ ∀ x, x ∈ T' ↔ x = (Op (act o) (invoked o) (Some t), i)
                                        ∨ (x ∈ T ∧ invoked x.1 ≠ invoked o).
  Proof.
    induction 1 as [|T L _ IH|T L last r HT IH Hact Hlast]; [by rewrite elem_of_nil|..].
    { intros (T' & ? & ?)%IH. exists T'. by split; [constructor|]. }
    unfold invoked_first in Hlast. intros [Ho|[= <- ->]%elem_of_list_singleton]%elem_of_app.
    - destruct (IH Ho) as (T' & HT' & Hin). apply Hlast in Ho. cbn in Ho. eexists. split.
      + apply (ordered_snoc _ T' L last r); [done..|]. by intros x [->|[?%Hlast _]]%Hin.
      + intros x. rewrite !elem_of_app, elem_of_list_singleton, Hin. split; [|tauto].
        intros [| ->]; [tauto|right]. split; [auto|cbn; lia].
    - eexists. split; [by apply (ordered_snoc _ T L (Op (act o) (invoked o) (Some t)) r)|].
      intros x. rewrite !elem_of_app, !elem_of_list_singleton. split.
      + intros [Hx|]; [right|by left]. split; [by left|]. apply Hlast in Hx. lia.
      + intros [|[[| ->] ?]]; by auto.
  Qed.
End ordered.

(** ** The recording of a device's history *)

Definition era_of (C : list call) : era := flat_map operations C.

Record tracks (s : recording) (d : device) (T : list (op * nat)) : Prop := {
  tracks_order : ordered (base d) T (device_log d);
  tracks_base : length (base d) ≤ durable d;
  tracks_past x : x ∈ T → (invoked x.1 < now s)%N;
  tracks_flight_past id p : in_flight s !! id = Some p → (p.2 < now s)%N;
  tracks_distinct id id' p p' :
    in_flight s !! id = Some p → in_flight s !! id' = Some p' → p.2 = p'.2 → id = id';
  tracks_free id : pending d id = None → in_flight s !! id = None;
  tracks_pending id r i : pending d id = Some (r, Some i) →
    ∃ t held, in_flight s !! id = Some (as_request r, t) ∧ (Op (action_of r held) t None, i) ∈ T;
  tracks_unanswered x : x ∈ T → ¬ complete x.1 → ¬ is_read x.1 →
    ∃ id p, in_flight s !! id = Some p ∧ p.2 = invoked x.1 ∧ x.1 ∈ operations (unanswered p);
  tracks_settled o : o ∈ era_of (settled s) ↔ complete o ∧ ∃ i, (o, i) ∈ T;
  tracks_well_formed x t : x ∈ T → responded x.1 = Some t → (invoked x.1 ≤ t)%N;
  tracks_durable x : x ∈ T → complete x.1 → is_read x.1 ∨ has_fua x.1 ∨ has_preflush x.1 →
    x.2 ≤ durable d }.

Lemma tracks_fresh t C B : tracks (Recording t ∅ [] C) (Device B B (length B) (λ _, None)) [].
Proof.
  split; cbn; try done; try (by intros ? []%elem_of_nil); try constructor.
  - by intros []%elem_of_nil.
  - by intros (_ & ? & []%elem_of_nil).
  - by intros ? ? []%elem_of_nil.
Qed.

Lemma record_invoke s id r : in_flight s !! id = None →
  record s (Invoke id (as_request r))
  = Some (Recording (N.succ (now s)) (<[id := (as_request r, now s)]> (in_flight s)) (settled s) (crashed s)).
Proof. intros Hfree. cbn. rewrite Hfree. by destruct r. Qed.

Lemma tracks_ignore s B L n jobs T id r : tracks s (Device B L n jobs) T → in_flight s !! id = None →
  tracks (Recording (N.succ (now s)) (<[id := (as_request r, now s)]> (in_flight s)) (settled s) (crashed s))
         (Device B L n (put id (Some (r, None)) jobs)) T.
Proof.
  intros [? ? Hpast Hflight Hdistinct Hfree Hpending Hunanswered ? ? ?] Hid. split; cbn in *; try done.
  - intros x ?%Hpast. lia.
  - intros id' p [[_ <-]|[_ ?%Hflight]]%lookup_insert_Some; cbn; lia.
  - intros id1 id2 p1 p2 [[<- <-]|[_ H1]]%lookup_insert_Some [[<- <-]|[_ H2]]%lookup_insert_Some; cbn;
      [done|apply Hflight in H2; lia|apply Hflight in H1; lia|eauto].
  - intros id'. case_put; [done|]. rewrite lookup_insert_ne by done. apply Hfree.
  - intros id' r' i. case_put; [done|]. rewrite lookup_insert_ne by done. apply Hpending.
  - intros x ? ? ?. destruct (Hunanswered x) as (id' & p & ? & ?); [done..|].
    exists id', p. by rewrite lookup_insert_ne by congruence.
Qed.

Lemma tracks_invoke s B L n jobs T id r (i := length (appended L r)) :
  tracks s (Device B L n jobs) T → in_flight s !! id = None →
  tracks (Recording (N.succ (now s)) (<[id := (as_request r, now s)]> (in_flight s)) (settled s) (crashed s))
         (Device B (appended L r) n (put id (Some (r, Some i)) jobs))
         (T ++ [(Op (action_of r (disk_of L)) (now s) None, i)]).
Proof.
  intros HT Hid.
  destruct (tracks_ignore _ _ _ _ _ _ _ r HT Hid) as [? ? Hpast ? ? Hfree Hpending Hunanswered Hsettled ? ?].
  split; cbn in *; try done; try setoid_rewrite elem_of_app; try setoid_rewrite elem_of_list_singleton.
  - constructor; [done..|]. apply HT.
  - intros x [| ->]; [auto|cbn; lia].
  - intros id' Hid'. apply Hfree. by case_put.
  - intros id' r' i'. specialize (Hpending id' r' i'). case_put.
    + intros [= <- <-]. rewrite lookup_insert. eauto.
    + intros (t & held & ? & ?)%Hpending. eauto.
  - intros x [| ->]; [auto|]. intros _ Hwrite. eexists id, _. rewrite lookup_insert.
    split_and!; [done..|]. destruct r; [by destruct Hwrite|by left..].
  - intros o. rewrite Hsettled. split; [intros (? & ? & ?); eauto|].
    intros (? & ? & [|[= -> _]]); by eauto.
  - intros x t [| ->]; by eauto.
  - intros x [| ->]; by eauto.
Qed.

Lemma tracks_respond s B L n jobs T id r i v :
  tracks s (Device B L n jobs) T → jobs id = Some (r, Some i) →
  (∀ k, r = IoRead k → v = after (take i L) k) →
  ∃ s' T', record s (Respond id (Same (Value v))) = Some s' ∧ crashed s' = crashed s
    ∧ tracks s' (Device B L (if reads r || synchronous r then n `max` i else n) (put id None jobs)) T'.
Proof.
  intros [Horder ? Hpast Hflight Hdistinct Hfree Hpending Hunanswered Hsettled Hwf Hdurable] Hid Hv.
  cbn in *. destruct (Hpending _ _ _ Hid) as (t & held & Hflying & Ho).
  destruct (ordered_answer _ _ _ _ _ (now s) Horder Ho) as (T' & Horder' & Hin). cbn in Hin.
  pose proof (Hpast _ Ho) as Ht. cbn in Ht.
  assert (operations (Call (as_request r) t (Some (now s, Same (Value v))))
          = [Op (action_of r held) t (Some (now s))]) as Hoperations.
  { destruct r as [k| |]; [|done..]. cbn.
    by rewrite (proj2 (ordered_reads _ _ _ _ _ Horder Ho) k (held k) eq_refl), (Hv k). }
  assert (∀ x, x ∈ T → complete x.1 → invoked x.1 ≠ t) as Hother.
  { intros x Hx Hdone Hsame. pose proof (ordered_sorted _ _ _ Horder) as Hsorted.
    apply (elem_of_list_fmap_1 fst) in Hx, Ho. apply elem_of_list_split in Ho as (l1 & l2 & Hsplit).
    rewrite Hsplit in Hx, Hsorted. apply elem_of_app in Hx as [Hx|[Hx|Hx]%elem_of_cons].
    - pose proof (sorted_across _ _ _ _ _ Hsorted Hx (elem_of_list_here _ _)) as Hlt.
      unfold invoked_first in Hlt. cbn in Hlt. lia.
    - by rewrite Hx in Hdone.
    - apply StronglySorted_app_iff in Hsorted as (_ & [Hlt _]%StronglySorted_cons_iff & _).
      apply Hlt in Hx. unfold invoked_first in Hx. cbn in Hx. lia. }
  exists (Recording (N.succ (now s)) (delete id (in_flight s))
            (Call (as_request r) t (Some (now s, Same (Value v))) :: settled s) (crashed s)), T'.
  split_and!; [rewrite Hflying; by destruct r|done|].
  split; cbn -[operations]; try done.
  - destruct (_ || _); lia.
  - intros x [->|[?%Hpast _]]%Hin; cbn; lia.
  - intros id' p [_ ?%Hflight]%lookup_delete_Some. lia.
  - intros ? ? ? ? [_ ?]%lookup_delete_Some [_ ?]%lookup_delete_Some. eauto.
  - intros id'. rewrite lookup_delete_None. case_put; auto.
  - intros id' r' i'. case_put; [done|]. intros (t' & held' & Hflying' & ?)%Hpending.
    exists t', held'. rewrite lookup_delete_ne, Hin by done. split; [done|right]. split; [done|].
    intros ?. by pose proof (Hdistinct _ _ _ _ Hflying' Hflying ltac:(done)).
  - intros x [->|[Hx ?]]%Hin ? ?; [by cbn in *|].
    destruct (Hunanswered x) as (id' & p & Hp & ? & ?); [done..|].
    exists id', p. rewrite lookup_delete_ne; [done|]. intros <-. by simplify_eq.
  - intros o. rewrite Hoperations, elem_of_app, elem_of_list_singleton, Hsettled. setoid_rewrite Hin. split.
    + intros [->|(Hdone & j & Hj)]; [split; eauto; done|]. pose proof (Hother _ Hj Hdone). eauto.
    + intros (? & j & [[= -> _]|[? _]]); eauto.
  - intros x t' [->|[? _]]%Hin; [intros [= <-]; cbn; lia|auto].
  - intros x [->|[Hx _]]%Hin Hdone Hkind.
    + destruct r as [|? ? [] []|]; cbn in *; tauto || lia.
    + specialize (Hdurable x Hx Hdone Hkind). destruct (_ || _); lia.
Qed.

Section era.
  Context s d T (HT : tracks s d T).
  Let E := era_of (this_era s).

  Lemma elem_of_era o : o ∈ E ↔
    (∃ id p, in_flight s !! id = Some p ∧ o ∈ operations (unanswered p)) ∨ o ∈ era_of (settled s).
  Proof.
    unfold E, era_of, this_era. rewrite flat_map_app, elem_of_app.
    change (flat_map operations ?C) with (C ≫= operations). rewrite elem_of_list_bind. f_equiv. split.
    - intros (? & ? & ([id p] & -> & ?%elem_of_map_to_list)%elem_of_list_fmap). eauto.
    - intros (id & p & ?%elem_of_map_to_list & ?). eexists. split; [done|].
      apply elem_of_list_fmap. by exists (id, p).
  Qed.

  Lemma era_complete o : o ∈ E → complete o → ∃ i, (o, i) ∈ T.
  Proof.
    by intros [(_ & p & _ & (? & -> & _)%elem_of_list_fmap)|[_ ?]%(tracks_settled _ _ _ HT)]%elem_of_era.
  Qed.

  Lemma era_sound o : o ∈ T.*1 → complete o ∨ ¬ is_read o → o ∈ E.
  Proof.
    intros ([o' i] & -> & Ho)%elem_of_list_fmap Hkind. apply elem_of_era.
    destruct (decide (complete o')); [right; apply HT; eauto|left].
    destruct (tracks_unanswered _ _ _ HT _ Ho) as (? & ? & ? & _ & ?); [tauto..|eauto].
  Qed.

  Lemma era_well_formed : well_formed E.
  Proof.
    intros o t Ho Ht. destruct (era_complete o Ho) as [i Hi]; [unfold complete; by rewrite Ht|].
    by apply (tracks_well_formed _ _ _ HT _ t Hi).
  Qed.

  Lemma era_split i : durable d ≤ i → ∃ P R, T.*1 = P ++ R
    ∧ (∀ o, o ∈ R → complete o → ¬ (is_read o ∨ has_fua o ∨ has_preflush o))
    ∧ (∀ o, o ∈ E → complete o → o ∈ P ++ R)
    ∧ ∀ k, run (disk_of (base d)) P k = disk_of (take i (device_log d)) k.
  Proof.
    intros Hi. destruct (ordered_split _ _ _ i (tracks_order _ _ _ HT)) as (P & R & HPR & HR & Hrun).
    { pose proof (tracks_base _ _ _ HT). lia. }
    exists P.*1, R.*1. rewrite <-fmap_app, <-HPR. split_and!; [done| | |done].
    - intros ? (x & -> & Hx)%elem_of_list_fmap Hdone Hkind. pose proof (HR x Hx).
      apply (tracks_durable _ _ _ HT) in Hkind; [lia| |done]. rewrite HPR, elem_of_app. auto.
    - intros o Ho [j Hj%(elem_of_list_fmap_1 fst)]%era_complete; done.
  Qed.

  Lemma era_strict i later : durable d ≤ i → write_cache true (disk_of (take i (device_log d))) later →
    write_cache true (disk_of (base d)) (E :: later).
  Proof.
    intros (P & R & HPR & HR & Hcomplete & Hrun)%era_split. pose proof (tracks_order _ _ _ HT) as Horder.
    apply (prefix_is_strict _ _ E P R); try done.
    - apply era_well_formed.
    - rewrite <-HPR. by eapply ordered_sorted.
    - rewrite <-HPR. intros o Ho Hkind. apply era_sound; [done|].
      unfold is_read, is_write in *. destruct (act o); tauto.
    - intros o Ho Hdone. specialize (HR o Ho Hdone). tauto.
    - apply ordered_runs in Horder as [Hsees _]. rewrite HPR in Hsees. by apply reads_see_writes_app in Hsees as [? _].
  Qed.
End era.

Lemma eras_recorded es s : recorded es = Some s →
  eras es = Some ((era_of <$> reverse (crashed s)) ++ [era_of (this_era s)]).
Proof. intros Hs. unfold eras, calls. rewrite Hs. cbn -[reverse this_era]. by rewrite reverse_cons, map_app. Qed.

Lemma behaves_tracked es d : behaves es d → ∃ s T, recorded es = Some s ∧ tracks s d T
  ∧ ∀ later, write_cache true (disk_of (base d)) later →
             write_cache true (disk_of []) ((era_of <$> reverse (crashed s)) ++ later).
Proof.
  induction 1 as [|es B L n jobs id r _ IH Hid|es B L n jobs id r _ IH Hid|es B L n jobs _ IH
                  |es B L n jobs id r i v _ IH Hid Hv|es B L n jobs kept _ IH Hprefix Hn];
    [|destruct IH as (s & T & Hs & HT & Hearlier); rewrite ?recorded_snoc, Hs; cbn [mbind option_bind]..].
  - eexists _, _. split_and!; [done|apply (tracks_fresh _ _ [])|done].
  - apply (tracks_free _ _ _ HT) in Hid. eexists _, _.
    split_and!; [by apply record_invoke|by apply tracks_invoke|done].
  - apply (tracks_free _ _ _ HT) in Hid. eexists _, _.
    split_and!; [by apply record_invoke|by apply tracks_ignore|done].
  - exists s, T. split_and!; [done| |done]. destruct HT. split; [by constructor|done..].
  - destruct (tracks_respond _ _ _ _ _ _ _ _ _ _ HT Hid Hv) as (s' & T' & ? & Hsame & ?).
    exists s', T'. by rewrite Hsame.
  - eexists _, _. split_and!; [done|apply tracks_fresh|]. intros later Hlater.
    cbn [crashed]. rewrite reverse_cons, fmap_app, <-app_assoc.
    apply Hearlier, (era_strict _ _ _ HT (length kept)); [done|].
    destruct Hprefix as [? ->]. cbn. by rewrite take_app.
Qed.

Theorem log_device_is_strict es d : behaves es d → consistent Strict (History (Some unwritten) es).
Proof.
  intros (s & T & Hs%eras_recorded & HT & Hearlier)%behaves_tracked. eexists. split; [done|].
  exists (λ _, unwritten). split; [by intros ? ? [= <-]|].
  by apply Hearlier, (era_strict _ _ _ HT (durable d)).
Qed.

Theorem log_prefix_is_cut es d kept : behaves es d →
  kept `prefix_of` device_log d → durable d ≤ length kept → is_cut_of_last_era es (base d) kept.
Proof.
  intros (s & T & Hs%eras_recorded & HT & _)%behaves_tracked [lost Hlost] Hkept.
  destruct (era_split _ _ _ HT _ Hkept) as (P & R & HPR & HR & Hcomplete & Hrun).
  set (writes := filter (λ o, ¬ is_read o) : list op → list op).
  assert (write_order (era_of (this_era s)) (writes P ++ writes R)) as Horder.
  { unfold writes. rewrite <-filter_app. apply distinct_write_order; try setoid_rewrite elem_of_list_filter.
    - rewrite <-HPR. eapply StronglySorted_filter, ordered_sorted, HT.
    - rewrite <-HPR. intros o [? ?]. split; [eapply era_sound|]; eauto.
    - auto. }
  eexists _, _, _, _. split_and!; [done..| |].
  - eapply prefix_is_durable_cut; [by eapply era_well_formed|done|].
    intros o Ho Hdone Hsync. apply elem_of_list_filter. split.
    + unfold is_read, has_fua, has_preflush in *. destruct (act o); tauto.
    + apply Hcomplete, elem_of_app in Ho as [|Ho]; [done|destruct (HR o); auto|done].
  - intros k. rewrite Hlost, take_app in Hrun. rewrite <-Hrun. apply run_filter; [|done].
    intros o. unfold is_read, is_write. destruct (act o); tauto.
Qed.

(** Each value in the log stands in the history. *)
Lemma log_values_shown es d i k : behaves es d → shown es (after (take i (device_log d)) k).
Proof.
  intros Hd. assert (Forall (λ r, r = IoFlush ∨ ∃ id, Invoke id (as_request r) ∈ es) (device_log d))
    as Hlog%(Forall_take _ i).
  { induction Hd as [|es B L n jobs id r _ IH _|? ? ? ? ? ? ? _ IH|? ? ? ? ? _ IH|? ? ? ? ? ? ? ? ? _ IH
                     |? ? ? ? ? ? _ IH [? ->]]; cbn in *; try setoid_rewrite elem_of_app; [done|..].
    - unfold appended. destruct (reads r); [|apply Forall_app; split];
        [eapply Forall_impl; naive_solver..|]. apply Forall_singleton. right. exists id. right. by left.
    - eapply Forall_impl; naive_solver.
    - apply Forall_app. auto.
    - eapply Forall_impl; naive_solver.
    - apply Forall_app in IH as [IH _]. eapply Forall_impl; naive_solver. }
  induction (take i (device_log d)) as [|r L IH] using rev_ind; [by left|].
  apply Forall_app in Hlog as [?%IH Hr%Forall_inv]. rewrite after_snoc.
  destruct r; cbn; try case_decide; try done. destruct Hr as [|[id ?]]; [done|]. right. left. eauto 6.
Qed.
