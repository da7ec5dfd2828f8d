----------------------------- MODULE MCLogDevice -----------------------------
(***************************************************************************)
(* Only the length of the log is bounded: reads and crashes are not.       *)
(***************************************************************************)
EXTENDS LogDeviceRefinement

CONSTANT MaxLog

Payloads == <<"a", "b", "c", "d">>
MCValue  == {Unwritten} \cup {Payloads[i] : i \in 1..MaxLog}

\* Each write in the log has a value of its own, so that no loss is masked.
\* Blocks are interchangeable, so a log begins with block 0.
Fits(r) == \/ r.op = "read"
           \/ /\ Len(log) < MaxLog
              /\ r.op = "write" => r.value = Payloads[Len(log) + 1] /\ (log = <<>> => r.block = 0)

MCRequest(s, r) == Fits(r) /\ (\A t \in Slot : t < s => job[t] # NoJob) /\ HInvoke(s, r)
MCPad          == Len(log) < MaxLog /\ HPad

MCNext == \/ \E s \in Slot : HExecute(s) \/ HRespond(s) \/ \E r \in Request : MCRequest(s, r)
          \/ \E i \in 0..MaxLog : HPersist(i) \/ HCrash(i)
          \/ MCPad

MCSpec == HInit /\ [][MCNext]_historyVars

\* For Released or Answerable: do not wait for the log to be durable.
AtOnce(j) == TRUE
=============================================================================
