----------------------------- MODULE BfsVariants -----------------------------
(***************************************************************************)
(* Readings of the paper, and BFS with one of its defences taken out.  A   *)
(* claim puts one in place of the definition that is named above it.       *)
(***************************************************************************)
EXTENDS Bfs

\* Mac. B2: as in Figure 5, where both numbers start alike.
MacWithoutDirection(e, direction, body) == <<e.key, e.seq, body>>

\* Mac: the design that section V-B1 argues against.
MacWithoutOpcode(e, direction, body) == <<e.key, direction, e.seq, [body EXCEPT !.op = "any"]>>

\* Mac: no sequence number.
MacWithoutNumber(e, direction, body) == <<e.key, direction, body>>

\* SessionKey. B2: "we use pre-shared keys in our implementation" (section VII).
PreShared(peer, n) == IF peer = Owner THEN 1 ELSE 2

\* Matches: no Merkle tree, so any page that was ever written to the address will do.
AnyVersion(page, leaf) == TRUE

\* Matches: a tree that shows that a page is current, but not at which address.
AnyLeaf(page, leaf) == \E f \in File : page = tree[f].leaf

\* IsFor: the address is not under the block's MAC.
AnyAddress(page, f) == TRUE

\* Matches. B3: "the block MACs as the leaves" (section V-B2), with GCM (section VII).
\* Whoever has a GCM key can change a ciphertext, and keep its nonce and its tag.
SameTag(page, leaf) == [page EXCEPT !.content = leaf.content] = leaf

\* Guarded: the host's code goes up the call stack.
Unguarded(code) == code

\* Permitted. B3: rights are tested when a file is opened, as in POSIX. A client that has been
\* served in this session has the file open.
PermittedAtOpen(c, r, file) ==
  \/ May(c, r.op, file.mode)
  \/ \E m \in wire : /\ m.mac[1] = session[c].key /\ m.mac[2] = "reply"
                     /\ m.body.op = r.op /\ m.body.file = r.file /\ m.body.status = "ok"

\* Synchronous. B3: a chmod waits for the next fsync, like any write.
Never(r) == FALSE

\* SlotFor: a block is overwritten where it is.
InPlace(f) == committed[f].slot

\* KeyFor: a block that is overwritten stays under its key.
SameKey(f) == tree[f].leaf.key

\* InUse: a rotation has no transition period.
NewestOnly == {Newest(keys)}

\* Readable: the keys are stored without the sealing key.
Unsealed(r) == r.keys
=============================================================================
