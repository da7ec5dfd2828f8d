(** * What it means for a block device to be crash consistent

    The definitions of docs/histories.md, and nothing else. The [DurableCut] model is section 4
    of "Rollbaccine: Herd Immunity against Storage Rollback Attacks in TEEs", extended to initial
    values, discards, failures and requests over several blocks. *)
From Coq Require Export Sorted.
From stdpp Require Export prelude gmap.

Notation block := N (only parsing).
Notation value := N (only parsing).
Notation instant := N (only parsing).
Notation request_id := N (only parsing).

(** A discard, or a write without data, writes [Wildcard]; a read without data returns it. *)
Inductive content := Value (v : value) | Wildcard.

(** ** Histories: what the clients saw *)

Inductive data := Same (c : content) | Each (cs : list content).

Inductive request :=
  | ReadRequest (first : block) (count : N)
  | WriteRequest (first : block) (count : N) (d : data) (fua preflush : bool)
  | FlushRequest.

Inductive event :=
  | Invoke (id : request_id) (r : request)
  | Respond (id : request_id) (d : data) (* [d] matters only to a read *)
  | Failed (id : request_id)
  | Crash.

(** Without [initial], each block starts as some fixed, unknown value. *)
Record history := History { initial : option value; events : list event }.

(** ** From events to calls

    A call is a request with its response, if it has one. An event's instant is its position. *)
Record call := Call { call_request : request; call_invoked : instant;
                      call_response : option (instant * data) }.

Record recording := Recording {
  now : instant;
  in_flight : gmap request_id (request * instant);
  settled : list call;            (* the answered and failed calls of this era *)
  crashed : list (list call) }.   (* the earlier eras, latest first *)

Definition unanswered (p : request * instant) : call := Call p.1 p.2 None.

Definition this_era (s : recording) : list call :=
  (unanswered ∘ snd <$> map_to_list (in_flight s)) ++ settled s.

Definition fits (count : N) (d : data) : bool :=
  match d with Same _ => true | Each cs => (N.of_nat (length cs) =? count)%N end.

Definition sensible (r : request) : bool :=
  match r with
  | ReadRequest _ count => (0 <? count)%N
  | WriteRequest _ count d _ _ => (0 <? count)%N && fits count d
  | FlushRequest => true
  end.

(** [None] is bad input: an id that is in use, a response to nothing, or a wrong size. *)
Definition record (s : recording) (e : event) : option recording :=
  let next := Recording (N.succ (now s)) in
  let settle id c := next (delete id (in_flight s)) (c :: settled s) (crashed s) in
  match e with
  | Invoke id r =>
      if in_flight s !! id then None
      else if sensible r
      then Some (next (<[id := (r, now s)]> (in_flight s)) (settled s) (crashed s)) else None
  | Respond id d =>
      p ← in_flight s !! id;
      if match p.1 with ReadRequest _ count => fits count d | _ => true end
      then Some (settle id (Call p.1 p.2 (Some (now s, d)))) else None
  | Failed id => p ← in_flight s !! id; Some (settle id (unanswered p))
  | Crash => Some (next ∅ [] (this_era s :: crashed s))
  end.

Definition recorded (es : list event) : option recording :=
  foldl (λ s e, s ← s; record s e) (Some (Recording 0 ∅ [] [])) es.

(** The calls of each era, oldest era first. Within an era, the order of the list means nothing. *)
Definition calls (es : list event) : option (list (list call)) :=
  s ← recorded es; Some (reverse (this_era s :: crashed s)).

(** ** From calls to operations, each atomic and on one block *)

Inductive action :=
  | Read (b : block) (seen : content)
  | Write (b : block) (c : content) (fua preflush : bool)
  | Flush.

Record op := Op { act : action; invoked : instant; responded : option instant }.
Notation era := (list op) (only parsing).

Definition contents (count : N) (d : data) : list content :=
  match d with Same c => replicate (N.to_nat count) c | Each cs => cs end.

Fixpoint spread (f : block → content → action) (b : block) (cs : list content) : list action :=
  match cs with [] => [] | c :: cs => f b c :: spread f (N.succ b) cs end.

Definition operations (c : call) : list op :=
  (λ a, Op a (call_invoked c) (fst <$> call_response c)) <$>
  match call_request c with
  | ReadRequest first count =>
      spread Read first (contents count (from_option snd (Same Wildcard) (call_response c)))
  | WriteRequest first count d fua preflush =>
      spread (λ b c, Write b c fua preflush) first (contents count d)
  | FlushRequest => [Flush]
  end.

Definition eras (es : list event) : option (list era) :=
  match calls es with Some Cs => Some (map (flat_map operations) Cs) | None => None end.

Definition block_of (o : op) : option block :=
  match act o with Read b _ | Write b _ _ _ => Some b | Flush => None end.
Definition is_read (o : op) : bool := match act o with Read _ _ => true | _ => false end.
Definition is_write (o : op) : bool := match act o with Write _ _ _ _ => true | _ => false end.
Definition has_fua (o : op) : bool := match act o with Write _ _ fua _ => fua | _ => false end.
Definition has_preflush (o : op) : bool :=
  match act o with Read _ _ => false | Write _ _ _ preflush => preflush | Flush => true end.
Definition complete (o : op) : bool := if responded o then true else false.

(** No response comes before its invocation. Whatever [eras] returns is well formed. *)
Definition well_formed (E : era) : Prop :=
  ∀ o t, o ∈ E → responded o = Some t → (invoked o ≤ t)%N.

(** ** Happens-before, within an era *)

(** Real time. An unanswered operation responds at the very end, so it precedes nothing. *)
Definition precedes (a b : op) : Prop :=
  match responded a with Some t => (t < invoked b)%N | None => False end.

(** The paper's criteria 1 and 3. Criterion 2, that a crash orders everything, is the [concat] in
    [linearizable]. Criterion 4, transitivity, changes no order and no cut: see Models/Wording.v. *)
Definition happens_before (a b : op) : Prop :=
  precedes a b
  ∧ ((is_Some (block_of a) ∧ block_of a = block_of b) ∨ (¬ is_read a ∧ has_preflush b)).

(** ** Linearizability *)

Notation disk := (block → content) (only parsing).

Definition perform (d : disk) (o : op) : disk :=
  λ b, match act o with Write b' c _ _ => if decide (b = b') then c else d b | _ => d b end.
Definition run (d : disk) (L : list op) : disk := foldl perform d L.

Definition agrees (seen held : content) : Prop := seen = Wildcard ∨ held = Wildcard ∨ seen = held.

Fixpoint reads_see_writes (d : disk) (L : list op) : Prop :=
  match L with
  | [] => True
  | o :: L => match act o with Read b seen => agrees seen (d b) | _ => True end
              ∧ reads_see_writes (perform d o) L
  end.

(** [L] lists the operations [E], and never puts [b] ahead of [a] if [R a b]. *)
Definition order_of (R : relation op) (E L : list op) : Prop :=
  L ≡ₚ E ∧ StronglySorted (λ earlier later, ¬ R later earlier) L.

(** Section 4's form, for a sequence of eras: one total order over all blocks. *)
Definition linearizable (d : disk) (Es : list era) : Prop :=
  ∃ Ls, Forall2 (order_of happens_before) Es Ls ∧ reads_see_writes d (concat Ls).

(** The checker's form: an order for each block. Models/Locality.v proves the two the same. *)
Definition on_block (b : block) (E : era) : era := filter (λ o, block_of o = Some b) E.

Definition linearizable_per_block (d : disk) (Es : list era) : Prop :=
  ∀ b, ∃ Ls, Forall2 (λ E, order_of precedes (on_block b E)) Es Ls ∧ reads_see_writes d (concat Ls).

(** ** The [durable-cut] model *)

(** Some operations of [E]. Of the unanswered ones, only writes can be kept. *)
Definition part_of (E K : era) : Prop := K ⊆+ E ∧ ∀ o, o ∈ K → complete o ∨ is_write o.

(** The paper's trunc(compl(E)). *)
Definition completion (E K : era) : Prop := part_of E K ∧ ∀ o, o ∈ E → complete o → o ∈ K.

Definition durable_cut (E D : era) : Prop :=
  part_of E D
  ∧ (∀ o, o ∈ E → complete o → has_fua o ∨ has_preflush o → o ∈ D)
  ∧ (∀ a b, a ∈ E → b ∈ D → happens_before a b → a ∈ D).

(** One cut Di of each era but the last, such that each D0 ... Di-1 Ei is linearizable. *)
Definition crash_consistent (d : disk) (Es : list era) : Prop :=
  ∃ Ds, Forall2 durable_cut (removelast Es) Ds
        ∧ ∀ i E, Es !! i = Some E → ∃ K, completion E K ∧ linearizable d (take i Ds ++ [K]).

(** ** The write-cache disk: [linux], and with [strict = true], [strict] *)

(** In a completion [K], each flush is complete and each preflush write is complete or kept on
    some block: all of them are effective. *)
Definition required (strict : bool) (K : era) (w : op) : Prop :=
  is_write w ∧ ((complete w ∧ (has_fua w ∨ (strict ∧ has_preflush w)))
                ∨ ∃ f, f ∈ K ∧ has_preflush f ∧ precedes w f).

(** Block [b] comes back holding [c]: a crash undoes a suffix of its order [L], with no required
    write in it. *)
Definition survives (strict : bool) (K : era) (d : disk) (L : list op) (b : block) (c : content) :=
  ∃ stable lost, L = stable ++ lost ∧ (∀ w, w ∈ lost → ¬ required strict K w) ∧ c = run d stable b.

Fixpoint write_cache (strict : bool) (d : disk) (Es : list era) : Prop :=
  match Es with
  | [] => True
  | E :: later => ∃ K (next : disk),
      completion E K
      ∧ (∀ b, ∃ L, order_of precedes (on_block b K) L ∧ reads_see_writes d L
                   ∧ (later ≠ [] → survives strict K d L b (next b)))
      ∧ write_cache strict next later
  end.

(** ** Verdicts *)

Inductive model := DurableCut | Linux | Strict.

Definition allows (m : model) : disk → list era → Prop :=
  match m with
  | DurableCut => crash_consistent | Linux => write_cache false | Strict => write_cache true
  end.

Definition allows_from (m : model) (init : option value) (Es : list era) : Prop :=
  ∃ start : block → value, (∀ v b, init = Some v → start b = v) ∧ allows m (Value ∘ start) Es.

(** Bad input is neither consistent nor a violation. *)
Definition consistent (m : model) (h : history) : Prop :=
  ∃ Es, eras (events h) = Some Es ∧ allows_from m (initial h) Es.

Definition violation (m : model) (h : history) : Prop :=
  ∃ Es, eras (events h) = Some Es ∧ ¬ allows_from m (initial h) Es.
