--------------------------------- MODULE Link ---------------------------------
(***************************************************************************)
(* The channel between the server and a storage node that can be trusted,  *)
(* such as the replicator (messages 3 and 4 of Figure 5).  Module Bfs      *)
(* takes it that a host without the power "storage" cannot speak for the   *)
(* node.  This module shows what that needs: a new K_S at each boot.       *)
(*                                                                         *)
(* One block is enough.  Think of it as the checkpoint.                    *)
(***************************************************************************)
EXTENDS Messages

CONSTANT Value

VARIABLES server, node,  \* The two ends.
          call,          \* The request that the server waits for.
          block,         \* What the node holds.
          wire, boots,
          misled         \* History: whether the server has taken a false answer.

vars == <<server, node, call, block, wire, boots, misled>>

Nothing == [op |-> "none"]
Request == [op : {"write"}, value : Value] \cup [op : {"read"}, value : {0}]

Init == /\ server = NoEnd /\ node = NoEnd /\ call = Nothing
        /\ block = 0 /\ wire = {} /\ boots = 0 /\ misled = FALSE

Connect == /\ boots' = boots + 1
           /\ server' = Open(SessionKey("node", boots')) /\ node' = server'
           /\ call' = Nothing
           /\ UNCHANGED <<block, wire, misled>>

Ask(r) == /\ server # NoEnd /\ call = Nothing
          /\ call' = r /\ wire' = wire \cup {Seal(server, "request", r)}
          /\ UNCHANGED <<server, node, block, boots, misled>>

Answer(m) == /\ Authentic(m, node, "request")
             /\ block' = IF m.body.op = "write" THEN m.body.value ELSE block
             /\ wire' = wire \cup {Seal(node, "reply", [m.body EXCEPT !.value = block'])}
             /\ node' = Advance(node)
             /\ UNCHANGED <<server, call, boots, misled>>

Hear(m) == /\ Authentic(m, server, "reply") /\ m.body.op = call.op
           /\ misled' = (misled \/ m.body.value # block)
           /\ server' = Advance(server) /\ call' = Nothing
           /\ UNCHANGED <<node, block, wire, boots>>

Next == Connect \/ (\E r \in Request : Ask(r)) \/ \E m \in wire : Answer(m) \/ Hear(m)

Spec == Init /\ [][Next]_vars

(***************************************************************************)
(* What the server takes for the block's value is the block's value.       *)
(***************************************************************************)
NodeSpeaksForItself == ~misled
=============================================================================
