-------------------------------- MODULE Disk --------------------------------
(* What a client sees: one value per block, which changes only on a write. *)
CONSTANTS Block, Value
VARIABLE content

Init == content = [b \in Block |-> "0"]
Next == \E b \in Block, v \in Value : content' = [content EXCEPT ![b] = v]
Spec == Init /\ [][Next]_content
=============================================================================
