------------------------- MODULE ReplicationVariants -------------------------
(***************************************************************************)
(* Definitions that a claim puts in place of those of module Replication.  *)
(***************************************************************************)
EXTENDS Replication, RecoveryVariants

\* R4, for Confirmed: reads do not involve the backups.
LocalRead(p, j) == TRUE

\* R4, for Reachable: what makes local reads sound.  It is an assumption about
\* the client: once a new primary serves, nobody uses an old one.
OnlyTheNewest(p) == ~Deposed(p)

\* R11, for Released: a preflush write goes to the disk like any other.
ReleasedAtOnce(p, j) == TRUE

\* For Persisted, and nobody's proposal: a synchronous write does not wait for the backups.
PersistedLocally(p, j) == TRUE

\* For Probe, and nobody's proposal: a read waits for a write that may never come.
NoProbe(b) == FALSE /\ UNCHANGED replicationVars
=============================================================================
