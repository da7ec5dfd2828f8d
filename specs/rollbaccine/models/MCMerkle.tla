------------------------------ MODULE MCMerkle ------------------------------
EXTENDS Merkle

CONSTANT MaxStores

VARIABLE stores

MCStore(e) == stores < MaxStores /\ e # Empty /\ Store(e) /\ stores' = stores + 1

MCNext == \/ Step /\ UNCHANGED stores
          \/ \E e \in Entry : MCStore(e)
          \/ \E v \in Parent : \E page \in Forgeries(v) : Tamper(v, page) /\ UNCHANGED stores

MCSpec == Init /\ stores = 0 /\ [][MCNext]_<<vars, stores>>

\* IsHashTable allows any store or look-up.  It must be the one that was asked for.
DoesWhatIsAsked ==
  [][/\ LookUp => Table!LookUp(walk.block)
     /\ \A e \in Entry : MCStore(e) => Table!Store(walk.block, e)]_<<vars, stores>>

\* Leaves have the shape of hashes, so that TLC can compare them with those above.
MCEmpty == [of |-> <<>>, page |-> "0"]
MCJunk  == [of |-> <<>>, page |-> "junk"]
MCEntry == {MCEmpty, [of |-> <<>>, page |-> "a"]}

\* For Verifies: only the page under the trusted layer is checked.
TopPageOnly(page) == Depth = Top => Hash(page) = Trusted

\* For Siblings: a store reads the pages of its path again.
SiblingsFromDisk(d) == disk[Up(walk.block, d)]

\* For Rehashed, and nobody's proposal: a store drops its entry.
StoreNothing(d, e) == Filled(d, Empty)
=============================================================================
