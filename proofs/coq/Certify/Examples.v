(** * The validator and the decision procedure say yes, say no, and tell the models apart *)
From Durcut Require Export Certify.Validator Certify.Refute.
Local Open Scope N_scope.

Definition write (id : request_id) (v : value) (fua preflush : bool) : event :=
  Invoke id (WriteRequest 0 1 (Same (Value v)) fua preflush).
Definition ok (id : request_id) : event := Respond id (Same Wildcard).
Definition read (v : value) : list event := [Invoke 0 (ReadRequest 0 1); Respond 0 (Same (Value v))].

Lemma not_consistent m h : verdict m h = Some false → ¬ consistent m h.
Proof. intros Hno Hyes%verdict_consistent. congruence. Qed.

(** A complete preflush write is lost, which only [linux] allows. *)
Definition payload_lost : history := History (Some 0) ([write 1 1 false true; ok 1; Crash] ++ read 0).

Theorem linux_certificate_is_not_strict :
  ∃ h c, validate Linux h c = true ∧ ¬ consistent Strict h.
Proof.
  exists payload_lost, (Certificate [0; 5] (Segment 0 [Cache [None] [Some 0]; Cache [Some 0] []])).
  split; [|apply not_consistent]; by vm_compute.
Qed.

(** An unanswered write surfaces only after a second crash: one cut, linearized in two ways. *)
Definition surfaces_later : history :=
  History (Some 0) ([write 1 1 true false; write 2 2 false false; ok 1; Crash]
                    ++ read 1 ++ [Crash] ++ read 2).

Theorem cut_certificate_is_not_linux :
  ∃ h c, validate DurableCut h c = true ∧ ¬ consistent Linux h.
Proof.
  pose (both := [Some 0; Some 1]). pose (only_read := Cut [Some 0] [None] []).
  exists surfaces_later,
    (Certificate [0; 0; 9] (Segment 0 [Cut both both [both; [Some 1; Some 0]]; only_read; only_read])).
  split; [|apply not_consistent]; by vm_compute.
Qed.

Theorem strict_violation_is_not_linux : ∃ h, verdict Strict h = Some false ∧ ¬ violation Linux h.
Proof. exists payload_lost. rewrite <-verdict_violation. by vm_compute. Qed.

Example payload_lost_refuted : refutes Strict payload_lost [(0, 0); (0, 3)] = true.
Proof. by vm_compute. Qed.

(** Dropping the write that a read saw makes a violation of any history. The audit prevents that. *)
Theorem witness_needs_audit :
  ∃ h Cs witness, calls (events h) = Some Cs
    ∧ search Strict (initial h) (reduced witness <$> Cs) = false ∧ ¬ violation Strict h.
Proof.
  eexists (History (Some 0) ([write 1 1 false false; ok 1] ++ read 1)), _, [(0, 2)].
  split; [by vm_compute|]. rewrite <-verdict_violation. by vm_compute.
Qed.
