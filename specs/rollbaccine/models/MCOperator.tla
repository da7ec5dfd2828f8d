----------------------------- MODULE MCOperator -----------------------------
(***************************************************************************)
(* Module Plans proposes each ballot once, in rising order.  A real        *)
(* operator need not.  A ballot that is over must halt no node that has    *)
(* joined a later one, and one that is not registered must fence nobody    *)
(* but its leader.  That leader may be a member of the ballot that serves, *)
(* which then loses it.                                                    *)
(***************************************************************************)
EXTENDS MCRecovery

\* For Proposals: three ballots, in any order.
Unordered(b) == CASE b = 1 -> {Conf("p1", {"b1"}, "b1")}
                  [] b = 2 -> {Conf("p1", {"b1"}, "p1")}
                  [] b = 3 -> {Conf("p3", {"b3"}, "p3")}

\* For Proposals: two configurations compete for ballot 1.
Rivals(b) == {Conf("p1", {"b1"}, "p1")} \cup IF b = 1 THEN {Conf("p2", {"b2"}, "p2")} ELSE {}

\* In a model with no crash.
OnlyTheStoppedHalt == \A n \in Node \ up : copy[n].ballot \in sent.halt

RefusedFencesNobody ==
  \A n \in Node : LET b == seenBallot[n] IN b > 0 => Registered(b) \/ n = Leader(b)

\* For Halt, and nobody's proposal: a node obeys the halt of a ballot that it has left.
HaltAnyway(n, b) == b \in sent.halt /\ Crash(n)

\* For P1a, likewise: the leader does not wait for the matchmaker.
P1aAtOnce(b) ==
  /\ Proposed(b) /\ Awaits(Leader(b), b) /\ b \notin sent.p1a
  /\ sent' = [sent EXCEPT !.p1a = @ \cup {b}]
  /\ UNCHANGED <<nodeVars, matchmaker>>
=============================================================================
