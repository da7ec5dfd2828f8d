------------------------------- MODULE Messages -------------------------------
(***************************************************************************)
(* The messages of Figure 5 in "Securing Cloud File Systems with Trusted   *)
(* Execution".  Both of BFS's channels have this format.                   *)
(*                                                                         *)
(* One end of a channel is a key and a sequence number.  A MAC is the      *)
(* tuple of what it covers, so nobody makes one without the key.           *)
(***************************************************************************)
EXTENDS Naturals

NoEnd      == [key |-> 0, seq |-> 0]
Open(key)  == [key |-> key, seq |-> 1]
Advance(e) == [e EXCEPT !.seq = @ + 1]

(***************************************************************************)
(* The opcode is in the body, and so under the MAC (section V-B1).  The    *)
(* direction, "request" or "reply", is our repair of B2.                   *)
(***************************************************************************)
Mac(e, direction, body) == <<e.key, direction, e.seq, body>>

Seal(e, direction, body) == [body |-> body, mac |-> Mac(e, direction, body)]

Authentic(m, e, direction) == e # NoEnd /\ m.mac = Mac(e, direction, m.body)

(***************************************************************************)
(* The n-th key to be negotiated, here with `peer', is like no other.      *)
(***************************************************************************)
SessionKey(peer, n) == n
=============================================================================
