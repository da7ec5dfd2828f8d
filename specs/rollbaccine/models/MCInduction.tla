----------------------------- MODULE MCInduction -----------------------------
(***************************************************************************)
(* Apalache's way into RecoveryInvariant.  It needs a formula that gives   *)
(* each variable a value, so AnyState builds every state of the right      *)
(* shape, with arbitrary integers in it.                                   *)
(***************************************************************************)
EXTENDS RecoveryInvariant, RecoveryVariants, Apalache

\* Each use of Gen is a value of its own, about which the solver knows nothing.
\* @type: Int;
AnyInt == Gen(1)
\* @type: Bool;
AnyBool == Gen(1)
\* @type: Str;
AnyName == Gen(1)

AnyBallots == {b \in Ballot : AnyBool}
AnyNodes   == {n \in Node : AnyBool}
AnyCopy    == [ballot |-> AnyInt, writeIndex |-> AnyInt, log |-> [b \in Ballot |-> AnyInt]]

AnyState ==
  /\ up = AnyNodes /\ served = AnyBallots
  /\ seenBallot = [n \in Node |-> AnyInt]
  /\ copy = [n \in Node |-> AnyCopy]
  /\ matchmaker = [newest |-> AnyInt, allConf |-> AnyBallots, deposed |-> AnyNodes,
                   record |-> AnyCopy, origin |-> AnyCopy]
  /\ sent = [matchA   |-> [b \in Ballot |-> [members |-> AnyNodes, primary |-> AnyName,
                                             leader |-> AnyName]],
             matchB   |-> [b \in Ballot |-> [allConf |-> AnyBallots, origin |-> AnyCopy]],
             p1a      |-> AnyBallots,
             p1b      |-> [b \in Ballot |-> [n \in Node |-> AnyCopy]],
             reconfig |-> [b \in Ballot |-> AnyCopy],
             index    |-> [b \in Ballot |-> [n \in Node |-> AnyInt]],
             stop     |-> [b \in Ballot |-> AnyCopy],
             halt     |-> AnyBallots]

IndInit == AnyState /\ IndInv

(***************************************************************************)
(* This does not follow from IndInv, which shows that the induction does   *)
(* not start from too few states: three eras, none of them short, and the  *)
(* copies of nodes and messages all over the place.                        *)
(***************************************************************************)
NeverRich ==
  ~(/\ served = 1..3 /\ Start(3).log[1] > 1000 /\ Start(3).log[2] > Start(3).log[1]
    /\ Members(1) # Members(2) /\ Primary(1) # Primary(2) /\ Prior(2) # Prior(3) /\ up # Node /\ up # {}
    /\ \E m, n \in Node : /\ copy[m].writeIndex > copy[n].writeIndex
                         /\ sent.p1b[3][m].ballot > sent.p1b[3][n].ballot
                         /\ sent.p1b[3][n].ballot > 0)
=============================================================================
