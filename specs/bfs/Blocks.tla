-------------------------------- MODULE Blocks --------------------------------
(***************************************************************************)
(* The shielded block layer and its keys (sections V-A3, V-B2 and V-C),    *)
(* and the storage node beneath it.  Each file is one block, whose address *)
(* is the file's name.                                                     *)
(*                                                                         *)
(* The Merkle tree is a table of leaves.  Module Merkle of the Rollbaccine *)
(* spec shows that a tree under a trusted root is just that.               *)
(***************************************************************************)
EXTENDS Files, Sequences

CONSTANT Powers   \* What the host can do, besides crash, and drop, repeat or misroute messages.

ASSUME Powers \subseteq
  {"network",  \* Change a message's opcode.
   "codes",    \* Report that a call to the storage node has failed.
   "storage",  \* Answer in the node's place. Section VI treats a bad node as a bad host.
   "theft"}    \* Use a key that a rotation has replaced.

VARIABLES tree,       \* In the TEE. tree[f]: the leaf of block f, and the slot that holds it.
          committed,  \* In the TEE: the tree of the last checkpoint.
          keys,       \* In the TEE: the persistent keys K_T, by number.
          disk,       \* The storage node. disk[f, s]: the page in slot s of block f.
          root,       \* The storage node: the checkpoint.
          unflushed,  \* The storage node: the places that a power cut can tear.
          pages,      \* The host: each page that it has kept.
          roots,      \* The host: each checkpoint that it has kept, in order.
          made        \* How many nonces and keys were ever made, so that the next is new.

enclaveVars == <<tree, committed, keys>>
nodeVars    == <<disk, root, unflushed, pages, roots>>
blockVars   == <<enclaveVars, nodeVars, made>>

(***************************************************************************)
(* A page is a block under a key and a nonce, with its address as the      *)
(* associated data.  No two pages share a hash, so the page stands for its *)
(* own leaf.  To hash the ciphertext, and not to trust its MAC alone, is   *)
(* one of our repairs of B3.                                               *)
(***************************************************************************)
Page(f, key, nonce, content) == [address |-> f, key |-> key, nonce |-> nonce, content |-> content]

Junk(f) == Page(f, 0, 0, Formatted)

Matches(page, leaf) == page = leaf

IsFor(page, f) == page.address = f

Verifies(page, f) == page.key \in keys /\ IsFor(page, f) /\ Matches(page, tree[f].leaf)

Newest(ring) == CHOOSE k \in ring : \A j \in ring : j <= k

KeyFor(f) == Newest(keys)

(***************************************************************************)
(* The paper does not say how a block and the tree change together.  Here  *)
(* a block has two slots, and a write spares the one that the last         *)
(* checkpoint names.                                                       *)
(***************************************************************************)
SlotFor(f) == 1 - committed[f].slot

(***************************************************************************)
(* A checkpoint is the tree and the keys that it needs, under the TEE's    *)
(* sealing key.  The host can neither forge nor read one.  A key that no   *)
(* block uses any more is left out, which ends its transition period.      *)
(***************************************************************************)
InUse       == {Newest(keys)} \cup {tree[f].leaf.key : f \in File}
Sealed      == [tree |-> tree, keys |-> InUse]
Readable(r) == {}
JunkRoot    == [tree |-> [f \in File |-> [leaf |-> Junk(f), slot |-> 0]], keys |-> {}]

BlocksInit ==
  /\ tree = [f \in File |-> [leaf |-> Page(f, 1, 0, Formatted), slot |-> 0]]
  /\ committed = tree /\ keys = {1} /\ made = [nonces |-> 0, keys |-> 1]
  /\ disk = [f \in File, s \in {0, 1} |-> IF s = 0 THEN tree[f].leaf ELSE Junk(f)]
  /\ root = Sealed /\ unflushed = {}
  /\ pages = {tree[f].leaf : f \in File} /\ roots = <<root>>
-----------------------------------------------------------------------------
(***************************************************************************)
(*                               THE HOST                                  *)
(*                                                                         *)
(* It gives each call to the storage node a return code.  Code "ok" for a  *)
(* write that was not done is a pretence.  A host that keeps the page, and *)
(* hands it over when asked, has done the write.                           *)
(***************************************************************************)
Codes == {"ok"} \cup IF "codes" \in Powers THEN {"ENOENT"} ELSE {}

CanReport(code, done) == code \in Codes /\ (code = "ok" /\ ~done => "storage" \in Powers)

(***************************************************************************)
(* For a block it can hand over junk, an old page, another block's page,   *)
(* or one that it has rewritten with a key that it knows.  To change the   *)
(* disk beforehand would give it nothing more.                             *)
(***************************************************************************)
Rewritten(known) == {[p EXCEPT !.content.data = 0] : p \in {q \in pages : q.key \in known}}

PagesFor(f, known) ==
  {disk[f, tree[f].slot]}
    \cup IF "storage" \in Powers THEN {Junk(f)} \cup pages \cup Rewritten(known) ELSE {}

RootsAtBoot ==
  {root} \cup IF "storage" \in Powers THEN {JunkRoot} \cup {roots[i] : i \in DOMAIN roots} ELSE {}
-----------------------------------------------------------------------------
(***************************************************************************)
(*                        THE BLOCK LAYER'S STEPS                          *)
(***************************************************************************)
WriteBlock(f, content, done) ==
  LET page == Page(f, KeyFor(f), made.nonces + 1, content)
      slot == SlotFor(f)
  IN  /\ tree' = [tree EXCEPT ![f] = [leaf |-> page, slot |-> slot]]
      /\ made' = [made EXCEPT !.nonces = @ + 1]
      /\ IF done THEN /\ disk' = [disk EXCEPT ![f, slot] = page]
                      /\ unflushed' = unflushed \cup {<<f, slot>>}
                      /\ pages' = pages \cup {page}
                 ELSE UNCHANGED <<disk, unflushed, pages>>
      /\ UNCHANGED <<committed, keys, root, roots>>

\* A flush, the write of one sector, and a flush.
WriteCheckpoint(done) ==
  /\ committed' = tree /\ keys' = InUse
  /\ IF done THEN /\ root' = Sealed /\ unflushed' = {}
                  /\ roots' = Append(roots, Sealed)
             ELSE UNCHANGED <<root, unflushed, roots>>
  /\ UNCHANGED <<tree, disk, pages, made>>

NewKey == /\ made' = [made EXCEPT !.keys = @ + 1]
          /\ keys' = keys \cup {made.keys + 1}
          /\ UNCHANGED <<tree, committed, nodeVars>>

\* "The tree is stored on a separate region of the disk and read into protected memory on boot."
Load(r) == /\ tree' = r.tree /\ committed' = r.tree /\ keys' = r.keys
           /\ UNCHANGED <<nodeVars, made>>

\* An honest disk keeps what was flushed. So does the replicator, under attack.
LosePower(torn) ==
  /\ torn \subseteq unflushed
  /\ disk' = [p \in DOMAIN disk |-> IF p \in torn THEN Junk(p[1]) ELSE disk[p]]
  /\ unflushed' = {}
  /\ tree' = JunkRoot.tree /\ committed' = JunkRoot.tree /\ keys' = {}
  /\ UNCHANGED <<root, pages, roots, made>>
=============================================================================
