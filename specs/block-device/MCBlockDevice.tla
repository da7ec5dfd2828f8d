--------------------------- MODULE MCBlockDevice ---------------------------
(***************************************************************************)
(* BlockDevice is finite as it stands, so this model has no bound on the   *)
(* number of requests or crashes.                                          *)
(***************************************************************************)
EXTENDS BlockDevice, TLC

Symmetry == Permutations(Block) \cup Permutations(Value) \cup Permutations(Slot)

(***************************************************************************)
(* A broken Join: a new write does not join the older tails.               *)
(***************************************************************************)
StaysOut(t, b, v) == t

(***************************************************************************)
(* A broken Owed, which forgets to give each block a tail.                 *)
(***************************************************************************)
NoTails(r) == [b \in {} |-> Value]
=============================================================================
