----------------------------- MODULE MCReadCost -----------------------------
(***************************************************************************)
(* An empty write is always safe, so no refinement minds how many a        *)
(* primary sends.  These invariants count them, for a client that sends no *)
(* flush of its own and has one kind for each request.                     *)
(***************************************************************************)
EXTENDS MCReplication

ASSUME \A i \in 1..4 : "flush" \notin Kinds[i] /\ ("read" \in Kinds[i] => Kinds[i] = {"read"})

EmptyWrites == UNION {{<<b, i>> : i \in {j \in DOMAIN writes[b] : writes[b][j] = Flush}} : b \in Ballot}
Reads       == {i \in 1..issued : Kinds[i] = {"read"}}

OneEmptyWritePerRead == Cardinality(EmptyWrites) <= Cardinality(Reads)
NoEmptyWrite         == EmptyWrites = {}

\* For Probe, and nobody's proposal: the primary sends empty writes until the read is confirmed.
ProbeUntilConfirmed(b) ==
  /\ Serving(b)
  /\ \E s \in Slot : LET j == job[Primary(b)][s] IN
        j # NoJob /\ j.request.op = "read" /\ ~Confirmed(Primary(b), j)
  /\ Send(b, Flush)
  /\ UNCHANGED <<job, late>>
=============================================================================
