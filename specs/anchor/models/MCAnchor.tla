------------------------------ MODULE MCAnchor ------------------------------
(***************************************************************************)
(* Transaction n writes the value "n", and changes each object at most     *)
(* once, in ascending order.  A counter that becomes stable catches up     *)
(* with its value.  It can do so after any increment, so that loses no     *)
(* state.  A pool that has halted stays so.                                *)
(***************************************************************************)
EXTENDS AnchorVariants, TLC

CONSTANTS MaxTransactions, MaxCrashes, MaxCompactions,
          MaxTampers,   \* Each may change all of the pool.  Forged logs are not counted.
          TamperPhases,
          CrashPhases,
          Changeable    \* The objects that transactions may change.

VARIABLE spent

mcVars == <<vars, spent>>

MCValue == {ToString(n) : n \in 0..MaxTransactions}

Spend(what, most) == spent[what] < most /\ spent' = [spent EXCEPT ![what] = @ + 1]

MCBegin           == Spend("transactions", MaxTransactions) /\ Begin
MCStartCompaction == Spend("compactions", MaxCompactions) /\ StartCompaction
MCCrash(contents)  == Spend("crashes", MaxCrashes) /\ Crash(contents)
MCTamper(contents) == Spend("tampers", MaxTampers) /\ Tamper(contents)

\* Small supersets of what Crash and Tamper accept.
Pools(Images(_)) ==
  [heap : {h \in [Object -> Value \cup {Garbage}] : \A o \in Object : h[o] \in Images(o)},
   used : [Object -> BOOLEAN], redoing : BOOLEAN]

AnyObject == Object
AnyPhase  == (Serving \cup Committing \cup Recovering) \ {"down"}

Remains == IF phase \notin CrashPhases \/ spent.crashes = MaxCrashes THEN {}
           ELSE IF Flushed THEN {memory}
           ELSE Pools(LAMBDA o : {media.heap[o], memory.heap[o], Garbage})

Forged == IF phase \notin TamperPhases \/ spent.tampers = MaxTampers THEN {}
          ELSE Pools(LAMBDA o : seen[o] \cup {Garbage})

Untouched == IF phase = "active" THEN {o \in Changeable : \A p \in Changed(buffer) : p < o} ELSE {}

Step == \/ Abort \/ Commit \/ Recover \/ Flush \/ Switch
        \/ \E l \in LogName : \E n \in {logs[l].counter.value} : BecomeStable(l, n)
        \/ \E o \in Object : Read(o)
        \/ \E o \in toCopy : Copy(o)
        \/ \E o \in Untouched, v \in {ToString(spent.transactions)} :
             Write(o, v) \/ Allocate(o, v) \/ Deallocate(o)

MCNext == \/ Step /\ UNCHANGED spent
          \/ MCBegin \/ MCStartCompaction
          \/ \E contents \in Remains : MCCrash(contents)
          \/ \E contents \in Forged : MCTamper(contents)

MCInit == Init /\ spent = [transactions |-> 0, compactions |-> 0, crashes |-> 0, tampers |-> 0]

MCSpec     == MCInit /\ [][MCNext]_mcVars
MCFairSpec == MCSpec /\ Fairness

(***************************************************************************)
(* States that the claims must reach, as invariants that must break.       *)
(***************************************************************************)
Outcomes == SelectSeq(Contents(logs[current]), LAMBDA e : e.kind = "undone")

NeverUndoesAfterAttackAndTwoCrashes ==
  ~(/\ phase = "idle" /\ spent.crashes = 2 /\ attacked /\ Outcomes # <<>>
    /\ seen[Root] # {Initial} /\ Stored(Root) = Initial)

\* One way to break Fresh: a read returns an object that a stable commit has freed.
NeverRevives ==
  ~(/\ phase \in Serving
    /\ \E o \in Object : Stored(o) \in Value /\ \A state \in allowed : state[o] = Free)
=============================================================================
