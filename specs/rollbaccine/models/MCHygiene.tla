------------------------------ MODULE MCHygiene ------------------------------
(***************************************************************************)
(* What the refinement cannot see.  To it a stopped node that goes on is a *)
(* slow one, and a page that is fetched again is no step at all.           *)
(***************************************************************************)
EXTENDS MCRollbaccine

\* All that n remembers or has said.
StateOf(n) == <<seenBallot[n], copy[n], job[n], hash[n], pending[n], invoked[n], transfer[n],
                [b \in Ballot |-> <<sent.p1b[b][n], sent.index[b][n]>>],
                {b \in sent.p1a : Leader(b) = n}, {b \in served : Primary(b) = n},
                {b \in Ballot : Stopped(b) /\ Primary(b) = n}>>

StopsAreFinal ==
  [][\A n \in Node \ up : UNCHANGED StateOf(n) /\ (attacks' = attacks => UNCHANGED disk[n])]_mcVars

AsideFitsOneDisk ==
  \A n \in Node : transfer[n] # NoTransfer => Len(transfer[n].pages) <= Cardinality(Block)

\* For Active, and nobody's proposal: a node works in its ballot though it has stopped.
ActiveThoughStopped(n, b) == copy[n].ballot = b /\ seenBallot[n] = b

\* For IsAside, likewise: a node forgets what it has fetched.
NeverAside(n, k) == FALSE
=============================================================================
