------------------------------ MODULE Counter ------------------------------
(* Small enough to test the apalache engine on.                            *)
EXTENDS Integers
CONSTANT
    \* @type: Int;
    Stride
VARIABLE
    \* @type: Int;
    n

Init == n = 0
After(m) == m + Stride
Next == n' = After(n)
IndInv == n \in Nat /\ n % 2 = 0
Safe == n # 3

Small == n < 4
Hop == n' = n + 1
Successor(m) == m + 1
Odd == n = 1
Stuck == n < 0 /\ n' = n
=============================================================================
