-------------------------- MODULE RecoveryVariants --------------------------
(***************************************************************************)
(* Definitions that a claim puts in place of those of module Recovery.     *)
(* First, readings of the paper's text.                                    *)
(***************************************************************************)
EXTENDS Recovery

\* R1, for Fence: "local ballot" is the variable ballot.
FenceOnBallot(n, b) == n \in up /\ copy[n].ballot = b

\* R2, for Covers: one P1b from each earlier configuration.
\* @type: (Set(Str), Int) => Bool;
CoversWithOne(Q, a) == Members(a) \cap Q # {}

\* R3, for Established: a node resumes once its own disk is in sync.
EstablishedAlone(b) == TRUE

\* R7, for MustSurvive: a failure stops counting once a later ballot has served.
SinceLastServed(b) == {a \in Prior(b) : \A c \in served : c <= a}

\* R12, for HasPrimary: a recovering backup takes any quorum.
\* @type: (Set(Str), Int) => Bool;
PrimaryOptional(Q, b) == TRUE

\* For Complete, to keep garbage collection out of another question.
Never(b) == FALSE
-----------------------------------------------------------------------------
(***************************************************************************)
(* Then mechanisms taken out, to show that each is needed.  Nobody has     *)
(* proposed these.                                                         *)
(***************************************************************************)

\* For NextIndices: a backup takes and acknowledges a write across a gap.
AnyLaterIndex(n, b) == (copy[n].writeIndex + 1)..Written(b)

\* R7, for Complete: old configurations are collected once the recovering node is in sync.
CompleteWhenStarted(b) == Started(b)

\* For AsFresh: the ballot plays no part in the choice.
\* @type: ($copy, $copy) => Bool;
ByIndexAlone(c, d) == c.writeIndex >= d.writeIndex

\* For Admissible: the matchmaker lets ballots in out of order, or a deposed primary back in.
InAnyOrder(b)  == ~Registered(b) /\ Members(b) \cap DeposedBy(b) = {}
WithAnybody(b) == b > matchmaker.newest

\* For MayRecord: any ballot may write the record.
AnyBallot(b) == TRUE

\* For RecordAfterUse: registering a ballot leaves the record in place.
RecordKept == matchmaker.record

\* For Collect, with RecordKept: the restart consumes the record only when it is complete.
ConsumeLater(b) ==
  /\ Complete(b) /\ matchmaker.record.ballot \in 1..(b - 1)
  /\ matchmaker' = [matchmaker EXCEPT !.record = NoCopy]
  /\ UNCHANGED <<nodeVars, sent>>

\* For OriginAfterUse: nothing is left of a consumed record.
OriginForgotten == Blank
=============================================================================
