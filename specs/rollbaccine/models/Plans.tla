-------------------------------- MODULE Plans --------------------------------
(***************************************************************************)
(* Bounds on the operator and on failures, for every model of a cluster.   *)
(*                                                                         *)
(* Ballot 1 has the primary p1 and the backups b1, c1, ...  A later ballot *)
(* makes one of these moves on the configuration before it, and a new node *)
(* is named after the ballot that brings it in.                            *)
(*                                                                         *)
(*   "primary"  A new node replaces the primary, and leads.                *)
(*   "backup"   A new node replaces a backup, and leads.                   *)
(*   "promote"  A backup replaces the primary, and a new backup leads.     *)
(*   "all"      New nodes replace everyone, as in a restart.               *)
(*   "same"     Nobody is replaced, and the primary leads.                 *)
(*   "return"   The first configuration comes back.                        *)
(***************************************************************************)
EXTENDS Recovery, Sequences, TLC

CONSTANTS N,                          \* The size of a configuration.
          Ballot2, Ballot3, Ballot4,  \* The moves open to each ballot: {} if it is left out.
          Patient,                    \* The ballots that wait until the one before has served.
          Reactive,                   \* Those that wait until its primary has stopped.
          MaxCrashes,                 \* No node crashes once this many are down, halted ones aside.
          MayStop                     \* The ballots that may stop in order.

Moves      == <<{"all"}, Ballot2, Ballot3, Ballot4>>
LastBallot == Cardinality({b \in DOMAIN Moves : Moves[b] # {}})

New(i, b) == <<"p", "b", "c", "d", "e">>[i] \o ToString(b)
AllNew(b) == {New(i, b) : i \in 1..N}

Newcomers(b, move) == CASE move = "all"                   -> AllNew(b)
                        [] move = "primary"               -> {New(1, b)}
                        [] move \in {"backup", "promote"} -> {New(2, b)}
                        [] OTHER                          -> {}

PlannedNodes == UNION {UNION {Newcomers(b, move) : move \in Moves[b]} : b \in DOMAIN Moves}

\* For Config: the same set, in a form that TLC lists once and not at each use.
ListedConfigs ==
  TLCEval(UNION {{c \in [members : {M}, primary : M, leader : M] : WellFormed(c)} : M \in SUBSET Node})

Conf(p, backups, leader) == [members |-> {p} \cup backups, primary |-> p, leader |-> leader]

Outcomes(b, move) ==
  LET p    == Primary(b - 1)
      rest == Backups(b - 1)
      new  == New(2, b)
  IN  CASE move = "all"     -> {Conf(New(1, b), AllNew(b), New(1, b))}
        [] move = "primary" -> {Conf(New(1, b), rest, New(1, b))}
        [] move = "backup"  -> {Conf(p, (rest \ {n}) \cup {new}, new) : n \in rest}
        [] move = "promote" -> {Conf(n, rest \cup {new}, new) : n \in rest}
        [] move = "same"    -> {Conf(p, rest, p)}
        [] move = "return"  -> {sent.matchA[1]}

Due(b) == \/ b = 1
          \/ /\ b > 1 /\ Proposed(b - 1)
             /\ b \in Patient => b - 1 \in served
             /\ b \in Reactive => Primary(b - 1) \notin up

Proposals(b) == IF ~Proposed(b) /\ Due(b) THEN UNION {Outcomes(b, move) : move \in Moves[b]} ELSE {}

Crashed == {n \in Node \ up : copy[n].ballot \notin sent.halt}

MayCrash(n) == Cardinality(Crashed) < MaxCrashes /\ \E b \in Ballot : n \in Members(b)

\* False, which shows that random behaviours get that far.
NeverThirdRecovery == 4 \notin served
=============================================================================
