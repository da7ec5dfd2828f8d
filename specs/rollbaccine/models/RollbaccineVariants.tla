------------------------- MODULE RollbaccineVariants -------------------------
(***************************************************************************)
(* Definitions that a claim puts in place of those of module Rollbaccine.  *)
(* First, readings of the paper's text.                                    *)
(***************************************************************************)
EXTENDS Rollbaccine, ReplicationVariants

\* For HandedOver: "its in-memory hashes" are the table as it stands.
TableAsItStands(n) == hash[n]

\* R7, for InPlace: every node repairs its disk in place.
AlwaysInPlace(n) == TRUE

\* R8, for Suppliers: pages come only from the node that gave the hashes.
OnlyTheDesignated(n) == transfer[n].from

\* R8, for Damaged: that node does not check the pages that it is asked for.
NeverDamaged(m, k) == FALSE

\* For AllJoined: the primary resumes without its slower backups.
NobodyAwaited(b) == TRUE
-----------------------------------------------------------------------------
(***************************************************************************)
(* Then mechanisms taken out, to show that each is needed.  Nobody has     *)
(* proposed these.                                                         *)
(***************************************************************************)

\* For Conflict: there is no conflict queue.
NoConflict(o, p) == FALSE

\* For Conflict: a read does not wait for a write to its block.
WritesOnly(o, p) == o.request.op = "write" /\ o.request.block = p.request.block

\* For Intact: a read skips the integrity check.
Unchecked(n, k) == TRUE

\* For Wanted and NewHash: a recovering node believes its disk, and hashes what it finds.
AnyPage(n, k, page) == TRUE
HashOfOwnPage(n, k) == Hash(Page(n, k))
=============================================================================
