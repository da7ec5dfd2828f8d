--------------------------- MODULE MCBlockDevice ---------------------------
(***************************************************************************)
(* BlockDevice is finite as it stands, so this model has no bound on the   *)
(* number of requests or crashes.                                          *)
(***************************************************************************)
EXTENDS BlockDevice, TLC

Symmetry == Permutations(Block) \cup Permutations(Value) \cup Permutations(Slot)

WellFormed == TypeOK /\ TailsAreNested

(***************************************************************************)
(* A broken Join: a new write does not join the older tails.               *)
(***************************************************************************)
StaysOut(t, b, v) == t
=============================================================================
