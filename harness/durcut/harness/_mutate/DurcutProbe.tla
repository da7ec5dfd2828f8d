---------------------------- MODULE DurcutProbe ----------------------------
(* Asks of every guard at once whether the spec has more steps without it. *)
(* In a scratch copy, guard G with the number k becomes                    *)
(*                                                                         *)
(*     IF DurcutDropped(k) THEN TRUE                                       *)
(*     ELSE G \/ (DurcutDrop(k) /\ ~G) \/ DurcutRestore(k)                 *)
(*                                                                         *)
(* TLC builds a step depth first.  So where G is false it goes on without  *)
(* it, one guard at a time, and the register says which.  Such a step is   *)
(* noted and never taken: the search visits the states of the real spec.   *)
(* If none of them has a new step, then by induction the mutant has the    *)
(* same behaviours.                                                        *)
LOCAL INSTANCE Integers
LOCAL INSTANCE TLC

LOCAL Dropped == 1000   \* 0, or k, or -k while the step is compared with the real ones.
LOCAL Adds(k) == 1000 + k

DurcutStart(n) == TLCSet(Dropped, 0) /\ \A k \in 1..n : TLCSet(Adds(k), FALSE)

DurcutDropped(k) == TLCGet(Dropped) = k
DurcutDrop(k)    == TLCGet(Dropped) = 0 /\ ~TLCGet(Adds(k)) /\ TLCSet(Dropped, k)
DurcutRestore(k) == TLCGet(Dropped) = k /\ TLCSet(Dropped, 0) /\ FALSE

(* The end of each step.  `real` is the next-state relation or stuttering. *)
LOCAL Flip(x) == TLCSet(Dropped, 0 - TLCGet(Dropped))
LOCAL Note(k) == TLCGet(Adds(k)) \/ (PrintT(<<"durcut adds", k>>) /\ TLCSet(Adds(k), TRUE))

DurcutTake(real) ==
    IF TLCGet(Dropped) = 0 THEN TRUE
    ELSE IF Flip(1) /\ real THEN Flip(2) /\ FALSE
    ELSE IF Flip(3) /\ Note(TLCGet(Dropped)) THEN FALSE ELSE FALSE

(* Between states no guard is dropped.  After an error TLC evaluates the   *)
(* state again for its report, and this names the guard that was.          *)
DurcutAtRest(x) == IF TLCGet(Dropped) = 0 THEN TRUE ELSE PrintT(<<"durcut left", TLCGet(Dropped)>>)

(* A constraint that allows every state, but ends a search that outgrows n. *)
DurcutWithin(n) == IF TLCGet("distinct") > n THEN TLCSet("exit", TRUE) ELSE TRUE
=============================================================================
