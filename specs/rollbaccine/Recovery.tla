------------------------------ MODULE Recovery ------------------------------
(***************************************************************************)
(* Who holds which writes in Rollbaccine, and how that passes from one     *)
(* configuration to the next: sections 5 and 6.2 and appendix A of         *)
(* "Rollbaccine: Herd Immunity against Storage Rollback Attacks in TEEs".  *)
(*                                                                         *)
(* Nothing here depends on what a write says, so writes are only counted.  *)
(* Module Replication adds their contents and a client, and module         *)
(* Rollbaccine adds disks and an attacker.  Each action is one step of one *)
(* process.  A mark such as (R1) shows where this spec settles a question  *)
(* that the paper leaves open.  The @type comments are for Apalache.       *)
(***************************************************************************)
EXTENDS Integers, FiniteSets

CONSTANTS
  \* @type: Set(Str);
  Node,       \* Identities.  A machine that restarts gets a new one.
  \* @type: Int;
  F,          \* The paper's f: how many failures a configuration survives.
  \* @type: Int;
  MaxBallot   \* A ballot names one attempt at one configuration.

ASSUME F \in Nat /\ MaxBallot \in Nat

Ballot == 1..MaxBallot

(***************************************************************************)
(* A configuration has between f+1 and 2f+1 members.  One is the primary.  *)
(* One, perhaps the same, leads the recovery: the "recovering node".       *)
(***************************************************************************)
\* @typeAlias: config = { members: Set(Str), primary: Str, leader: Str };
\* @type: $config => Bool;
WellFormed(c) == /\ Cardinality(c.members) \in (F + 1)..(2 * F + 1)
                 /\ c.primary \in c.members /\ c.leader \in c.members

Config   == {c \in [members : SUBSET Node, primary : Node, leader : Node] : WellFormed(c)}
\* @type: $config;
NoConfig == [members |-> {}, primary |-> "", leader |-> ""]

(***************************************************************************)
(* A node's copy of the device has the paper's ballot and writeIndex.  Its *)
(* log stands for its hashes and disk: it says that the copy is made of    *)
(* the first log[b] writes of each ballot b.  No guard reads a log.        *)
(***************************************************************************)
\* @typeAlias: copy = { ballot: Int, writeIndex: Int, log: Int -> Int };
\* @type: $copy;
Blank  == [ballot |-> 0, writeIndex |-> 0, log |-> [b \in Ballot |-> 0]]
NoCopy == [Blank EXCEPT !.ballot = -1]

\* @type: ($copy, Int, Int) => $copy;
Extended(c, b, i) == [c EXCEPT !.writeIndex = i, !.log[b] = @ + 1]

VARIABLES
  \* @type: Set(Str);
  up,          \* The nodes that have not stopped.  The others never return.
  \* @type: Str -> Int;
  seenBallot,  \* The highest ballot that each node has heard of.
  \* @type: Str -> $copy;
  copy,        \* What each node holds.
  \* @type: Set(Int);
  served,      \* The ballots whose primary has begun to take requests.
  \* @type: { newest: Int, allConf: Set(Int), deposed: Set(Str), record: $copy, origin: $copy };
  matchmaker,  \* The fault-tolerant third party: see MatchB.
  (* @type: { matchA: Int -> $config, matchB: Int -> { allConf: Set(Int), origin: $copy },
              p1a: Set(Int), p1b: Int -> (Str -> $copy), reconfig: Int -> $copy,
              index: Int -> (Str -> Int), stop: Int -> $copy, halt: Set(Int) }; *)
  sent         \* Every message ever sent, by kind and ballot.

\* @type: <<Set(Str), Str -> Int, Str -> $copy, Set(Int)>>;
nodeVars     == <<up, seenBallot, copy, served>>
recoveryVars == <<up, seenBallot, copy, served, matchmaker, sent>>

(***************************************************************************)
(* A message, once sent, may be received at any time, any number of times  *)
(* or never: the network loses, repeats, delays and reorders.  Writes and  *)
(* their acknowledgements are numbered, so we keep only the highest index  *)
(* that a node has sent in a ballot: in a write if it is the primary, and  *)
(* in an acknowledgement if it is a backup.                                *)
(***************************************************************************)
\* @type: { allConf: Set(Int), origin: $copy };
NoMatchB == [allConf |-> {}, origin |-> NoCopy]

RecoveryInit ==
  /\ up = Node /\ served = {}
  /\ seenBallot = [n \in Node |-> 0]
  /\ copy = [n \in Node |-> Blank]
  /\ matchmaker = [newest |-> 0, allConf |-> {}, deposed |-> {},
                   record |-> NoCopy, origin |-> Blank]
  /\ sent = [matchA   |-> [b \in Ballot |-> NoConfig],
             matchB   |-> [b \in Ballot |-> NoMatchB],
             p1a      |-> {},
             p1b      |-> [b \in Ballot |-> [n \in Node |-> NoCopy]],
             reconfig |-> [b \in Ballot |-> NoCopy],
             index    |-> [b \in Ballot |-> [n \in Node |-> -1]],
             stop     |-> [b \in Ballot |-> NoCopy],
             halt     |-> {}]

Members(b) == sent.matchA[b].members
Primary(b) == sent.matchA[b].primary
Leader(b)  == sent.matchA[b].leader
Backups(b) == Members(b) \ {Primary(b)}

Proposed(b)   == Members(b) # {}
Registered(b) == sent.matchB[b].origin.ballot >= 0
Started(b)    == sent.reconfig[b].ballot > 0
Stopped(b)    == sent.stop[b].ballot > 0
Start(b)      == sent.reconfig[b]
Written(b)    == IF Started(b) THEN sent.index[b][Primary(b)] ELSE -1
-----------------------------------------------------------------------------
(***************************************************************************)
(*                      THE STEADY STATE (section 6.1)                     *)
(*                                                                         *)
(* A node works in a ballot only until it hears of a higher one.  This is  *)
(* the fence.  It tests seenBallot (R1), in the very step that applies a   *)
(* write and acknowledges it (R5, R6: see module Inbox).                   *)
(***************************************************************************)
Active(n, b) == n \in up /\ copy[n].ballot = b /\ seenBallot[n] = b
Fence(n, b)  == Active(n, b)

Serving(b) == b \in served /\ Active(Primary(b), b) /\ ~Stopped(b)

Hold(n, b, c) == /\ copy' = [copy EXCEPT ![n] = c]
                 /\ sent' = [sent EXCEPT !.index[b][n] = c.writeIndex]
                 /\ UNCHANGED <<up, seenBallot, served, matchmaker>>

Write(b) ==
  /\ Serving(b)
  /\ LET p == Primary(b) IN Hold(p, b, Extended(copy[p], b, copy[p].writeIndex + 1))

(***************************************************************************)
(* A backup takes writes in index order, so one acknowledgement covers the *)
(* whole prefix, and of two backups one holds all that the other does.     *)
(***************************************************************************)
NextIndices(n, b) == {copy[n].writeIndex + 1}

Replicate(n, b) ==
  /\ n \in Backups(b) /\ Fence(n, b)
  /\ \E i \in NextIndices(n, b) : i <= Written(b) /\ Hold(n, b, Extended(copy[n], b, i))

(***************************************************************************)
(* What a synchronous write waits for: f+1 nodes, the primary among them,  *)
(* have held all writes up to index i.                                     *)
(***************************************************************************)
Replicated(b, i) ==
  Written(b) >= i /\ Cardinality({n \in Backups(b) : sent.index[b][n] >= i}) >= F

Crash(n) == /\ n \in up /\ up' = up \ {n}
            /\ UNCHANGED <<seenBallot, copy, served, matchmaker, sent>>
-----------------------------------------------------------------------------
(***************************************************************************)
(*                    RECOVERY (section 6.2, appendix A)                   *)
(*                                                                         *)
(* Whoever runs the system may propose any configuration at any time, each *)
(* under a ballot of its own.  No node need have crashed, and an earlier   *)
(* recovery need not have ended.  Initialization is the first recovery.    *)
(***************************************************************************)
\* @type: (Int, $config) => Bool;
MatchA(b, c) ==
  /\ ~Proposed(b) /\ c.leader \in up /\ seenBallot[c.leader] < b
  /\ seenBallot' = [seenBallot EXCEPT ![c.leader] = b]
  /\ sent' = [sent EXCEPT !.matchA[b] = c]
  /\ UNCHANGED <<up, copy, served, matchmaker>>

(***************************************************************************)
(* The matchmaker registers ballots in rising order, and tells each which  *)
(* earlier configurations it must ask.  A primary that has been replaced   *)
(* may still run its application, which must not be handed a disk that     *)
(* others have written since.  So it is never a member again (R12).        *)
(*                                                                         *)
(* After an orderly stop there is nobody to ask, and a record instead (see *)
(* Stop).  The step that registers the next ballot consumes it: that       *)
(* ballot alone asks nobody, and every later one must ask that ballot.     *)
(* The recorded copy stays on as the `origin', one more candidate for      *)
(* designation, or a crash early in the restart would lose the device.     *)
(***************************************************************************)
DeposedBy(b) ==
  matchmaker.deposed \cup ({Primary(a) : a \in {matchmaker.newest} \cap Ballot} \ {Primary(b)})

Admissible(b) == b > matchmaker.newest /\ Members(b) \cap DeposedBy(b) = {}

RecordAfterUse == NoCopy
OriginAfterUse == matchmaker.record

MatchB(b) ==
  /\ Proposed(b) /\ Admissible(b)
  /\ LET restart == matchmaker.record.ballot > 0
         allConf == IF restart THEN {} ELSE matchmaker.allConf
         origin  == IF restart THEN matchmaker.record ELSE matchmaker.origin
     IN  /\ sent' = [sent EXCEPT !.matchB[b] = [allConf |-> allConf, origin |-> origin]]
         /\ matchmaker' = [newest  |-> b,
                           allConf |-> allConf \cup {b},
                           deposed |-> DeposedBy(b),
                           record  |-> IF restart THEN RecordAfterUse ELSE NoCopy,
                           origin  |-> IF restart THEN OriginAfterUse ELSE origin]
  /\ UNCHANGED nodeVars

(***************************************************************************)
(* The leader fences the earlier configurations, and the other members of  *)
(* its own.  Each node answers with the copy that it will now keep as is.  *)
(***************************************************************************)
Prior(b)      == sent.matchB[b].allConf
OldMembers(b) == UNION {Members(a) : a \in Prior(b)}

Awaits(n, b) == n \in up /\ seenBallot[n] = b /\ copy[n].ballot < b

P1a(b) ==
  /\ Registered(b) /\ Awaits(Leader(b), b) /\ b \notin sent.p1a
  /\ sent' = [sent EXCEPT !.p1a = @ \cup {b}]
  /\ UNCHANGED <<nodeVars, matchmaker>>

P1b(n, b) ==
  /\ b \in sent.p1a /\ n \in up /\ seenBallot[n] <= b /\ copy[n].ballot < b
  /\ n \in OldMembers(b) \cup (Members(b) \ {Leader(b)})
  /\ seenBallot' = [seenBallot EXCEPT ![n] = b]
  /\ sent' = [sent EXCEPT !.p1b[b][n] = copy[n]]
  /\ UNCHANGED <<up, copy, served, matchmaker>>

(***************************************************************************)
(* Enough nodes have answered when at most f of each earlier configuration *)
(* have not, for then no f+1 can go on (R2).  A primary that stays primary *)
(* must be among them: its application has not crashed, and may lose no    *)
(* write at all (R12).  The freshest of their copies is designated.        *)
(***************************************************************************)
Answered(b) == {n \in OldMembers(b) : sent.p1b[b][n].ballot >= 0}

Covers(Q, a)       == Cardinality(Members(a) \ Q) <= F
HasPrimary(Q, b)   == Primary(b) \in OldMembers(b) => Primary(b) \in Q
IsQuorum(Q, b)     == HasPrimary(Q, b) /\ \A a \in Prior(b) : Covers(Q, a)

\* @type: ($copy, $copy) => Bool;
AsFresh(c, d) == c.ballot > d.ballot \/ (c.ballot = d.ballot /\ c.writeIndex >= d.writeIndex)

Offers(Q, b) == {sent.p1b[b][n] : n \in Q} \cup {sent.matchB[b].origin}

Designated(b, c) ==
  /\ b \in sent.p1a
  /\ \E Q \in SUBSET Answered(b) :
        IsQuorum(Q, b) /\ c \in Offers(Q, b) /\ \A d \in Offers(Q, b) : AsFresh(c, d)

(***************************************************************************)
(* The leader takes over the designated copy, and sends it to the other    *)
(* members.  Each acknowledges it as it would a write.                     *)
(***************************************************************************)
\* @type: (Int, $copy) => Bool;
Reconfig(b, c) ==
  /\ Awaits(Leader(b), b) /\ Designated(b, c)
  /\ LET new == [c EXCEPT !.ballot = b]
     IN  /\ copy' = [copy EXCEPT ![Leader(b)] = new]
         /\ sent' = [sent EXCEPT !.reconfig[b] = new, !.index[b][Leader(b)] = c.writeIndex]
  /\ UNCHANGED <<up, seenBallot, served, matchmaker>>

Join(n, b) == n \in Members(b) /\ Started(b) /\ Awaits(n, b) /\ Hold(n, b, Start(b))

(***************************************************************************)
(* The designated copy may hold writes that no other node has.  Once the   *)
(* application has seen them, they must not vanish in the next crash.  So  *)
(* the primary serves only when f backups hold that copy too (R3).  From   *)
(* then on every recovery meets one of them, and earlier configurations    *)
(* may be forgotten (R7).                                                  *)
(***************************************************************************)
Established(b) == Replicated(b, Start(b).writeIndex)

Serve(b) ==
  /\ Started(b) /\ Active(Primary(b), b) /\ Established(b) /\ b \notin served
  /\ served' = served \cup {b}
  /\ UNCHANGED <<up, seenBallot, copy, matchmaker, sent>>

Complete(b) == b \in served

Collect(b) ==
  /\ Complete(b) /\ \E a \in matchmaker.allConf : a < b
  /\ matchmaker' = [matchmaker EXCEPT !.allConf = {a \in @ : a >= b}]
  /\ UNCHANGED <<nodeVars, sent>>
-----------------------------------------------------------------------------
(***************************************************************************)
(*                   AN ORDERLY STOP (not in the paper)                    *)
(*                                                                         *)
(* Hashes live in memory, so to switch off every node would be to lose the *)
(* device.  Instead the primary stops serving, and leaves its root hash    *)
(* with the matchmaker, in a record that names its ballot.  Only the       *)
(* newest ballot may write it: any other may have been overtaken.  Nodes   *)
(* halt when they hear that the record is written.                         *)
(***************************************************************************)
Stop(b) ==
  /\ Serving(b) /\ Replicated(b, Written(b))
  /\ sent' = [sent EXCEPT !.stop[b] = copy[Primary(b)]]
  /\ UNCHANGED <<nodeVars, matchmaker>>

MayRecord(b) == b = matchmaker.newest

Record(b) ==
  /\ Stopped(b) /\ MayRecord(b)
  /\ matchmaker' = [matchmaker EXCEPT !.record = sent.stop[b]]
  /\ sent' = [sent EXCEPT !.halt = @ \cup {b}]
  /\ UNCHANGED nodeVars

Halt(n, b) == b \in sent.halt /\ Active(n, b) /\ Crash(n)
-----------------------------------------------------------------------------
(***************************************************************************)
(* Handshake gathers the steps that move no data, which the layers below   *)
(* take over unchanged.  Nothing forces a proposal, a write, a stop or a   *)
(* crash; all the rest is bound to happen if it can.                       *)
(***************************************************************************)
Handshake(b) == \/ MatchB(b) \/ P1a(b) \/ Serve(b) \/ Collect(b) \/ Record(b)
                \/ \E n \in Node : P1b(n, b)

RecoveryStep(b) == \/ Handshake(b)
                   \/ \E c \in Offers(Answered(b), b) : Reconfig(b, c)
                   \/ \E n \in Members(b) : Join(n, b) \/ Replicate(n, b) \/ Halt(n, b)

RecoveryNext == \/ \E b \in Ballot : \/ RecoveryStep(b) \/ Write(b) \/ Stop(b)
                                     \/ \E c \in Config : MatchA(b, c)
                \/ \E n \in Node : Crash(n)

RecoverySpec == RecoveryInit /\ [][RecoveryNext]_recoveryVars
-----------------------------------------------------------------------------
(***************************************************************************)
(*                              WHAT HOLDS                                 *)
(*                                                                         *)
(* Each copy is blank, or a prefix of the log of its ballot's primary.     *)
(* LogAt(b, i) is that log as it was at index i.                           *)
(***************************************************************************)
LogAt(b, i) == LET start == Start(b) IN [start.log EXCEPT ![b] = i - start.writeIndex]

\* @type: $copy => Bool;
IsPrefix(c) ==
  LET b    == c.ballot
      from == Start(b).writeIndex
      log  == LogAt(b, c.writeIndex)
  IN  IF b \notin Ballot THEN b = 0 /\ c.writeIndex = 0 /\ \A a \in Ballot : c.log[a] = 0
      ELSE /\ Started(b)
           /\ c.writeIndex = from \/ (from < c.writeIndex /\ c.writeIndex <= Written(b))
           /\ \A a \in Ballot : c.log[a] = log[a]

CopiesArePrefixes == \A c \in {copy[n] : n \in Node} : IsPrefix(c)

(***************************************************************************)
(* Every later ballot that serves holds each write that could ever be      *)
(* acknowledged as durable, however late that acknowledgement arrives.     *)
(***************************************************************************)
Holds(c, b, i) == \A a \in Ballot : LogAt(b, i)[a] <= Start(c).log[a]

Durability ==
  \A b \in Ballot, c \in served : \A n \in Members(b) :
     LET i == sent.index[b][n] IN b < c /\ i >= 0 /\ Replicated(b, i) => Holds(c, b, i)

(***************************************************************************)
(* Section 4 allows one cut per era.  The first later ballot to serve      *)
(* fixes it: no ballot after that has fewer of the era's writes, or more.  *)
(***************************************************************************)
OneCutPerEra ==
  \A b, c \in served : \A a \in Ballot : a < b /\ b < c => Start(c).log[a] = Start(b).log[a]

(***************************************************************************)
(* A change of backups is no crash, and excuses no loss.                   *)
(***************************************************************************)
PrimaryLosesNothing ==
  \A b, c \in served : b < c /\ Primary(b) = Primary(c) => Holds(c, b, Written(b))

Safety == CopiesArePrefixes /\ Durability /\ OneCutPerEra /\ PrimaryLosesNothing

(***************************************************************************)
(* Safety needs no limit on failures.  Module RecoveryInvariant says why.  *)
(***************************************************************************)
THEOREM RecoverySpec => []Safety

(***************************************************************************)
(* Progress does.  The last ballot to be proposed serves, if its members   *)
(* stay up and at most f have failed in each configuration that it must    *)
(* ask.  An old one counts until it is collected (R7).                     *)
(***************************************************************************)
MustSurvive(b) == Prior(b)
Healthy        == up

Viable(b) == /\ Proposed(b) /\ \A c \in Ballot : Proposed(c) => c <= b
             /\ Registered(b) \/ Admissible(b)
             /\ Members(b) \subseteq Healthy
             /\ \A a \in MustSurvive(b) : Cardinality(Members(a) \ Healthy) <= F

RecoveryFinishes == []<>(\A b \in Ballot : Viable(b) => b \in served)

RecoveryFairness == \A b \in Ballot : WF_recoveryVars(RecoveryStep(b))

THEOREM RecoverySpec /\ RecoveryFairness => RecoveryFinishes
=============================================================================
