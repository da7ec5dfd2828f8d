------------------------------- MODULE TraceBfs -------------------------------
(***************************************************************************)
(* Is a protocol log a behaviour of module Bfs?  The log says what the     *)
(* host handed over, and what the server or the client made of it.  The    *)
(* spec must make the same of it.                                          *)
(***************************************************************************)
EXTENDS BfsVariants, TraceLog

\* A message is logged as the host made it: who sealed it, and the opcode that it now bears.
Offered ==
  LET e == [key |-> Logged.key, seq |-> Logged.seq]
      m == Seal(e, Logged.direction, Logged.body)
  IN  [m EXCEPT !.body.op = Logged.op]

Delivered == Offered \in Deliverable

Dropped(authentic) == ~authentic /\ UNCHANGED vars

\* A page that the server never made, and that no key made, is logged without fields.
Handed ==
  IF ~Logs("address") THEN Junk(job.request.file)
  ELSE Page(Logged.address, Logged.key, Logged.nonce, Logged.content)

Verified == job'.answer.status # "EIO"

TraceStep ==
  LET a == Logged.action IN
  CASE a = "Mount"    -> Logged.client \in Client /\ Mount(Logged.client)
    [] a = "Call"     -> Logged.request \in Request /\ Call(Logged.client, Logged.request)
    [] a = "Dispatch" -> Delivered /\ Dispatch(Logged.client, Offered)
    [] a = "Ignore"   -> Delivered /\ Dropped(Authentic(Offered, session[Logged.client], "request"))
    [] a = "Fetch"    -> Fetch(Handed, Logged.code) /\ Agrees("verified", Verified)
    [] a = "Store"    -> /\ Store(Logged.code, Logged.done)
                         /\ Agrees("slot", tree'[job.request.file].slot)
                         /\ Agrees("page", tree'[job.request.file].leaf)
    [] a = "Rotate"   -> Rotate
    [] a = "Checkpoint" -> Checkpoint(Logged.code, Logged.done)
    [] a = "Reply"    -> Reply /\ Agrees("answer", job.answer)
    [] a = "Return"   -> Delivered /\ Return(Logged.client, Offered)
    [] a = "Discard"  -> Delivered /\ Dropped(Accepts(Logged.client, Offered))
    [] a = "Crash"    -> Crash(Logged.torn)
    [] a = "Boot"     -> Logged.checkpoint \in DOMAIN roots /\ Boot(roots[Logged.checkpoint])
    [] a = "RefuseToBoot" -> RefuseToBoot
=============================================================================
