---------------------------- MODULE MCReplication ----------------------------
EXTENDS ReplicationVariants, Plans, Workload

mcVars == <<replicationVars, issued>>

MCInvoke(b, s, r) == Invoke(b, s, r) /\ Issue(job[Primary(b)], s)
MCUnmount(b)      == b \in MayStop /\ Unmount(b) /\ UNCHANGED issued
MCCrash(n)        == MayCrash(n) /\ Crash(n) /\ UNCHANGED <<clientVars, issued>>

MCNext ==
  \/ ReplicationStep /\ UNCHANGED issued
  \/ \E b \in served, s \in Slot, r \in NextRequests : MCInvoke(b, s, r)
  \/ \E b \in Ballot : \/ \E c \in Proposals(b) : MatchA(b, c) /\ UNCHANGED <<clientVars, issued>>
                       \/ MCUnmount(b)
  \/ \E n \in Node : MCCrash(n)

MCSpec     == ReplicationInit /\ issued = 0 /\ [][MCNext]_mcVars
MCFairSpec == MCSpec /\ ReplicationFairness
=============================================================================
