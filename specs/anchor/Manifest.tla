------------------------------ MODULE Manifest ------------------------------
(***************************************************************************)
(* What the manifest says (section 5.1), and what recovery makes of it     *)
(* (Algorithm 3).  A hash without collisions is as good as what it hashes, *)
(* so a value stands for its own hash.                                     *)
(***************************************************************************)
EXTENDS Naturals, Sequences, PersistentMemory

Free  == "free"   \* The hash of an object that does not exist.
Clean == "clean"  \* The change that a transaction makes to an object that it leaves alone.
ASSUME {Free, Clean} \cap Value = {}

State     == [Object -> Value \cup {Free}]
NoChanges == [o \in Object |-> Clean]

Changed(changes)      == {o \in Object : changes[o] # Clean}
Apply(state, changes) == [o \in Object |-> IF changes[o] = Clean THEN state[o] ELSE changes[o]]

(***************************************************************************)
(* "Our transactions log their start, commit and end to the manifest"      *)
(* (section 4.3).  The start says where the transaction's undo and redo    *)
(* logs begin: Algorithm 3's firstCounter, which the host must not choose. *)
(* The paper has no entry for a transaction that recovery has undone.      *)
(***************************************************************************)
TxStart(undo, redo) == [kind |-> "start", undo |-> undo, redo |-> redo]
TxObject(o, hash)   == [kind |-> "object", object |-> o, hash |-> hash]
TxCommit            == [kind |-> "commit"]
TxFinish            == [kind |-> "finish"]
TxUndone            == [kind |-> "undone"]

\* Outside any transaction: what compaction copies.
Copied(o, hash) == [kind |-> "copy", object |-> o, hash |-> hash]

(***************************************************************************)
(* A scan holds a transaction's hashes back until it reads how that ended. *)
(* Those of an undone transaction must not reach the index, for its        *)
(* objects are old again (C6).                                             *)
(***************************************************************************)
IndexAfterUndo(index, changes) == index

Between(index) == [index |-> index, changes |-> NoChanges, committed |-> FALSE, undo |-> 0, redo |-> 0]

ScanEntry(s, e) ==
  CASE e.kind = "copy"   -> [s EXCEPT !.index[e.object] = e.hash]
    [] e.kind = "start"  -> [Between(s.index) EXCEPT !.undo = e.undo, !.redo = e.redo]
    [] e.kind = "object" -> [s EXCEPT !.changes[e.object] = e.hash]
    [] e.kind = "commit" -> [s EXCEPT !.committed = TRUE]
    [] e.kind = "finish" -> Between(Apply(s.index, s.changes))
    [] e.kind = "undone" -> Between(IndexAfterUndo(s.index, s.changes))

Scan(entries) ==
  LET after[i \in 0..Len(entries)] ==
        IF i = 0 THEN Between([o \in Object |-> Free]) ELSE ScanEntry(after[i - 1], entries[i])
  IN  after[Len(entries)]
=============================================================================
