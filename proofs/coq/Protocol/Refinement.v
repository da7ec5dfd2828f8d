(** * The primary of the era is a log device *)
From Durcut.Protocol Require Export LogDevice Replication.

Section refinement.
  Context `{!settings} (Hfence : fence_on = OnSeenBallot).
  Local Notation primary_of s b := (primary (conf s b)).

  (** A request that reached a deposed primary, and will never have the quorum that it waits for. *)
  Definition mute (s : cluster) (p : node) (r : io) (i : nat) : Prop :=
    ∃ n, cut_off s p n ∧ ((reads r ∧ n ≤ i) ∨ (synchronous r ∧ n < i)).

  (** What the device has for slot [x], if [p] is the era's primary. *)
  Definition linked (s : state) (p : node) (x : node * slot) (is_open : Prop)
      (entry : option (io * option nat)) : Prop :=
    (¬ is_open ∧ entry = None)
    ∨ is_open ∧ ∃ j, jobs s x.1 !! x.2 = Some j
        ∧ ((x.1 = p ∧ entry = Some (io_of j, Some (index j)))
           ∨ (entry = Some (io_of j, None) ∧ mute s x.1 (io_of j) (index j))).

  (** [first] is the first ballot of the era. *)
  Inductive simulates (s : state) (es : list event) (open : gset (node * slot)) (p : node)
      (first : ballot) : Prop :=
    | Simulates n pending a :
        behaves es (Device (log (source s first)).*2 (log (copy_of s p)).*2 n pending) →
        primary_of s a = p → replicated s a n →
        (∀ x, linked s p x (x ∈ open) (pending (id_of x))) → simulates s es open p first.

  Global Instance id_of_inj : Inj (=) (=) id_of.
  Proof. intros x y [= ?]. by apply (inj encode). Qed.

  Lemma replicated_le s a i j : replicated s a j → i ≤ j → replicated s a i.
  Proof.
    assert (∀ n, i ≤ j → reached s a j n → reached s a i n) as Hle.
    { intros n ?. unfold reached. destruct (sent_index s a n); cbn; lia. }
    intros [? Hf] ?. split; [auto|]. etrans; [apply Hf|]. apply subseteq_size.
    intros n [? ?]%elem_of_filter. apply elem_of_filter. auto.
  Qed.

  (** The slot that an action fills or empties. *)
  Definition slot_of (s : state) (a : system_action) : option (node * slot) :=
    match a with InvokeIo b i _ => Some (primary_of s b, i) | RespondIo p i => Some (p, i) | _ => None end.

  Section one_step.
    Context (s : state) (a : system_action) (I : invariant s) (Ha : Forall holds (guards s a)).
    Let G := effect_grows Hfence s a I Ha.

    Lemma linked_stable p x (A A' : Prop) entry : slot_of s a ≠ Some x → (A' ↔ A) →
      linked s p x A entry → linked (effect s a) p x A' entry.
    Proof.
      intros Hother HA [?|(? & j & Hj & Hlink)]; [left; tauto|right]. split; [tauto|].
      assert (∃ j', jobs (effect s a) x.1 !! x.2 = Some j' ∧ io_of j' = io_of j ∧ index j' = index j)
        as (j' & ? & Hio & Hindex).
      { clear G Ha Hlink. destruct x as [q i'], a as [|b i r| |p' i|p' i| |]; cbn in *; case_put; eauto.
        - rewrite lookup_insert_ne by congruence. eauto.
        - destruct (decide (i = i')) as [->|]; [|rewrite lookup_insert_ne; eauto].
          rewrite lookup_insert. unfold job_in. rewrite Hj. eauto.
        - rewrite lookup_delete_ne by congruence. eauto. }
      exists j'. rewrite Hio, Hindex. split; [done|].
      destruct Hlink as [|(? & n & ? & ?)]; [by left|right]. split; [done|].
      exists n. eauto using cut_off_stable.
    Qed.

    (** It is enough to say what the device does, and what becomes of the action's own slot. *)
    Lemma simulates_step (es' : list event) (open open' : gset (node * slot)) e first n pending pending' b :
      e ∈ served s → first ∈ served s →
      behaves es' (Device (log (source s first)).*2
        (log (copy_of s (primary_of s e))
         ++ filter (λ x, primary_of s x.1 = primary_of s e) (option_list (sends a))).*2 n pending') →
      primary_of s b = primary_of s e → replicated s b n →
      (∀ x, linked s (primary_of s e) x (x ∈ open) (pending (id_of x))) →
      (∀ x, slot_of s a ≠ Some x → (x ∈ open' ↔ x ∈ open) ∧ pending' (id_of x) = pending (id_of x)) →
      (∀ x, slot_of s a = Some x → linked (effect s a) (primary_of s e) x (x ∈ open') (pending' (id_of x))) →
      simulates (effect s a) es' open' (primary_of s e) first.
    Proof.
      intros He Hfirst Hbehaves Hb Hreplicated Hlinks Hothers Hown. apply (Simulates _ _ _ _ _ n pending' b).
      - by rewrite (source_stable _ _ G), (effect_log Hfence) by auto.
      - rewrite (conf_stable _ _ I G); [done|]. eapply (started_is_registered _ I), (reached_started _ I), Hreplicated.
      - by apply (replicated_stable _ _ I G).
      - intros x. destruct (decide (slot_of s a = Some x)) as [|Hx]; [auto|].
        destruct (Hothers x Hx) as [? ->]. by eapply linked_stable.
    Qed.
  End one_step.

  Lemma put_id_others {B} (x y : node * slot) (entry : B) pending :
    Some x ≠ Some y → put (id_of x) entry pending (id_of y) = pending (id_of y).
  Proof. intros Hxy. unfold put. rewrite decide_False; [done|]. by intros ->%(inj id_of). Qed.

  Lemma put_same `{EqDecision A} {B} (x : A) (y : B) g : put x y g x = y.
  Proof. unfold put. by rewrite decide_True. Qed.

  Section era.
    Context (s : state) (I : invariant s) (es : list event) (open : gset (node * slot)).
    Context (e first : ballot) (He : e ∈ served s) (Hfirst : first ∈ served s).
    Context (Hsimulates : simulates s es open (primary_of s e) first).

    Lemma simulates_silent a : Forall holds (guards s a) → slot_of s a = None →
      simulates (effect s a) es open (primary_of s e) first.
    Proof.
      intros Ha Hslot. destruct Hsimulates as [n pending b Hbehaves ? ? ?].
      eapply (simulates_step s a I Ha _ open _ _ _ n pending pending b); try done; [|by rewrite Hslot].
      destruct a; try done; cbn; try case_decide; rewrite ?app_nil_r; try done.
      rewrite fmap_app. by constructor.
    Qed.

    Lemma free_slot p x (A : Prop) entry : jobs s x.1 !! x.2 = None → linked s p x A entry → ¬ A ∧ entry = None.
    Proof. intros Hfree [|(_ & j & Hj & _)]; [done|congruence]. Qed.

    Section invoke.
      Context b i r (Ha : Forall holds (guards s (InvokeIo b i r))).
      Let x := (primary_of s b, i).

      Lemma invoke_guards : serving s b ∧ jobs s x.1 !! x.2 = None.
      Proof. revert Ha. open_guards. by intros (? & ? & _). Qed.

      Lemma invoke_job : jobs (effect s (InvokeIo b i r)) x.1 !! x.2 = Some (new_job s x.1 r).
      Proof. cbn. by rewrite put_same, lookup_insert. Qed.

      Lemma invoke_others y : slot_of s (InvokeIo b i r) ≠ Some y → y ∈ {[ x ]} ∪ open ↔ y ∈ open.
      Proof. rewrite elem_of_union, elem_of_singleton. naive_solver. Qed.

      Lemma simulates_invoke : primary_of s b = primary_of s e →
        simulates (effect s (InvokeIo b i r)) (es ++ [Invoke (id_of x) (as_request r)])
                  ({[ x ]} ∪ open) (primary_of s e) first.
      Proof.
        intros Hsame. destruct Hsimulates as [n pending a Hbehaves ? ? Hlinks].
        destruct (free_slot _ x _ _ (proj2 invoke_guards) (Hlinks x)) as [_ Hfree].
        apply (behaves_invoke _ _ _ _ _ (id_of x) r) in Hbehaves; [|done].
        eapply (simulates_step s _ I Ha _ open _ _ _ n pending _ a); try done.
        - unfold appended in Hbehaves at 1. cbn [sends]. destruct (reads r); cbn [option_list option_rect].
          + by rewrite app_nil_r.
          + by rewrite filter_cons_True, fmap_app.
        - intros y Hy. split; [by apply invoke_others|by apply put_id_others].
        - intros ? [= <-]. right. split; [by apply elem_of_union_l, elem_of_singleton|].
          eexists. split; [apply invoke_job|left]. split; [done|].
          rewrite put_same, new_job_io, new_job_index. unfold appended, x. cbn [fst]. rewrite Hsame.
          destruct (reads r); by rewrite ?app_length, fmap_length, ?Nat.add_1_r.
      Qed.

      Lemma sends_elsewhere : primary_of s b ≠ primary_of s e →
        filter (λ x, primary_of s x.1 = primary_of s e) (option_list (sends (InvokeIo b i r))) = [].
      Proof. intros ?. cbn. destruct (reads r); cbn; by try case_decide. Qed.

      Lemma simulates_late : primary_of s b ≠ primary_of s e → b < e → reads r || synchronous r →
        simulates (effect s (InvokeIo b i r)) (es ++ [Invoke (id_of x) (as_request r)])
                  ({[ x ]} ∪ open) (primary_of s e) first.
      Proof.
        intros Hother Hlt Hwaits. destruct Hsimulates as [n pending a Hbehaves ? ? Hlinks].
        destruct (free_slot _ x _ _ (proj2 invoke_guards) (Hlinks x)) as [_ Hfree].
        apply (behaves_ignore _ _ _ _ _ (id_of x) r) in Hbehaves; [|done].
        eapply (simulates_step s _ I Ha _ open _ _ _ n pending _ a); try done.
        - by rewrite sends_elsewhere, app_nil_r.
        - intros y Hy. split; [by apply invoke_others|by apply put_id_others].
        - intros ? [= <-]. right. split; [by apply elem_of_union_l, elem_of_singleton|].
          eexists. split; [apply invoke_job|right]. rewrite put_same, new_job_io, new_job_index.
          split; [done|]. eexists. split.
          + apply (cut_off_stable s _ I (effect_grows Hfence _ _ I Ha)), (replaced_is_cut_off _ I b e); auto.
            apply invoke_guards.
          + destruct (reads r); auto.
      Qed.

      Lemma simulates_left_out : primary_of s b ≠ primary_of s e →
        simulates (effect s (InvokeIo b i r)) es open (primary_of s e) first.
      Proof.
        intros Hother. destruct Hsimulates as [n pending a Hbehaves ? ? Hlinks].
        eapply (simulates_step s _ I Ha _ open _ _ _ n pending pending a); try done.
        - by rewrite sends_elsewhere, app_nil_r.
        - intros ? [= <-]. left. apply (free_slot _ x _ _ (proj2 invoke_guards) (Hlinks x)).
      Qed.
    End invoke.

    Lemma simulates_unseen p i : Forall holds (guards s (RespondIo p i)) → (p, i) ∉ open →
      simulates (effect s (RespondIo p i)) es open (primary_of s e) first.
    Proof.
      intros Ha Hclosed. destruct Hsimulates as [n pending a Hbehaves ? ? Hlinks].
      eapply (simulates_step s _ I Ha _ open _ _ _ n pending pending a); try done.
      - by rewrite app_nil_r.
      - intros ? [= <-]. destruct (Hlinks (p, i)) as [|[]]; [by left|done].
    Qed.

    (** The one place that needs the hash to tell pages apart. *)
    Lemma simulates_respond p i (v := default unwritten (result (job_in s p i))) :
      Forall holds (guards s (RespondIo p i)) → (p, i) ∈ open →
      (∀ j, jobs s p !! i = Some j → job_valid s p j) → (∀ v', shown es v' → hash v = hash v' → v = v') →
      simulates (effect s (RespondIo p i)) (es ++ [Respond (id_of (p, i)) (Same (Value v))])
                (open ∖ {[ (p, i) ]}) (primary_of s e) first.
    Proof.
      intros Ha Hopen Hvalid Hcollision. destruct Hsimulates as [n pending a Hbehaves ? ? Hlinks].
      destruct (Hlinks (p, i)) as [[]|(_ & j & Hj & Hlink)]; [done|]. cbn [fst snd] in Hj, Hlink.
      generalize Ha. open_guards. subst v. unfold job_in in *. rewrite Hj in *. cbn [default from_option id] in *.
      intros ((_ & _ & v & Hv) & Hconfirmed & Hpersisted & _). rewrite Hv in *. cbn [from_option id] in *.
      destruct Hlink as [[-> Hpending]|(_ & m & Hcut & Hwaits)].
      2: { exfalso. destruct Hwaits as [[Hr%Hconfirmed ?]|[Hr%Hpersisted ?]];
             (eapply (cut_off_unreplicated s I p m), Hr; [done|lia]). }
      destruct (primary_copy s I e He) as (_ & _ & Hprimary & _).
      assert (∃ b, primary_of s b = primary_of s e ∧ replicated s b
                (if reads (io_of j) || synchronous (io_of j) then n `max` index j else n)) as (b & ? & ?).
      { destruct (_ || _) eqn:Hwaits; [apply Nat.max_case|]; eauto. eexists. split; [apply Hprimary|].
        apply orb_true_iff in Hwaits as [Hr|Hr]; rewrite Hr in *; [|by apply Hpersisted].
        eapply replicated_le; [by apply Hconfirmed|lia]. }
      eapply (simulates_step s _ I Ha _ open _ _ _ _ pending (put (id_of (_, i)) None pending) b); try done.
      - rewrite app_nil_r. apply behaves_respond; [done..|]. intros k Hk.
        apply Hcollision; [apply (log_values_shown _ _ _ _ Hbehaves)|].
        rewrite <-(job_expected _ _ _ (Hvalid j eq_refl)) by done.
        apply (job_result _ _ _ (Hvalid j eq_refl)); [by rewrite Hk|done].
      - intros y Hy. split; [|by apply put_id_others]. rewrite elem_of_difference, elem_of_singleton.
        split; [tauto|]. intros ?. split; [done|]. by intros ->.
      - intros ? [= <-]. left. rewrite put_same, elem_of_difference, elem_of_singleton. tauto.
    Qed.
  End era.

  (** A ballot with another primary starts from a prefix of the era's log, with all that the era
      could ever acknowledge. *)
  Lemma takeover (w : world) b (p := primary_of w (era_ballot w)) : sound w → era_ballot w ∈ served w →
    era_ballot w < b → started w b → primary_of w b ≠ p →
    (log (source w b)).*2 `prefix_of` (log (copy_of w p)).*2
    ∧ ∀ a n, primary_of w a = p → replicated w a n → n ≤ length (log (source w b)).*2.
  Proof.
    intros S He Hlt Hb Hother. pose proof (sound_cluster _ S) as I. split.
    - destruct (source_bounded w I (era_ballot w) b (log (copy_of w p))) as [? ->]; [done..| |].
      + intros m Hm [->|Hwrites]; [by apply primary_has_written|].
        destruct (sound_writers _ S m Hwrites) as [_ [|Hsame]].
        * replace m with (era_ballot w) by lia. by apply primary_has_written.
        * unfold p. rewrite <-Hsame. by apply primary_has_written, I.
      + rewrite fmap_app. by apply prefix_app_r.
    - intros a n Hsame Hn. assert (started w a) by (eapply (reached_started _ I), Hn).
      assert (a < b) as Hab.
      { apply not_ge. intros ?. apply Hother, (between_same_primary w I _ b a); auto with lia. }
      pose proof (designated_holds w I b a n Hb Hab (or_introl Hn)) as Hlength%prefix_length.
      destruct Hn as [?%(reached_written w I) _]. rewrite take_length in Hlength. rewrite fmap_length. lia.
  Qed.

  Lemma nothing_written s b : invariant s → (∀ a, sent_writes s a = []) →
    b = 0 ∨ started s b → written s b = [].
  Proof.
    intros I Hnone. induction (lt_wf b) as [b _ IH]. intros [->|Hb]; [by apply written_zero|].
    destruct (source_facts s I b Hb) as (? & ? & _ & Hto). rewrite IH in Hto by done.
    unfold written. rewrite Hnone, app_nil_r. by apply prefix_nil_inv.
  Qed.

  (** A new era, just before its first request. *)
  Lemma simulates_fresh (s : state) es b (L := (log (source s b)).*2) : invariant s → serving s b →
    sent_writes s b = [] → behaves es (Device L L (length L) (λ _, None)) →
    simulates s es ∅ (primary_of s b) b.
  Proof.
    intros I Hb Hnone Hbehaves. apply (Simulates _ _ _ _ _ (length L) (λ _, None) b); [|done|..].
    - rewrite serving_holds_all by done. unfold written. by rewrite Hnone, app_nil_r.
    - unfold L. rewrite fmap_length. apply I, Hb.
    - by left.
  Qed.

  Definition refines (w : world) : Prop :=
    collision_free w → era_ballot w ≠ 0 →
    simulates w (seen_events w) (open w) (primary_of w (era_ballot w)) (era_first w).

  Lemma shown_earlier s o a v : shown (seen_events o) v → shown (seen_events (observe s o a)) v.
  Proof.
    assert (∀ es e, shown es v → shown (es ++ [e]) v).
    { unfold shown. setoid_rewrite elem_of_app. naive_solver. }
    destruct a; cbn; repeat case_match; cbn; auto.
  Qed.

  Lemma invoke_refines (w : world) b i r (o := observe w w (InvokeIo b i r)) :
    sound w → Forall holds (guards w (InvokeIo b i r)) → collision_free w → refines w →
    simulates (effect w (InvokeIo b i r)) (seen_events o) (open o) (primary_of w (era_ballot o)) (era_first o).
  Proof.
    intros S Ha Hfree Hw. pose proof (sound_cluster _ S) as I.
    destruct (invoke_guards _ _ _ _ Ha) as [Hb _]. pose proof (proj1 Hb) as Hserved.
    subst o. cbn [observe]. case_decide as Hera; cbn [seen_events open era_ballot era_first].
    - assert (∀ a, sent_writes w a = []) as Hnone.
      { intros a. apply dec_stable. intros ?%(sound_writers _ S). lia. }
      destruct (sound_era _ S) as [->|[?%(served_started _ I)%(started_positive _ I) _]]; [|lia].
      apply simulates_invoke; try done. apply simulates_fresh; try done.
      pose proof (nothing_written w b I Hnone ltac:(auto)) as [-> _]%app_eq_nil. constructor.
    - specialize (Hw Hfree Hera). destruct (sound_era _ S) as [Hfresh|[He Hfirst]]; [by rewrite Hfresh in Hera|].
      case_decide as Hsame; [|case_decide as Hlt; [|destruct (_ || _) eqn:Hwaits]];
        cbn [seen_events open era_ballot era_first].
      + replace (primary_of w (era_ballot w `max` b)) with (primary_of w (era_ballot w)) by (by apply Nat.max_case).
        by apply simulates_invoke.
      + rewrite <-(union_empty_r_L {[ _ ]}). apply simulates_invoke; try done. apply simulates_fresh; try done.
        * apply dec_stable. intros [_ [|]]%(sound_writers _ S); [lia|done].
        * destruct Hw as [n pending a Hbehaves ? ? _]. destruct (takeover w b) as [? Hkeeps]; auto.
          eapply behaves_crash; eauto.
      + apply simulates_late; try done; [|by rewrite Hwaits]. assert (b ≠ era_ballot w) by congruence. lia.
      + by apply simulates_left_out.
  Qed.

  Lemma step_refines w a w' : sound w → refines w → step w a = Some w' → refines w'.
  Proof.
    intros S Hw Hstep. apply step_inversion in Hstep as [Ha ->]. intros Hfree'.
    pose proof (sound_cluster _ S) as I. cbn [state_of observed].
    assert (collision_free w) as Hfree by (intros v v' ? ?; apply Hfree'; by apply shown_earlier).
    pose proof (served_conf_stable _ _ I (effect_grows Hfence w a I Ha)) as Hconf.
    assert (era_ballot w ≠ 0 → era_ballot w ∈ served w ∧ era_first w ∈ served w) as Hera.
    { by destruct (sound_era _ S) as [->|]. }
    destruct a as [a|b i r|b|p i|p i|n k m|n k v].
    2: { intros _. rewrite Hconf; [by apply invoke_refines|]. rewrite observe_era.
         destruct (invoke_guards _ _ _ _ Ha) as [[Hb _] _].
         destruct (decide (era_ballot w = 0)) as [->|[? _]%Hera]; [done|by apply Nat.max_case]. }
    all: rewrite observe_era; intros Hpositive; destruct (Hera Hpositive); rewrite Hconf by done;
      specialize (Hw Hfree Hpositive); try by apply simulates_silent.
    revert Hfree'. unfold collision_free. cbn [observed observe].
    case_decide; intros Hfree'; [|by apply simulates_unseen].
    apply simulates_respond; try done; [intros j Hj; by apply (sound_jobs _ S) in Hj as [? _]|].
    intros v' Hv'. apply Hfree'; cbn; unfold shown in *; setoid_rewrite elem_of_app.
    - right. right. eexists. right. by left.
    - clear -Hv'. naive_solver.
  Qed.

  Theorem reachable_refines w : reachable w → refines w.
  Proof.
    intros [run Hrun]. apply (steps_induction (λ w, sound w ∧ refines w)) in Hrun as [_ ?]; [done|..].
    - intros ? ? ? [? ?] ?. eauto using step_keeps_sound, step_refines.
    - split; [apply initial_sound|by intros _ []].
  Qed.
End refinement.
