------------------------------ MODULE MCHonest -------------------------------
(***************************************************************************)
(* NoFalseAlarm goes by the variable `disk', which means something only    *)
(* while the store is down.  With Attacks <- NoAttack we can say more.     *)
(***************************************************************************)
EXTENDS MCStore

NeverHalts == status # "halted"
=============================================================================
