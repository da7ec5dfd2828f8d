-------------------------------- MODULE Cache --------------------------------
(* A write-back cache, small enough to test the claims runner on.           *)
EXTENDS Naturals, TLC
CONSTANTS Block, Value, Capacity
VARIABLES dirty, media
vars == <<dirty, media>>

Init == dirty = {} /\ media = [b \in Block |-> "0"]

Fits(entries) == \A d, e \in entries : d.block = e.block => d = e

Write(b, v) ==
    /\ Capacity > 0
    /\ dirty' = dirty \cup {[block |-> b, value |-> v]}
    /\ Fits(dirty')
    /\ UNCHANGED media
    \* a comment that ends a list

WriteBack(e) == /\ media' = [media EXCEPT ![e.block] = e.value]
                /\ dirty' = dirty \ {e}

Drop(e) == /\ media[e.block] = e.value
           /\ dirty' = dirty \ {e}
           /\ UNCHANGED media

Clean == \E e \in dirty : Drop(e) \/ WriteBack(e)
Next == (\E b \in Block, v \in Value : Write(b, v)) \/ Clean
Spec == Init /\ [][Next]_vars

Visible(b) == IF \E e \in dirty : e.block = b
              THEN (CHOOSE e \in dirty : e.block = b).value
              ELSE media[b]
Client == INSTANCE Disk WITH content <- [b \in Block |-> Visible(b)]

FairSpec == Spec /\ \A b \in Block : WF_vars(\E e \in dirty : e.block = b /\ WriteBack(e))

OneEntryPerBlock == \A d, e \in dirty : d.block = e.block => d = e
Refines == Client!Spec
Drains == \A b \in Block : []<>(\A e \in dirty : e.block # b)

Symmetry == Permutations(Block)
Anything(entries) == TRUE
Forget(e) == dirty' = dirty \ {e} /\ UNCHANGED media
Never(e) == FALSE
=============================================================================
