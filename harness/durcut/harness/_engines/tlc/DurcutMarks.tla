---------------------------- MODULE DurcutMarks ----------------------------
(* Lets an action constraint see which actions made the step before it.    *)
(* In a scratch copy of the spec, the expression A at site k becomes       *)
(*                                                                         *)
(*     (DurcutEnter(k) /\ A) \/ DurcutLeave(k)                             *)
(*                                                                         *)
(* which means A. TLC hands each successor to the constraints before it    *)
(* backtracks, so just then the register of site k says "within A".        *)
LOCAL INSTANCE Integers
LOCAL INSTANCE TLC

(* TLC's registers are global. These lie far above any that a spec uses.   *)
LOCAL Unfired == 1000
LOCAL Within(k) == 1001 + 2 * k
LOCAL Bindings(k) == 1002 + 2 * k

DurcutEnter(k) == TLCSet(Within(k), TRUE)
DurcutLeave(k) == TLCSet(Within(k), FALSE) /\ FALSE
DurcutBind(k, values) == TLCSet(Bindings(k), values)

(* An action is given as the set of its sites.                             *)
DurcutStart(sites, actions) ==
    /\ \A k \in sites : TLCSet(Within(k), FALSE) /\ TLCSet(Bindings(k), <<>>)
    /\ TLCSet(Unfired, actions)

(* A simulation backtracks before it asks the constraints. There we settle *)
(* for less: that A itself was true, so that a DurcutBind after it ran.    *)
LOCAL Fired(k, simulating) ==
    IF simulating THEN TLCGet(Bindings(k)) # <<>> ELSE TLCGet(Within(k))

(* Prints each action when it first fires, and stops TLC after the last.   *)
DurcutNoteFired(simulating) ==
    \A action \in TLCGet(Unfired) :
        (\E k \in action : Fired(k, simulating)) =>
            /\ PrintT(<<"durcut fired", CHOOSE k \in action : TRUE>>)
            /\ TLCSet(Unfired, TLCGet(Unfired) \ {action})
            /\ (TLCGet(Unfired) = {} => TLCSet("exit", TRUE))

(* Prints the sites that made step i of a behaviour, with their names.     *)
DurcutNoteStep(i, sites) ==
    LET within == {k \in sites : TLCGet(Within(k))}
    IN  PrintT(<<"durcut step", i, [k \in within |-> TLCGet(Bindings(k))], "durcut end">>)
=============================================================================
