--------------------------- MODULE MCMerkleHonest ---------------------------
(***************************************************************************)
(* A hash table may stop at any time, so IsHashTable allows a tree whose   *)
(* every check fails.  On an honest disk none may.                         *)
(***************************************************************************)
EXTENDS MCMerkle

KeepsRunning == running

\* For Forgeries.
NoForgeries(v) == {}
=============================================================================
