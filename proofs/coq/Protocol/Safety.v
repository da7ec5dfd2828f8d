(** * What the theorems about Rollbaccine say, besides [consistent] *)
From Durcut.Models Require Export Basics.
From Durcut.Protocol Require Export System.

(** ** The lemma on backups *)

Definition invoked_no_later (a b : op) : Prop := (invoked a ≤ invoked b)%N.

(** The primary numbers writes and flushes as they are invoked, and the blocks of one request in
    any order. An unanswered one may never have reached it. *)
Record write_order (E W : list op) : Prop := {
  write_order_sorted : StronglySorted invoked_no_later W;
  write_order_part : W ⊆+ E;
  write_order_writes o : o ∈ W → ¬ is_read o;
  write_order_complete o : o ∈ E → ¬ is_read o → complete o → o ∈ W }.

(** The writes of [P], with its flushes and the reads that happen before it. *)
Definition cut_of (E P : list op) : list op :=
  filter (λ o, (o ∈ P ∧ (complete o ∨ is_write o))
               ∨ (is_read o ∧ Exists (λ w, happens_before o w) P)) E.

Definition disk_of (L : list io) : disk := λ k, Value (after L k).

(** The writes [kept] are a durable cut of the last era of [es], which started from [B]. *)
Definition is_cut_of_last_era (es : list event) (B kept : list io) : Prop :=
  ∃ Es E P R, eras es = Some (Es ++ [E]) ∧ write_order E (P ++ R) ∧ durable_cut E (cut_of E P)
              ∧ ∀ k, run (disk_of B) P k = disk_of kept k.

(** ** Recovery *)

(** The write order of ballot [b]: the log that it started from, then what its primary sent. *)
Definition written `{!settings} (s : cluster) (b : ballot) : list (ballot * io) :=
  log (source s b) ++ (pair b <$> sent_writes s b).

(** If [e] is the last ballot below [b] that has served, the copy that [b] designated is a prefix
    of the write order of [e], with each write that has reached a write quorum. *)
Definition designated_holds_prefix `{!settings} (s : cluster) (b : ballot) : Prop :=
  ∀ e, e ∈ served s → e < b → (∀ m, e < m < b → m ∉ served s) →
  log (source s b) `prefix_of` written s e
  ∧ ∀ i, replicated s e i → take i (written s e) `prefix_of` log (source s b).

(** [writes] ends in [r], and each ballot after the one that sent [r] starts from all of [writes]. *)
Definition held_ever_after `{!settings} (s : cluster) (writes : list (ballot * io)) (r : io) : Prop :=
  ∃ t, last writes = Some (t, r) ∧ ∀ b, t < b → started s b → writes `prefix_of` log (source s b).

(** However the run goes on, [p] cannot answer the request in its slot [i]. *)
Definition never_answered `{!settings} (w : world) (p : node) (i : slot) : Prop :=
  ∀ run w', steps w run = Some w' → step w' (RespondIo p i) = None.
