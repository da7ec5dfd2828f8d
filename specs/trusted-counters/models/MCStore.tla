------------------------------- MODULE MCStore ------------------------------
(***************************************************************************)
(* Up to three transactions, which begin in order.  Each touches all its   *)
(* keys at once, in one of the shapes of its Work: "x" updates x, "xy"     *)
(* updates both keys, "x>y" reads x and updates y, and "x>" only reads x.  *)
(***************************************************************************)
EXTENDS Variants

CONSTANTS Work1, Work2, Work3, MaxCrashes

VARIABLE crashes

Names == <<"t1", "t2", "t3">>
Work  == <<Work1, Work2, Work3>>

MCTxn == {Names[i] : i \in {i \in 1..3 : Work[i] # {}}}

KeysOf(shape) == CASE shape \in {"x", "x>"}                 -> {"x"}
                   [] shape \in {"y", "y>"}                 -> {"y"}
                   [] shape \in {"xy", "xy>", "x>y", "y>x"} -> {"x", "y"}

WritesOf(shape) == CASE shape \in {"x", "y>x"}        -> {"x"}
                     [] shape \in {"y", "x>y"}        -> {"y"}
                     [] shape = "xy"                  -> {"x", "y"}
                     [] shape \in {"x>", "y>", "xy>"} -> {}

ShapesOf(t) ==
  LET i == CHOOSE i \in 1..3 : Names[i] = t
  IN  IF In(t, "new") /\ (i > 1 => ~In(Names[i - 1], "new")) THEN Work[i] ELSE {}

(***************************************************************************)
(* Once no crash is left, nothing depends on what was reported, or on what *)
(* is stable in the WAL, but for the end of recovery and the naive         *)
(* counter.                                                                *)
(***************************************************************************)
CrashIsLeft == crashes < MaxCrashes

WalIsAwaited == CrashIsLeft \/ status = "recovering" \/ \E t \in Txn : In(t, "counted")

MCCrash        == CrashIsLeft /\ status # "down" /\ Crash /\ crashes' = crashes + 1
MCReport(t)    == CrashIsLeft /\ Report(t)
MCStabilizeWal == WalIsAwaited /\ StabilizeWal

\* One step stands for all the attacker's moves after a crash.
Forged == IF status = "down" /\ disk = wal.file THEN Attacks ELSE {}

Environment == \/ \E t \in Txn : Abort(t) \/ MCReport(t)
               \/ MCStabilizeWal \/ RecoveryStep
               \/ \E file \in Forged : Tamper(file)

MCInit == Init /\ crashes = 0

Order == CountThenStore   \* Or StoreThenCount.

WithLocks    == Environment \/ \E t \in Txn : \E s \in ShapesOf(t) : Lock(t, KeysOf(s), WritesOf(s))
WithoutLocks == Environment \/ \E t \in Txn : \E s \in ShapesOf(t) : Touch(t, KeysOf(s), WritesOf(s))

NaiveNext       == MCCrash \/ ((WithLocks \/ Order) /\ UNCHANGED crashes)
PessimisticNext == MCCrash \/ ((WithLocks \/ PessimisticStep) /\ UNCHANGED crashes)
OptimisticNext  == MCCrash \/ ((WithoutLocks \/ OptimisticStep) /\ UNCHANGED crashes)

(***************************************************************************)
(* A claim refutes this, to show that the bounds reach the hard case: the  *)
(* store serves after its second crash, with one transaction voided by a   *)
(* mark and a later one stable.                                            *)
(***************************************************************************)
NeverPastAMark ==
  ~/\ status = "up" /\ crashes = 2
   /\ \E t \in Txn : In(t, "stable")
   /\ \E i \in DOMAIN wal.file : wal.file[i].data.txn = Nobody /\ i < Len(wal.file)
=============================================================================
