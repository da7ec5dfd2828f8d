-------------------------- MODULE PersistentMemory --------------------------
(***************************************************************************)
(* The pool of section 5.1, without its logs.  Each object has a block of  *)
(* the heap, and a header that says whether the block is in use.  One more *)
(* word says that the redo log is being applied: it is Algorithm 3's       *)
(* redo_in_progress.  All of this belongs to the host.                     *)
(*                                                                         *)
(* Encryption is perfect, so a block holds either the sealed image of some *)
(* value, for which the value itself stands, or garbage.                   *)
(***************************************************************************)
CONSTANTS Object, Value

Garbage == "garbage"
ASSUME Garbage \notin Value

PoolContents ==
  [heap : [Object -> Value \cup {Garbage}], used : [Object -> BOOLEAN], redoing : BOOLEAN]

VARIABLES memory,  \* What a load returns.
          media    \* What was there at the last flush.

memoryVars == <<memory, media>>

Flushed == media = memory

Store(contents)   == memory' = contents /\ UNCHANGED media
Persist(contents) == memory' = contents /\ media' = contents

(***************************************************************************)
(* "PM guarantees atomicity only for aligned 8-byte stores" (section 4.3). *)
(* Between two flushes, any of the stores may reach the media.  A header   *)
(* is one word, and is old or new.  An object is many, and may be neither. *)
(***************************************************************************)
MaySurvive(c) ==
  /\ \A o \in Object :
       /\ c.used[o] \in {media.used[o], memory.used[o]}
       /\ \/ c.heap[o] \in {media.heap[o], memory.heap[o]}
          \/ c.heap[o] = Garbage /\ media.heap[o] # memory.heap[o]
  /\ c.redoing \in {media.redoing, memory.redoing}
=============================================================================
