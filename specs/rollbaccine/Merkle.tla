-------------------------------- MODULE Merkle --------------------------------
(***************************************************************************)
(* A hash for every page takes much memory.  So section 6.1.1 builds a     *)
(* tree over the hashes, and keeps its lowest L layers on the disk, where  *)
(* the attacker owns them.  This module shows that it is still a table.    *)
(*                                                                         *)
(* A vertex is named by the path to it from the root, and the leaves are   *)
(* the blocks.  The children of a vertex share one page of the disk.       *)
(* One walk down the tree runs at a time: walks that share a page must be  *)
(* ordered, as requests for one block are.                                 *)
(***************************************************************************)
EXTENDS Integers, Sequences

CONSTANTS Child,   \* The branches of a vertex.
          Height,  \* The length of the path to a leaf.
          L,       \* The paper's L: how many layers are on the disk.
          Entry,   \* What a leaf can hold: the hash of a data page.
          Empty,   \* The entry of a block that was never written.
          Junk     \* An entry that nobody stores.

ASSUME L \in 0..Height /\ Empty \in Entry /\ Junk \notin Entry

Layer(d) == [1..d -> Child]
Block    == Layer(Height)
Top      == Height - L                            \* The lowest layer in memory.
Parent   == UNION {Layer(d) : d \in Top..(Height - 1)}  \* Those whose children are on disk.
Up(k, d) == SubSeq(k, 1, d)

(***************************************************************************)
(* No two pages share a hash.  So a hash determines its page, and we may   *)
(* speak of Preimage, though no node could compute it.                     *)
(***************************************************************************)
Hash(page)  == [of |-> page]
Preimage(h) == h.of

RECURSIVE Filled(_, _)   \* The hash of a vertex at depth d whose leaves are all e.
Filled(d, e) == IF d = Height THEN e ELSE Hash([c \in Child |-> Filled(d + 1, e)])

VARIABLES memory,   \* memory[v]: the trusted hash of vertex v of layer Top.
          disk,     \* disk[v]: the page with the hashes of v's children.
          walk,     \* The block being visited, and the pages verified on the way to it.
          dirty,    \* The <<vertex, page>> that a store has yet to write back.
          written,  \* History: all <<vertex, page>> that have been on the disk.
          answer, running   \* As in module HashTable.

vars == <<memory, disk, walk, dirty, written, answer, running>>

NoWalk == [block |-> <<>>, pages |-> <<>>]

Init == /\ memory = [v \in Layer(Top) |-> Filled(Top, Empty)]
        /\ disk = [v \in Parent |-> Preimage(Filled(Len(v), Empty))]
        /\ written = {<<v, disk[v]>> : v \in Parent}
        /\ walk = NoWalk /\ dirty = {} /\ answer = <<>> /\ running = TRUE

(***************************************************************************)
(* At any time, even in the middle of a walk, the attacker puts back a     *)
(* page that was once there, or forges one, with hashes that fit together. *)
(***************************************************************************)
Forgeries(v) == {x[2] : x \in {y \in written : y[1] = v}} \cup {Preimage(Filled(Len(v), Junk))}

Tamper(v, page) ==
  /\ disk' = [disk EXCEPT ![v] = page]
  /\ UNCHANGED <<memory, walk, dirty, written, answer, running>>

(***************************************************************************)
(* A walk reads one page per layer, checks it against the hash above it,   *)
(* and keeps it in memory.                                                 *)
(***************************************************************************)
Visit(k) == /\ running /\ walk = NoWalk /\ dirty = {}
            /\ walk' = [block |-> k, pages |-> <<>>]
            /\ UNCHANGED <<memory, disk, dirty, written, answer, running>>

Walking == running /\ walk # NoWalk
Depth   == Top + Len(walk.pages)
Here    == Up(walk.block, Depth)
Trusted == IF Depth = Top THEN memory[Here] ELSE walk.pages[Depth - Top][walk.block[Depth]]

Verifies(page) == Hash(page) = Trusted

Descend == /\ Walking /\ Depth < Height /\ Verifies(disk[Here])
           /\ walk' = [walk EXCEPT !.pages = Append(@, disk[Here])]
           /\ UNCHANGED <<memory, disk, dirty, written, answer, running>>

Fail == /\ Walking /\ Depth < Height /\ ~Verifies(disk[Here])
        /\ running' = FALSE
        /\ UNCHANGED <<memory, disk, walk, dirty, written, answer>>

LookUp == /\ Walking /\ Depth = Height
          /\ answer' = <<walk.block, Trusted>> /\ walk' = NoWalk
          /\ UNCHANGED <<memory, disk, dirty, written, running>>

(***************************************************************************)
(* A store hashes the path anew, siblings and all.  It must take them from *)
(* the pages that it verified.  To read them again would be to sign        *)
(* whatever the attacker has put there since.                              *)
(***************************************************************************)
Siblings(d) == walk.pages[d - Top + 1]

RECURSIVE Rehashed(_, _)
Rehashed(d, e) ==
  IF d = Height THEN e
  ELSE Hash([Siblings(d) EXCEPT ![walk.block[d + 1]] = Rehashed(d + 1, e)])

Store(e) ==
  /\ Walking /\ Depth = Height
  /\ memory' = [memory EXCEPT ![Up(walk.block, Top)] = Rehashed(Top, e)]
  /\ dirty' = {<<Up(walk.block, d), Preimage(Rehashed(d, e))>> : d \in Top..(Height - 1)}
  /\ walk' = NoWalk /\ answer' = <<>>
  /\ UNCHANGED <<disk, written, running>>

WriteBack(v, page) ==
  /\ running /\ <<v, page>> \in dirty
  /\ disk' = [disk EXCEPT ![v] = page]
  /\ dirty' = dirty \ {<<v, page>>} /\ written' = written \cup {<<v, page>>}
  /\ UNCHANGED <<memory, walk, answer, running>>

Step == \/ \E k \in Block : Visit(k)
        \/ Descend \/ Fail \/ LookUp
        \/ \E x \in dirty : WriteBack(x[1], x[2])

Next == \/ Step
        \/ \E e \in Entry : Store(e)
        \/ \E v \in Parent : \E page \in Forgeries(v) : Tamper(v, page)

Spec == Init /\ [][Next]_vars
-----------------------------------------------------------------------------
(***************************************************************************)
(* THE REFINEMENT.  The table is what the trusted hashes stand for.  The   *)
(* disk does not come into it.                                             *)
(***************************************************************************)
RECURSIVE Under(_, _)
Under(k, d) == IF d = Top THEN memory[Up(k, Top)] ELSE Preimage(Under(k, d - 1))[k[d]]

Table == INSTANCE HashTable WITH table <- [k \in Block |-> Under(k, Height)]

IsHashTable == Table!Spec

THEOREM Spec => IsHashTable
=============================================================================
