------------------------------ MODULE HashTable ------------------------------
(***************************************************************************)
(* What module Rollbaccine asks of one node's variable `hash': an entry    *)
(* can be stored, and looking it up gives what was stored last.  The node  *)
(* may stop instead, as it may at any time.                                *)
(***************************************************************************)
CONSTANTS Block, Entry, Empty

VARIABLES table,   \* table[k]: the hash of the page in block k.
          answer,  \* The last look-up: <<block, entry>>, or <<>>.
          running

vars == <<table, answer, running>>

Init == table = [k \in Block |-> Empty] /\ answer = <<>> /\ running = TRUE

Store(k, e) == running /\ table' = [table EXCEPT ![k] = e] /\ answer' = <<>> /\ UNCHANGED running
LookUp(k)   == running /\ answer' = <<k, table[k]>> /\ UNCHANGED <<table, running>>
Fail        == running' = FALSE /\ UNCHANGED <<table, answer>>

Next == Fail \/ \E k \in Block : LookUp(k) \/ \E e \in Entry : Store(k, e)

Spec == Init /\ [][Next]_vars
=============================================================================
