-------------------------- MODULE RecoveryInvariant --------------------------
(***************************************************************************)
(* Why module Recovery is safe: an invariant that every step preserves and *)
(* that implies Safety.  Write indices are unbounded integers here, so     *)
(* Apalache's check covers any number of writes, crashes and steps.        *)
(* The heart is StartsAreSafe.  The rest is bookkeeping that it needs.     *)
(***************************************************************************)
EXTENDS Recovery

(***************************************************************************)
(* The copy that a stopped ballot leaves, or the blank one.                *)
(***************************************************************************)
\* @type: $copy => Bool;
IsFinal(c) ==
  IsPrefix(c) /\ (c.ballot > 0 => Stopped(c.ballot) /\ c.writeIndex = Written(c.ballot))

(***************************************************************************)
(* A ballot goes through its stages in order.                              *)
(***************************************************************************)
StagesInOrder ==
  \A b \in Ballot :
     LET conf  == sent.matchA[b]
         start == Start(b)
         stop  == sent.stop[b]
     IN  /\ Proposed(b) => WellFormed(conf)
         /\ Registered(b) => Proposed(b) /\ b <= matchmaker.newest
         /\ b \in sent.p1a => Registered(b)
         /\ Started(b) =>
              /\ b \in sent.p1a /\ copy[conf.leader].ballot >= b
              /\ start.ballot = b /\ start.writeIndex >= 0
              /\ \A a \in Ballot : IF a < b THEN start.log[a] >= 0 ELSE start.log[a] = 0
         /\ b \in served => Started(b) /\ Established(b)
         /\ Stopped(b) => b \in served /\ stop.ballot = b /\ IsFinal(stop)

(***************************************************************************)
(* A node has sent only indices that exist, and its copy tells the truth   *)
(* about them.                                                             *)
(***************************************************************************)
IndicesExist ==
  \A b \in Ballot :
     LET index   == sent.index[b]
         from    == Start(b).writeIndex
         to      == Written(b)
         members == IF Started(b) THEN Members(b) ELSE {}
     IN  \A n \in Node :
            LET i == index[n]
                c == copy[n]
            IN  /\ c.ballot <= seenBallot[n] /\ (c.ballot = b => i = c.writeIndex)
                /\ i = -1 \/ (n \in members /\ c.ballot >= b /\ (i = from \/ (from < i /\ i <= to)))

(***************************************************************************)
(* A P1b is a promise.  Its sender is fenced, and its copy is as fresh as  *)
(* all that the sender did in lower ballots.                               *)
(***************************************************************************)
PromisesAreKept ==
  \A b \in Ballot, n \in Node :
     LET c == sent.p1b[b][n] IN
     c.ballot >= 0 =>
        /\ IsPrefix(c) /\ c.ballot < b /\ seenBallot[n] >= b
        /\ \A a \in Ballot :
              LET i == sent.index[a][n] IN
              a < b /\ i >= 0 => c.ballot > a \/ (c.ballot = a /\ c.writeIndex >= i)

(***************************************************************************)
(* The matchmaker hides an earlier ballot only behind a later one that has *)
(* served, or behind the origin.  This holds of each answer that it gave,  *)
(* and of the answer that it would give next.                              *)
(***************************************************************************)
\* @type: (Set(Int), $copy, Int) => Bool;
AccountsFor(allConf, origin, b) ==
  /\ origin.ballot < b /\ IsFinal(origin)
  /\ \A a \in Ballot :
        IF a < b /\ Registered(a)
        THEN a \in allConf \/ a <= origin.ballot \/ \E g \in allConf : g > a /\ g \in served
        ELSE a \notin allConf

MatchmakerHidesNothing ==
  /\ matchmaker.newest = 0 \/ (matchmaker.newest \in Ballot /\ Registered(matchmaker.newest))
  /\ matchmaker.record.ballot > 0 =>
        matchmaker.record.ballot = matchmaker.newest /\ IsFinal(matchmaker.record)
  /\ AccountsFor(matchmaker.allConf, matchmaker.origin, matchmaker.newest + 1)
  /\ \A b \in Ballot :
        LET m == sent.matchB[b] IN Registered(b) => AccountsFor(m.allConf, m.origin, b)

(***************************************************************************)
(* A node is primary for one unbroken run of ballots.                      *)
(***************************************************************************)
DeposedStayOut ==
  LET runs == {[ballot |-> b, primary |-> Primary(b)] : b \in {a \in Ballot : Registered(a)}} IN
  \A x, y \in runs : x.ballot < y.ballot /\ x.primary # y.primary =>
     /\ x.primary \in matchmaker.deposed
     /\ \A z \in runs : y.ballot < z.ballot => z.primary # x.primary

(***************************************************************************)
(* Ballot c starts from the log of an earlier ballot b up to Reach(c, b),  *)
(* or -1 if it starts from another line of descent.  That is safe if the   *)
(* next index of b is not replicated and never can be, because too many    *)
(* nodes that lack it are fenced.  If b and c share a primary, it must     *)
(* itself be such a node.                                                  *)
(***************************************************************************)
Reach(c, b) ==
  LET early == Start(b)
      late  == Start(c)
  IN  IF Started(b) /\ \A a \in Ballot : a < b => late.log[a] = early.log[a]
      THEN early.writeIndex + late.log[b] ELSE -1

MayHold(b, i) ==
  LET index   == sent.index[b]
      stopped == IF Stopped(b) THEN {Primary(b)} ELSE {}
  IN  {n \in Members(b) : index[n] >= i \/ (seenBallot[n] <= b /\ n \notin stopped)}

StartsAreSafe ==
  \A b, c \in Ballot : b < c /\ Registered(b) /\ Started(c) =>
     LET next    == Reach(c, b) + 1
         holders == MayHold(b, next)
     IN  Primary(b) \in holders => Cardinality(holders) <= F /\ Primary(b) # Primary(c)

IndInv == /\ StagesInOrder /\ CopiesArePrefixes /\ IndicesExist /\ PromisesAreKept
          /\ MatchmakerHidesNothing /\ DeposedStayOut /\ StartsAreSafe

THEOREM /\ RecoveryInit => IndInv
        /\ IndInv /\ [RecoveryNext]_recoveryVars => IndInv'
        /\ IndInv => Safety
=============================================================================
