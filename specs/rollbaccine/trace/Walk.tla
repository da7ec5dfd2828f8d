-------------------------------- MODULE Walk --------------------------------
(***************************************************************************)
(* Random behaviours of module Replication, printed for a replay.  TLC     *)
(* must simulate, with one worker.                                         *)
(*                                                                         *)
(* TLC's own choice is even, so it would spend every ballot and crash      *)
(* every node before the first had served.  Here dice choose the kind of   *)
(* step.  Each is still a step of ReplicationNext.                         *)
(***************************************************************************)
EXTENDS Steps, ReplicationVariants

Among(S) == IF S = {} THEN {} ELSE {RandomElement(S)}

(***************************************************************************)
(* One proposal in five may be any at all.  The others could serve.        *)
(***************************************************************************)
Promising(c) ==
  /\ c.members \subseteq up \ matchmaker.deposed
  /\ \A b \in {matchmaker.newest} \cap Ballot : Primary(b) \in c.members => Primary(b) = c.primary

AllConfigs == Config

NextProposals(roll) ==
  {Proposal(b, c) : b \in {Cardinality(InUse) + 1} \cap Ballot,
                    c \in {d \in AllConfigs : d.leader \in up /\ (roll % 5 = 0 \/ Promising(d))}}

(***************************************************************************)
(* The spec releases a preflush write on the acknowledgements of any       *)
(* ballot.  The core waits for those of its present one, so a walk does.   *)
(***************************************************************************)
Waits(s) == /\ s[1] = "Execute"
            /\ LET j == job[s[2]][s[3]] IN "preflush" \in j.request.flags /\ ~Acknowledged(s[2], j.index)

\* The kind of request is drawn first, or few would be reads.
NextInvocations ==
  UNION {{s \in Invocations : s[4].op = op /\ job[Primary(s[2])][s[3]] = NoJob} :
           op \in Among({<<"read", "read", "write", "write", "write", "flush">>[RandomElement(1..6)]})}

Else(S, T) == IF S = {} THEN T ELSE S

Choices(allowed, roll) ==
  LET stops == {s \in allowed : s[1] = "Stop"}
      own   == {s \in allowed \ stops : ~Waits(s)}
      drawn == CASE roll <= 10 -> NextProposals(roll)
                 [] roll <= 12 -> Crashes
                 [] roll <= 32 -> stops
                 [] roll <= 80 -> NextInvocations
                 [] OTHER      -> {}
  IN  Else(drawn, Else(own, Else(NextInvocations, NextProposals(roll))))

WalkNext ==
  \E allowed \in {Allowed}, roll \in Among(1..300) :
     \E s \in Among(Choices(allowed, roll)) : Show(allowed, {s}) /\ Do(s)
=============================================================================
