--------------------------- MODULE MCBrokenDisks ---------------------------
(***************************************************************************)
(* Faults that a disk might have.  Each replaces one definition of         *)
(* module BlockDevice, and must be convicted by the very check that the    *)
(* honest disk passes.                                                     *)
(***************************************************************************)
EXTENDS MCHistories

(***************************************************************************)
(* For Owed: a flush is answered, and does nothing.  A preflush write      *)
(* still works, here and in the next fault, so only a flush can show it.   *)
(***************************************************************************)
OwesNothing(r) ==
  IF r.op = "write" /\ "preflush" \in r.flags THEN answered ELSE Anything

(***************************************************************************)
(* For Owed: a flush that finds another under way rides along with it, and *)
(* so misses the writes that were answered in between.                     *)
(***************************************************************************)
RidesAlong(r) ==
  IF r.op = "flush" /\ Waiting("flush") # {}
  THEN covers[CHOOSE s \in Waiting("flush") : TRUE]
  ELSE IF "preflush" \in r.flags THEN answered ELSE Anything

(***************************************************************************)
(* For Durable: the "fua" flag is dropped on the way to the disk.          *)
(***************************************************************************)
DropsFua(r) == "preflush" \in r.flags /\ Promise = "strict"

(***************************************************************************)
(* For BeforePayload: a preflush and its payload are sent side by side.    *)
(* Both are still done before the answer.                                  *)
(***************************************************************************)
WaitsForNothing(s) == Anything

(***************************************************************************)
(* For Visible: a read may bypass the cache.                               *)
(***************************************************************************)
BypassesCache(b) == survivors[b]

(***************************************************************************)
(* For WriteBack: an old cached copy of a block lands over a newer one.    *)
(***************************************************************************)
WritesBackOldCopy(b) ==
  \E w \in On(Era(Operations(history), LastEra(history)), b) :
     /\ w.kind = "write" /\ w.complete
     /\ survivors' = Join(survivors, b, w.data[1])
     /\ UNCHANGED <<slot, latest, answered, covers, since>>

(***************************************************************************)
(* For Crash: the disk recovers d into its cache and serves it from there, *)
(* so a second crash can choose again.                                     *)
(***************************************************************************)
RecoversIntoCache(d) ==
  /\ MayLeave(d)
  /\ slot' = [s \in Slot |-> Free]
  /\ latest' = d
  /\ survivors' = [b \in Block |-> survivors[b] \cup {d[b]}]
  /\ answered' = Only(d)
  /\ covers' = [s \in Slot |-> Anything] /\ since' = [s \in Slot |-> Anything]
=============================================================================
