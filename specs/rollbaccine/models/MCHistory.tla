------------------------------ MODULE MCHistory ------------------------------
EXTENDS History, ReplicationVariants, Plans, Workload

MCInvoke(b, s, r) == RecordInvoke(b, s, r) /\ Issue(job[Primary(b)], s)

MCNext ==
  \/ HistoryStep /\ UNCHANGED issued
  \/ \E b \in served, s \in Slot, r \in NextRequests : MCInvoke(b, s, r)
  \/ \E b \in Ballot : \E c \in Proposals(b) :
        MatchA(b, c) /\ UNCHANGED <<clientVars, recordVars, issued>>

MCSpec == HistoryInit /\ issued = 0 /\ [][MCNext]_<<historyVars, issued>>
=============================================================================
