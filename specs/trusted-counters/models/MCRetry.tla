------------------------------- MODULE MCRetry -------------------------------
(***************************************************************************)
(* A store that refuses every commit has all of module Properties.  The    *)
(* commit-wait of Algorithm 3 is there so that one rival is no cause for   *)
(* refusal: for transactions of one key each, only a stale read then is.   *)
(***************************************************************************)
EXTENDS MCStore

IsRefused(t) == In(t, "claiming") /\ txn'[t].pc = "ended" /\ status' = "up"

RefusesOnlyStaleReads ==
  [][\A t \in Txn : IsRefused(t) => \E k \in Keys(t) : table[k] # txn[t].saw[k]]_vars

\* For HasWaited, and nobody's proposal: there is no commit-wait.
NoSecondTry(t) == TRUE
=============================================================================
