(** * Requests, and what a log of them leaves on a disk: module Log of specs/rollbaccine *)
From Durcut Require Export Definitions.

Inductive io := IoRead (k : block) | IoWrite (k : block) (v : value) (fua preflush : bool) | IoFlush.

Definition unwritten : value := 0%N.

Definition reads (r : io) : bool := match r with IoRead _ => true | _ => false end.
Definition preflushes (r : io) : bool :=
  match r with IoRead _ => false | IoWrite _ _ _ preflush => preflush | IoFlush => true end.
Definition synchronous (r : io) : bool :=
  match r with IoRead _ => false | IoWrite _ _ fua preflush => fua || preflush | IoFlush => true end.
Definition target (r : io) : option block :=
  match r with IoRead k | IoWrite k _ _ _ => Some k | IoFlush => None end.

(** What block [k] holds after the writes of a log. *)
Definition overwrite (k : block) (old : value) (r : io) : value :=
  match r with IoWrite k' v _ _ => if decide (k = k') then v else old | _ => old end.
Definition after (log : list io) (k : block) : value := foldl (overwrite k) unwritten log.

(** The request as a history shows it. *)
Definition as_request (r : io) : request :=
  match r with
  | IoRead k => ReadRequest k 1
  | IoWrite k v fua preflush => WriteRequest k 1 (Same (Value v)) fua preflush
  | IoFlush => FlushRequest
  end.

(** The pages that stand in a history: the blank one, and all that were written or read. *)
Definition shown (es : list event) (v : value) : Prop :=
  v = unwritten ∨ (∃ id k fua preflush, Invoke id (as_request (IoWrite k v fua preflush)) ∈ es)
  ∨ ∃ id, Respond id (Same (Value v)) ∈ es.
