(** * Following a protocol log with [step]

    A line of a log is an action, and some facts about the state before or after it. This file is
    extracted to OCaml, and accept.ml reads the lines. *)
From Coq Require Extraction ExtrOcamlBasic ExtrOcamlString.
From Durcut.Protocol Require Export System.

Inductive entry :=
  | Do (a : system_action)
  (* [a] is allowed even if [p] counts only these acknowledgements, which were sent. *)
  | Heard (p : node) (acks : list (node * nat)) (a : system_action)
  | HasRole (n : node) (is_primary : bool) (b : ballot) (* or is the leader *)
  | HasCopy (n : node) (b : ballot) (i : nat)
  | HasAnswered (n : node) (asked b : ballot) (i : nat)
  | HasSource (started b : ballot) (i : nat)
  | HasPrior (b : ballot) (ballots : list ballot)
  | HasTaken (n : node) (payload : option (block * value))
  | HasResult (p : node) (i : slot) (v : option value).

Section acceptor.
  Context `{!settings}.

  Definition as_heard (s : state) (p : node) (acks : list (node * nat)) : state :=
    let heard : gmap node nat := list_to_map acks in
    s <| cluster_of ::= λ c, c <| sent_index ::= λ sent b n,
           if decide (n = p) then sent b n else heard !! n |> |>.

  Definition name_of (c : copy) : ballot * nat := (ballot_of c, write_index c).
  Definition payload_of (r : io) : option (block * value) :=
    match r with IoWrite k v _ _ => Some (k, v) | _ => None end.

  Definition conditions (s : state) (e : entry) : list condition :=
    match e with
    | Do a => guards s a
    | Heard p acks a =>
        ("acks" ∷ Forall (λ x, reached s (ballot_of (copy_of s p)) x.2 x.1) acks)
        :: guards (as_heard s p acks) a
    | HasRole n is_primary b => [ "node" ∷ n = (if is_primary then primary else leader) (conf s b) ]
    | HasCopy n b i => [ "index" ∷ name_of (copy_of s n) = (b, i) ]
    | HasAnswered n asked b i => [ "answers" ∷ name_of <$> sent_p1b s asked n = Some (b, i) ]
    | HasSource started b i => [ "copy" ∷ name_of (source s started) = (b, i) ]
    | HasPrior b ballots => [ "prior" ∷ prior s b = list_to_set ballots ]
    | HasTaken n payload => [ "value" ∷ (last (log (copy_of s n)).*2 ≫= payload_of) = payload ]
    | HasResult p i v =>
        [ "value" ∷ (if reads (io_of (job_in s p i)) then result (job_in s p i) else None) = v ]
    end.

  Definition refusals (s : state) (e : entry) : list string :=
    name <$> filter (λ c, ¬ holds c) (conditions s e).

  Definition follow (w : world) (e : entry) : option world :=
    match e with
    | Do a => step w a
    | _ => if decide (Forall holds (conditions w e)) then Some w else None
    end.

  (** Whatever the acceptor follows is a run that the theorems cover. *)
  Theorem follow_reachable w e w' : reachable w → follow w e = Some w' → reachable w'.
  Proof.
    intros [run Hrun]. destruct e as [a| | | | | | | |]; unfold follow;
      try (case_decide; intros [= <-]; by exists run).
    intros Hstep. exists (run ++ [a]). revert Hrun. generalize initial_world.
    induction run as [|a' run IH]; intros w0; cbn -[step].
    - intros [= ->]. by rewrite Hstep.
    - destruct (step w0 a'); [apply IH|done].
  Qed.
End acceptor.

(** A log names pages by their contents, so a page is its own hash. *)
Definition logged_settings (f : nat) : settings := Settings f (λ v, v) OnSeenBallot.
Definition node_set (nodes : list node) : gset node := list_to_set nodes.

Redirect "assumptions" Print Assumptions follow_reachable.
Extraction "acceptor.ml" logged_settings node_set initial_world follow refusals.
