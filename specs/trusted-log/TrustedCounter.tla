--------------------------- MODULE TrustedCounter ---------------------------
(***************************************************************************)
(* An asynchronous trusted counter (Anchor, section 5.5; "Serializable and *)
(* Rollback-Resilient Transaction Protocols using Trusted Counters",       *)
(* section 2.5).  An increment returns at once, and becomes stable later.  *)
(* A crash loses the increments that were not stable, so their values are  *)
(* issued again.  Nobody can lower the stable value.                       *)
(*                                                                         *)
(* A counter is a value, so that a spec can hold any number of them.       *)
(***************************************************************************)
EXTENDS Naturals, Sequences

(***************************************************************************)
(* `folded` has what was folded into the running digest at each increment. *)
(* A hash without collisions is as good as the sequence that it hashes.    *)
(***************************************************************************)
NewCounter == [value |-> 0, stable |-> 0, folded |-> <<>>]

Nothing == <<>>

IncrementWith(c, x) == [c EXCEPT !.value = @ + 1, !.folded = Append(@, x)]
Increment(c)        == IncrementWith(c, Nothing)

IsStable(c, n) == n <= c.stable

(***************************************************************************)
(* The hardware stores the value that the counter had when the write       *)
(* began, so later increments may stay unstable.                           *)
(***************************************************************************)
StabilizeTo(c, n) == [c EXCEPT !.stable = n]
Stabilize(c)      == StabilizeTo(c, c.value)
Stabilizations(c) == {StabilizeTo(c, n) : n \in (c.stable + 1)..c.value}

CrashCounter(c) == [c EXCEPT !.value = c.stable, !.folded = SubSeq(@, 1, c.stable)]

\* The digest of the stable increments after the first `base`.
StableDigest(c, base) == SubSeq(c.folded, base + 1, c.stable)
=============================================================================
