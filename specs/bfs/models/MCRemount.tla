------------------------------ MODULE MCRemount ------------------------------
(***************************************************************************)
(* In module MCBfs a client mounts only when it has no session.  Here it   *)
(* may mount again at any time, and so give up on a call.                  *)
(***************************************************************************)
EXTENDS MCBfs

\* For MCMount.
Remount(c) == mounts < 3 /\ Ops(c) # {} /\ Mount(c) /\ UNCHANGED spent
=============================================================================
