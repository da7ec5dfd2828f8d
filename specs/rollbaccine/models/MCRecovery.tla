----------------------------- MODULE MCRecovery -----------------------------
EXTENDS RecoveryInvariant, RecoveryVariants, Plans

CONSTANT MaxWrites   \* In all ballots together.

RECURSIVE WritesUpTo(_)
WritesUpTo(b) ==
  IF b = 0 THEN 0
  ELSE WritesUpTo(b - 1) + (IF b \in served THEN Written(b) - Start(b).writeIndex ELSE 0)

MCWrite(b)     == Write(b) /\ WritesUpTo(MaxBallot) < MaxWrites
MCStop(b)      == b \in MayStop /\ Stop(b)
MCCrash(n)     == MayCrash(n) /\ Crash(n)

MCNext == \/ \E b \in Ballot : \/ RecoveryStep(b) \/ MCWrite(b) \/ MCStop(b)
                               \/ \E c \in Proposals(b) : MatchA(b, c)
          \/ \E n \in Node : MCCrash(n)

MCSpec     == RecoveryInit /\ [][MCNext]_recoveryVars
MCFairSpec == MCSpec /\ RecoveryFairness
-----------------------------------------------------------------------------
(***************************************************************************)
(* Each of these is false, which shows that the bounds reach a hard state. *)
(***************************************************************************)
NeverSecondRecovery == ~(served = 1..3 /\ Start(3).log[1] > 0 /\ Start(3).log[2] > 0)

NeverTwoPrimaries == ~\E a, b \in served : a < b /\ Serving(a) /\ Serving(b)

NeverTwoRecoveries == ~(\A b \in {2, 3} : Started(b) /\ b \notin served) \/ Start(2).log = Start(3).log

NeverCollected == ~(3 \in served /\ Prior(3) = {2} /\ Start(3).log[1] > 0)

NeverCrashInRecovery ==
  ~(served = {1, 3} /\ Started(2) /\ Leader(2) \in Crashed /\ Primary(1) \in Crashed
                    /\ Start(3).log[1] > 0)

NeverCrashInRestart ==
  ~(served = {1, 3} /\ Members(1) \cap up = {} /\ Prior(2) = {} /\ Registered(2) /\ ~Started(2)
                    /\ Leader(2) \in Crashed /\ Start(3).log[1] > 0)
=============================================================================
