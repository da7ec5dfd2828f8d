---------------------------- MODULE MCRollbaccine ----------------------------
EXTENDS RollbaccineVariants, Plans, Workload

CONSTANTS MaxAttacks,  \* How many pages the attacker may replace, in all.
          UsesGarbage, \* If not, the attacker only rolls back.
          Hasty        \* Whether a node may time out on one that is up.

VARIABLES attacks,  \* How many it has.
          victims   \* The nodes that were crashed, or attacked while they held a copy or fetched one.

attackVars == <<attacks, victims>>
mcVars     == <<vars, issued, attackVars>>

\* The attacker starts once there is a device, and leaves unused machines alone.
MCTamper(n, k, page) ==
  /\ attacks < MaxAttacks /\ page # disk[n][k] /\ (page = Garbage => UsesGarbage)
  /\ served # {} /\ \E b \in Ballot : n \in Members(b)
  /\ Tamper(n, k, page) /\ attacks' = attacks + 1
  /\ victims' = IF copy[n] = Blank /\ transfer[n] = NoTransfer THEN victims ELSE victims \cup {n}
  /\ UNCHANGED issued

MCIntercept(b, s, r) == Intercept(b, s, r) /\ Issue(job[Primary(b)], s) /\ UNCHANGED attackVars
MCSendRoot(b)        == b \in MayStop /\ SendRoot(b) /\ UNCHANGED <<issued, attackVars>>
MCTimeOut(n)         == Hasty /\ TimeOut(n) /\ UNCHANGED <<issued, attackVars>>
MCServeInHaste(b)    == Hasty /\ ServeInHaste(b) /\ UNCHANGED <<issued, attackVars>>

MCCrash(n) == /\ MayCrash(n) /\ Crash(n) /\ victims' = victims \cup {n}
              /\ UNCHANGED <<clientVars, storeVars, issued, attacks>>

MCNext ==
  \/ Step /\ UNCHANGED <<issued, attackVars>>
  \/ \E b \in served, s \in Slot, r \in NextRequests : MCIntercept(b, s, r)
  \/ \E b \in Ballot :
        \/ \E c \in Proposals(b) : MatchA(b, c) /\ UNCHANGED <<clientVars, storeVars, issued, attackVars>>
        \/ MCSendRoot(b) \/ MCServeInHaste(b)
  \/ \E n \in Node : \/ MCCrash(n) \/ MCTimeOut(n)
                     \/ \E k \in Block, page \in Value \cup {Garbage} : MCTamper(n, k, page)

MCSpec == Init /\ issued = 0 /\ attacks = 0 /\ victims = {} /\ [][MCNext]_mcVars

(***************************************************************************)
(* Fairness implies that the system never rests for good while a Step is   *)
(* possible.  To assume only that proves more, and costs TLC far less.     *)
(***************************************************************************)
MCRestlessSpec == MCSpec /\ ([]<>(~ENABLED <<Step>>_vars) \/ []<><<TRUE>>_mcVars)

\* For Healthy.  A node that the protocol itself stops is no excuse for it.
Unharmed == Node \ victims

\* For MustSurvive: a restart needs the disks that the orderly stop left.
PriorAndOrigin(b) == Prior(b) \cup ({sent.matchB[b].origin.ballot} \cap Ballot)

NoFalseAlarm == attacks = 0 => DisksMatchHashes

\* What AllJoined is for: a backup of a ballot that serves can still get its pages.
NobodyStranded ==
  \A n \in Node, k \in Block :
     Fetching(n) /\ transfer[n].ballot \in served /\ Lacks(n, k) => \E m \in up : Wanted(n, k, Page(m, k))
-----------------------------------------------------------------------------
(***************************************************************************)
(* Each of these is false, which shows that the bounds reach a hard state. *)
(***************************************************************************)
ReadsOldWrite(b) ==
  /\ b \in served
  /\ \E s \in Slot : LET j == job[Primary(b)][s] IN
        Answerable(Primary(b), j) /\ j.request.op = "read" /\ j.value # Unwritten

NeverSurvivesRollback == ~(Primary(1) \in victims \ up /\ ReadsOldWrite(2))

NeverRestarts == ~(1 \in sent.halt /\ Members(1) \cap up = {} /\ ReadsOldWrite(2))
=============================================================================
