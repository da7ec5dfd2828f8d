----------------------------- MODULE Properties -----------------------------
(***************************************************************************)
(* What a client may rely on.  Nothing here looks at the WAL's records or  *)
(* at the Index.                                                           *)
(***************************************************************************)
EXTENDS Store

(***************************************************************************)
(* The table after running some commits one at a time.  They make a serial *)
(* run if each then sees what it really saw.                               *)
(***************************************************************************)
After(commits) ==
  LET upTo[i \in 0..Len(commits)] ==
        IF i = 0 THEN EmptyTable ELSE [k \in commits[i].writes |-> commits[i].txn] @@ upTo[i - 1]
  IN  upTo[Len(commits)]

IsSerial(commits) ==
  \A i \in DOMAIN commits :
     LET before == After(SubSeq(commits, 1, i - 1))
     IN  \A k \in DOMAIN commits[i].saw : commits[i].saw[k] = before[k]

\* The serial order is that of the commits, so it keeps to real time as well.
Serializable == IsSerial(history) /\ (status = "up" => table = After(history))

\* Transactions conflict if they touch common data (section 3.3).
Conflict(a, b) == DOMAIN a.saw \cap DOMAIN b.saw # {}

DistinctTimestamps ==
  \A a, b \in Range(history) : a.txn # b.txn /\ Conflict(a, b) => a.ts # b.ts

(***************************************************************************)
(* Whenever the store serves, each key that a stable transaction wrote has *)
(* its value, or that of a later commit.                                   *)
(***************************************************************************)
Survives(t) ==
  \E i \in DOMAIN history :
     /\ history[i].txn = t
     /\ \A k \in history[i].writes : \E j \in i..Len(history) : table[k] = history[j].txn

StableSurvives == status = "up" => \A t \in Txn : In(t, "stable") => Survives(t)

(***************************************************************************)
(* Recovery may lose commits.  But its table is what the others would have *)
(* made on their own, with the same reads.  It has no half of a            *)
(* transaction, none without those that it read from, and none that an     *)
(* earlier recovery dropped.                                               *)
(***************************************************************************)
CouldHaveHad(state) ==
  \E S \in SUBSET Range(history) :
     LET commits == SelectSeq(history, LAMBDA commit : commit \in S)
     IN  IsSerial(commits) /\ state = After(commits)

RecoversPossibleState == [][status = "down" /\ status' = "recovering" => CouldHaveHad(table')]_vars

\* Recovery either serves or halts, and it halts only if the disk is not as the crash left it.
NoFalseAlarm == status = "halted" => disk # wal.file

(***************************************************************************)
(* A commit-wait ends once the counter has been raised that far.  If it    *)
(* has not, a transaction that is under way must still be able to raise    *)
(* it.                                                                     *)
(***************************************************************************)
NoEndlessWait ==
  \A t \in Txn : txn[t].until > clock.value => \E u \in Txn : Active(u) /\ WaitIsOver(u)
=============================================================================
