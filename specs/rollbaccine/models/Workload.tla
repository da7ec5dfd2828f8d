------------------------------ MODULE Workload ------------------------------
(***************************************************************************)
(* Bounds on the client.  It issues up to four requests, each at any time, *)
(* to any primary and for any block.  Request1 to Request4 say which kinds *)
(* each may be: "read", "write", "fua", "preflush", "both" (the two flags) *)
(* or "flush".  Each write has a value of its own, so no loss is masked.   *)
(***************************************************************************)
EXTENDS Log

CONSTANTS Request1, Request2, Request3, Request4

VARIABLE issued

Kinds    == <<Request1, Request2, Request3, Request4, {}>>
Payloads == <<"a", "b", "c", "d">>

WorkloadValues == {Unwritten} \cup {Payloads[i] : i \in {j \in 1..4 : Kinds[j] \ {"read", "flush"} # {}}}

FlagsOf(kind) == IF kind = "both" THEN {"fua", "preflush"} ELSE {kind} \ {"write"}

Make(kind, k) ==
  CASE kind = "read"  -> [op |-> "read", block |-> k, flags |-> {}]
    [] kind = "flush" -> Flush
    [] OTHER -> [op |-> "write", block |-> k, value |-> Payloads[issued + 1], flags |-> FlagsOf(kind)]

BlocksOf(i) == Block

\* For BlocksOf: data, a commit record, and then a look at each.
JournalBlocks(i) == IF i \in {2, 3} THEN {1} ELSE {0}

NextRequests == {Make(kind, k) : kind \in Kinds[issued + 1], k \in BlocksOf(issued + 1)}

(***************************************************************************)
(* Slots are interchangeable, so the client takes the lowest free one.     *)
(***************************************************************************)
Issue(jobs, s) == (\A t \in Slot : t < s => jobs[t] # NoJob) /\ issued' = issued + 1
=============================================================================
