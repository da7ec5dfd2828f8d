(** * Rollbaccine as a transition system

    Read this beside specs/rollbaccine: its three parts are the modules Recovery, Replication and
    History, whose names the actions and the guards keep. From module Rollbaccine it takes the
    hashes, the disks and the attacker. Nothing is bounded, and [step] is a function, so it can be
    run. docs/coq-protocol.md lists each difference from the TLA+. *)
From Durcut.Protocol Require Export Notation Log.

Notation node := nat (only parsing).
Notation ballot := nat (only parsing). (* 0 is no ballot *)
Notation slot := nat (only parsing).
Notation digest := N (only parsing).

(** Which of its two ballots a backup tests. [OnBallot] is the reading R1, which loses writes. *)
Inductive fence := OnSeenBallot | OnBallot.

Class settings := Settings { f : nat; hash : value → digest; fence_on : fence }.

Record config := Config { members : gset node; primary : node; leader : node }.

(** A node's copy of the device, in trusted memory. The log says what the copy stands for: each
    write, with the ballot that sent it. Steps read only its length, the paper's writeIndex. *)
Record copy := Copy { ballot_of : ballot; hashes : block → digest; log : list (ballot * io) }.
Notation write_index c := (length (log c)).

Record registry := Registry {
  newest : ballot; all_conf : gset ballot; deposed : gset node;
  stop_record : option copy; origin : copy }.

(** A message, once sent, may be received at any time, any number of times or never. *)
Record cluster := Cluster {
  down : gset node;
  seen_ballot : node → ballot;
  copy_of : node → copy;
  served : gset ballot;
  matchmaker : registry;
  sent_match_a : ballot → option config;
  sent_match_b : ballot → option (gset ballot * copy);
  sent_p1a : gset ballot;
  sent_p1b : ballot → node → option copy;
  sent_reconfig : ballot → option copy;     (* the designated copy *)
  sent_writes : ballot → list io;
  sent_index : ballot → node → option nat;  (* the highest index that a node sent or acknowledged *)
  sent_stop : ballot → option copy;
  sent_halt : gset ballot }.

Global Hint Extern 1 (@Field cluster _ ?get) => derive_field get (λ s,
  Cluster (down s) (seen_ballot s) (copy_of s) (served s) (matchmaker s) (sent_match_a s)
    (sent_match_b s) (sent_p1a s) (sent_p1b s) (sent_reconfig s) (sent_writes s) (sent_index s)
    (sent_stop s) (sent_halt s)) : typeclass_instances.

(** A request in flight. A read expects the hash that its block had when it was invoked. *)
Record job := Job { io_of : io; index : nat; expected : digest; result : option value }.

Record state := State {
  cluster_of :> cluster;
  jobs : node → gmap slot job;
  pages : node → block → value }.  (* the disks, which the attacker owns *)

Global Hint Extern 1 (@Field state _ ?get) =>
  derive_field get (λ s, State (cluster_of s) (jobs s) (pages s)) : typeclass_instances.

(** What the clients have seen. No step reads it. *)
Record observer := Observer {
  seen_events : list event;
  era_first : ballot;          (* the first ballot to take a request in this era *)
  era_ballot : ballot;         (* the highest ballot that has taken a request *)
  open : gset (node * slot) }. (* in flight in this era *)

Record world := World { state_of :> state; observed :> observer }.

(** The steps of module Recovery that no client takes part in. [Reconfig] names the nodes whose
    answers the leader uses, and the designated one, or [None] for the origin. *)
Inductive recovery_action :=
  | MatchA (b : ballot) (c : config) | MatchB (b : ballot)
  | P1a (b : ballot) | P1b (n : node) (b : ballot)
  | Reconfig (b : ballot) (Q : gset node) (designated : option node)
  | Join (n : node) (b : ballot) | Serve (b : ballot) | Collect (b : ballot)
  | Replicate (n : node) (b : ballot)
  | Stop (b : ballot) | RecordStop (b : ballot) | Halt (n : node) (b : ballot)
  | CrashNode (n : node).

Inductive system_action :=
  | Recover (a : recovery_action)
  | InvokeIo (b : ballot) (i : slot) (r : io) | Probe (b : ballot)
  | Execute (p : node) (i : slot) | RespondIo (p : node) (i : slot)
  | FetchPage (n : node) (k : block) (supplier : node)
  | Tamper (n : node) (k : block) (page : value).

Section system.
  Context `{!settings}.

  (** ** Module Recovery *)

  Definition blank : copy := Copy 0 (λ _, hash unwritten) [].

  Definition extended (c : copy) (b : ballot) (r : io) : copy :=
    Copy (ballot_of c)
         (match r with IoWrite k v _ _ => put k (hash v) (hashes c) | _ => hashes c end)
         (log c ++ [(b, r)]).

  Definition initial_cluster : cluster :=
    Cluster ∅ (λ _, 0) (λ _, blank) ∅ (Registry 0 ∅ ∅ None blank)
      (λ _, None) (λ _, None) ∅ (λ _ _, None) (λ _, None) (λ _, []) (λ _ _, None) (λ _, None) ∅.

  Section recovery.
    Context (s : cluster).

    Definition conf (b : ballot) : config := default (Config ∅ 0 0) (sent_match_a s b).
    Definition backups (b : ballot) : gset node := members (conf b) ∖ {[ primary (conf b) ]}.
    Definition prior (b : ballot) : gset ballot := from_option fst ∅ (sent_match_b s b).
    Definition origin_for (b : ballot) : copy := from_option snd blank (sent_match_b s b).
    Definition source (b : ballot) : copy := default blank (sent_reconfig s b).
    Definition start (b : ballot) : copy := Copy b (hashes (source b)) (log (source b)).

    Definition proposed (b : ballot) : Prop := is_Some (sent_match_a s b).
    Definition registered (b : ballot) : Prop := is_Some (sent_match_b s b).
    Definition started (b : ballot) : Prop := is_Some (sent_reconfig s b).
    Definition stopped (b : ballot) : Prop := is_Some (sent_stop s b).

    Definition well_formed_config (c : config) : Prop :=
      f + 1 ≤ size (members c) ≤ 2 * f + 1 ∧ primary c ∈ members c ∧ leader c ∈ members c.

    Definition active (n : node) (b : ballot) : Prop :=
      n ∉ down s ∧ ballot_of (copy_of s n) = b ∧ seen_ballot s n = b.
    Definition awaits (n : node) (b : ballot) : Prop :=
      n ∉ down s ∧ seen_ballot s n = b ∧ ballot_of (copy_of s n) < b.
    Definition serving (b : ballot) : Prop :=
      b ∈ served s ∧ active (primary (conf b)) b ∧ ¬ stopped b.

    Definition passes_fence (n : node) (b : ballot) : Prop :=
      match fence_on with
      | OnSeenBallot => active n b
      | OnBallot => n ∉ down s ∧ ballot_of (copy_of s n) = b
      end.
    Global Instance passes_fence_dec n b : Decision (passes_fence n b).
    Proof. unfold passes_fence. destruct fence_on; apply _. Defined.

    Definition next_write (n : node) (b : ballot) : option io :=
      sent_writes s b !! (write_index (copy_of s n) - write_index (source b)).

    (** The write quorum: the primary and f backups have held all writes up to index [i]. *)
    Definition reached (b : ballot) (i : nat) (n : node) : Prop :=
      from_option (le i) False (sent_index s b n).
    Global Instance reached_dec b i n : Decision (reached b i n).
    Proof. unfold reached. destruct (sent_index s b n); cbn; apply _. Defined.

    Definition replicated (b : ballot) (i : nat) : Prop :=
      reached b i (primary (conf b)) ∧ f ≤ size (filter (reached b i) (backups b)).

    (** The recovery quorum: all but f of each earlier configuration, and a primary that stays. *)
    Definition old_member (b : ballot) (n : node) : Prop :=
      set_Exists (λ a, n ∈ members (conf a)) (prior b).
    Definition covers (Q : gset node) (a : ballot) : Prop := size (members (conf a) ∖ Q) ≤ f.
    Global Instance covers_dec Q a : Decision (covers Q a) := decide (_ ≤ _).

    Definition has_primary (Q : gset node) (b : ballot) : Prop :=
      old_member b (primary (conf b)) → primary (conf b) ∈ Q.

    Definition as_fresh (c : copy) (b : ballot) (i : nat) : Prop :=
      b < ballot_of c ∨ (b = ballot_of c ∧ i ≤ write_index c).

    Definition offer (b : ballot) (from : option node) : copy :=
      match from with Some n => default blank (sent_p1b s b n) | None => origin_for b end.
    Definition offerers (Q : gset node) : list (option node) := None :: (Some <$> elements Q).

    Definition deposed_by (b : ballot) : gset node :=
      let m := matchmaker s in
      if decide (newest m = 0) then deposed m
      else deposed m ∪ ({[ primary (conf (newest m)) ]} ∖ {[ primary (conf b) ]}).

    Definition recovery_guards (a : recovery_action) : list condition :=
      match a with
      | MatchA b c =>
          [ "WellFormed" ∷ well_formed_config c;
            "MatchA" ∷ ¬ proposed b ∧ leader c ∉ down s ∧ seen_ballot s (leader c) < b ]
      | MatchB b =>
          [ "Proposed" ∷ proposed b;
            "Admissible" ∷ newest (matchmaker s) < b ∧ members (conf b) ## deposed_by b ]
      | P1a b =>
          [ "Registered" ∷ registered b;
            "Awaits" ∷ awaits (leader (conf b)) b;
            "P1a" ∷ b ∉ sent_p1a s ]
      | P1b n b =>
          [ "P1b" ∷ b ∈ sent_p1a s ∧ n ∉ down s ∧ seen_ballot s n ≤ b ∧ ballot_of (copy_of s n) < b
                    ∧ (old_member b n ∨ n ∈ members (conf b) ∖ {[ leader (conf b) ]}) ]
      | Reconfig b Q d =>
          [ "Awaits" ∷ awaits (leader (conf b)) b;
            "Answered" ∷ b ∈ sent_p1a s
                         ∧ set_Forall (λ n, old_member b n ∧ is_Some (sent_p1b s b n)) Q;
            "HasPrimary" ∷ has_primary Q b;
            "Covers" ∷ set_Forall (covers Q) (prior b);
            "Designated" ∷ d ∈ offerers Q ∧ Forall (λ o,
               as_fresh (offer b d) (ballot_of (offer b o)) (write_index (offer b o))) (offerers Q) ]
      | Join n b =>
          [ "Join" ∷ n ∈ members (conf b) ∧ started b;
            "Awaits" ∷ awaits n b ]
      | Serve b =>
          [ "Serve" ∷ started b ∧ active (primary (conf b)) b ∧ b ∉ served s;
            "Established" ∷ replicated b (write_index (source b)) ]
      | Collect b =>
          [ "Complete" ∷ b ∈ served s;
            "Collect" ∷ set_Exists (λ a, a < b) (all_conf (matchmaker s)) ]
      | Replicate n b =>
          [ "Backups" ∷ n ∈ backups b;
            "Fence" ∷ passes_fence n b;
            "Written" ∷ is_Some (next_write n b) ]
      | Stop b =>
          [ "Serving" ∷ serving b;
            "Replicated" ∷ replicated b (write_index (copy_of s (primary (conf b)))) ]
      | RecordStop b =>
          [ "Stopped" ∷ stopped b;
            "MayRecord" ∷ b = newest (matchmaker s) ]
      | Halt n b => [ "Halt" ∷ b ∈ sent_halt s ∧ active n b ]
      | CrashNode n => [ "Crash" ∷ n ∉ down s ]
      end.

    Definition hold (n : node) (b : ballot) (c : copy) : cluster :=
      s <| copy_of ::= put n c |> <| sent_index ::= put2 b n (Some (write_index c)) |>.

    (** The primary of [b] gives [r] the next index, and sends it. *)
    Definition send (b : ballot) (r : io) : cluster :=
      let p := primary (conf b) in
      hold p b (extended (copy_of s p) b r) <| sent_writes ::= put b (sent_writes s b ++ [r]) |>.

    Definition recovery_effect (a : recovery_action) : cluster :=
      let m := matchmaker s in
      match a with
      | MatchA b c => s <| seen_ballot ::= put (leader c) b |> <| sent_match_a ::= put b (Some c) |>
      | MatchB b =>
          let ask := if stop_record m then ∅ else all_conf m in
          let from := default (origin m) (stop_record m) in
          s <| sent_match_b ::= put b (Some (ask, from)) |>
            <| matchmaker := Registry b (ask ∪ {[ b ]}) (deposed_by b) None from |>
      | P1a b => s <| sent_p1a ::= union {[ b ]} |>
      | P1b n b => s <| seen_ballot ::= put n b |> <| sent_p1b ::= put2 b n (Some (copy_of s n)) |>
      | Reconfig b _ d =>
          let c := offer b d in
          hold (leader (conf b)) b (Copy b (hashes c) (log c)) <| sent_reconfig ::= put b (Some c) |>
      | Join n b => hold n b (start b)
      | Serve b => s <| served ::= union {[ b ]} |>
      | Collect b =>
          s <| matchmaker := Registry (newest m) (filter (le b) (all_conf m)) (deposed m)
                                      (stop_record m) (origin m) |>
      | Replicate n b => hold n b (extended (copy_of s n) b (default IoFlush (next_write n b)))
      | Stop b => s <| sent_stop ::= put b (Some (copy_of s (primary (conf b)))) |>
      | RecordStop b =>
          s <| matchmaker := Registry (newest m) (all_conf m) (deposed m) (sent_stop s b) (origin m) |>
            <| sent_halt ::= union {[ b ]} |>
      | Halt n _ | CrashNode n => s <| down ::= union {[ n ]} |>
      end.
  End recovery.

  (** ** Module Replication, on disks that the attacker owns *)

  Section replication.
    Context (s : state).

    Definition job_in (p : node) (i : slot) : job := default (Job IoFlush 0 0 None) (jobs s p !! i).

    Definition acknowledged (p : node) (i : nat) : Prop := replicated s (ballot_of (copy_of s p)) i.

    (** A read is answered only when a later write is replicated (R4). *)
    Definition confirmed (p : node) (j : job) : Prop := acknowledged p (S (index j)).

    (** A preflush write stays away from the disk until it is replicated (R11). *)
    Definition released (p : node) (j : job) : Prop :=
      preflushes (io_of j) →
      Exists (λ b, primary (conf s b) = p ∧ replicated s b (index j))
             (seq 1 (ballot_of (copy_of s p))).

    (** Jobs on one block run in the order of their invocation. *)
    Definition place (j : job) : nat := 2 * index j + (if reads (io_of j) then 1 else 0).
    Definition is_next (p : node) (j : job) : Prop :=
      result j = None ∧ map_Forall (λ _ j', result j' = None → target (io_of j') = target (io_of j) →
                                            place j ≤ place j') (jobs s p).

    (** The integrity check: all that stands between the attacker and a client. *)
    Definition intact (p : node) (j : job) : Prop :=
      match io_of j with IoRead k => hash (pages s p k) = expected j | _ => True end.
    Global Instance intact_dec p j : Decision (intact p j).
    Proof. unfold intact. destruct (io_of j); apply _. Defined.

    Definition guards (a : system_action) : list condition :=
      match a with
      | Recover (Stop b as a) =>
          recovery_guards s a ++ [ "Idle" ∷ jobs s (primary (conf s b)) = ∅ ]
      | Recover a => recovery_guards s a
      | InvokeIo b i _ =>
          [ "Serving" ∷ serving s b;
            "Invoke" ∷ jobs s (primary (conf s b)) !! i = None ]
      | Probe b =>
          let p := primary (conf s b) in
          [ "Serving" ∷ serving s b;
            "Probe" ∷ Exists (λ j, reads (io_of j) ∧ index j = write_index (copy_of s p)
                                   ∧ ¬ confirmed p j) (map_to_list (jobs s p)).*2 ]
      | Execute p i =>
          [ "Execute" ∷ p ∉ down s ∧ is_Some (jobs s p !! i);
            "IsNext" ∷ is_next p (job_in p i);
            "Released" ∷ released p (job_in p i);
            "Intact" ∷ intact p (job_in p i) ]
      | RespondIo p i =>
          let j := job_in p i in
          [ "Respond" ∷ p ∉ down s ∧ is_Some (jobs s p !! i) ∧ is_Some (result j);
            "Confirmed" ∷ reads (io_of j) → confirmed p j;
            "Persisted" ∷ synchronous (io_of j) → acknowledged p (index j) ]
      | FetchPage n k m => [ "Wanted" ∷ n ∉ down s ∧ hash (pages s m k) = hashes (copy_of s n) k ]
      | Tamper _ _ _ => []
      end.

    Definition stored (n : node) (r : io) : node → block → value :=
      match r with IoWrite k v _ _ => put2 n k v (pages s) | _ => pages s end.

    Definition new_job (p : node) (r : io) : job :=
      let c := copy_of s p in
      match r with
      | IoRead k => Job r (write_index c) (hashes c k) None
      | IoWrite _ _ _ _ => Job r (S (write_index c)) 0 None
      | IoFlush => Job r (S (write_index c)) 0 (Some unwritten) (* it never goes to the disk *)
      end.

    Definition finished (p : node) (j : job) : job :=
      Job (io_of j) (index j) (expected j)
          (Some (match io_of j with IoRead k => pages s p k | _ => unwritten end)).

    Definition effect (a : system_action) : state :=
      match a with
      | Recover a =>
          s <| cluster_of := recovery_effect s a |>
            <| pages := match a with
                        | Replicate n b => stored n (default IoFlush (next_write s n b))
                        | _ => pages s
                        end |>
      | InvokeIo b i r =>
          let p := primary (conf s b) in
          s <| cluster_of := if reads r then cluster_of s else send s b r |>
            <| jobs ::= put p (<[i := new_job p r]> (jobs s p)) |>
      | Probe b => s <| cluster_of := send s b IoFlush |>
      | Execute p i =>
          s <| jobs ::= put p (<[i := finished p (job_in p i)]> (jobs s p)) |>
            <| pages := stored p (io_of (job_in p i)) |>
      | RespondIo p i => s <| jobs ::= put p (delete i (jobs s p)) |>
      | FetchPage n k m => s <| pages ::= put2 n k (pages s m k) |>
      | Tamper n k page => s <| pages ::= put2 n k page |>
      end.

    (** ** Module History

        The crash falls where a higher ballot with another primary first takes a request.
        Asynchronous writes that a deposed primary accepts later are left out. Its later reads and
        synchronous writes stay in, and so would their answers. *)

    Definition id_of (x : node * slot) : request_id := Npos (encode x).

    Definition observe (o : observer) (a : system_action) : observer :=
      match a with
      | InvokeIo b i r =>
          let x := (primary (conf s b), i) in
          let invoke := Invoke (id_of x) (as_request r) in
          let add first last := Observer (seen_events o ++ [invoke]) first last ({[ x ]} ∪ open o) in
          if decide (era_ballot o = 0) then add b b
          else if decide (primary (conf s b) = primary (conf s (era_ballot o)))
          then add (era_first o) (era_ballot o `max` b)
          else if decide (era_ballot o < b)
          then Observer ((seen_events o ++ [Crash]) ++ [invoke]) b b {[ x ]}
          else if reads r || synchronous r then add (era_first o) (era_ballot o) else o
      | RespondIo p i =>
          if decide ((p, i) ∈ open o)
          then let v := default unwritten (result (job_in p i)) in
               Observer (seen_events o ++ [Respond (id_of (p, i)) (Same (Value v))])
                        (era_first o) (era_ballot o) (open o ∖ {[ (p, i) ]})
          else o
      | _ => o
      end.
  End replication.

  (** ** The system *)

  Definition initial_world : world :=
    World (State initial_cluster (λ _, ∅) (λ _ _, unwritten)) (Observer [] 0 0 ∅).

  Definition step (w : world) (a : system_action) : option world :=
    if decide (Forall holds (guards w a)) then Some (World (effect w a) (observe w w a)) else None.

  Fixpoint steps (w : world) (run : list system_action) : option world :=
    match run with [] => Some w | a :: run => w ← step w a; steps w run end.

  Definition reachable (w : world) : Prop := ∃ run, steps initial_world run = Some w.

  Definition history_of (w : world) : history := History (Some unwritten) (seen_events w).

  (** All that is asked of the hash: no two pages of this history collide. *)
  Definition collision_free (w : world) : Prop :=
    ∀ v v', shown (seen_events w) v → shown (seen_events w) v' → hash v = hash v' → v = v'.
End system.
