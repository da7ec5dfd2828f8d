------------------------------- MODULE Anchor -------------------------------
(***************************************************************************)
(* The secure pool of "Anchor: A Library for Building Secure Persistent    *)
(* Memory Systems", sections 5 and 6, with one lane: transactions run one  *)
(* at a time, and compaction runs beside them.  Where the paper is silent, *)
(* this module has a repair, and names the question (C1, C6, C7).          *)
(***************************************************************************)
EXTENDS Manifest, AuthenticatedLog

\* A pool is made with one object, which is never freed (section 4.2).
CONSTANT Initial
Root == 0
ASSUME Object \subseteq Nat /\ Root \in Object /\ Initial \in Value

(***************************************************************************)
(* Each log has its own counter (section 5.5).  There are two manifests,   *)
(* since compaction writes one while the other is in use.  The directory   *)
(* is not in the paper: its last entry says which one that is (C7).        *)
(***************************************************************************)
Manifests == {"manifest-a", "manifest-b"}
LogName   == Manifests \cup {"undo", "redo", "directory"}

VARIABLES logs,
          \* The enclave, which a crash wipes.
          phase,
          index,       \* Each object's hash (section 5.3).
          buffer,      \* The transaction's changes, which stay here until it commits.
          toLog,       \* The changed objects whose hashes the manifest still lacks.
          current,     \* The manifest in use.
          compacting,
          toCopy,      \* The objects whose hashes the new manifest still lacks.
          \* History, which only the attacker and the properties read.
          seen,        \* seen[o]: each image that the block of o has held.
          attacked,
          whole,       \* Each state that whole transactions have made.
          allowed      \* Those of them that the client may still be shown.

txVars         == <<index, buffer, toLog>>
compactionVars == <<current, compacting, toCopy>>
history        == <<seen, attacked, whole, allowed>>
vars           == <<logs, memoryVars, phase, txVars, compactionVars, history>>

Committing == {"logging", "committed", "stored", "marked", "applied", "finished"}
Serving    == {"idle", "active"}
Recovering == {"down", "scanning", "interrupted", "undone", "redone", "opening"}

Least(S)  == CHOOSE x \in S : \A y \in S : x <= y
Spare     == CHOOSE m \in Manifests : m # current
Stable(l) == logs[l].counter.stable = logs[l].counter.value

Log(l, data)  == logs' = [logs EXCEPT ![l] = AppendEntry(@, data)]
Naming(m, at) == [manifest |-> m, base |-> at]

Init ==
  LET first == [o \in Object |-> IF o = Root THEN Initial ELSE Free]
      With(l, data) == StabilizeLog(AppendEntry(NewLog(l), data))
  IN  /\ logs = [l \in LogName |-> CASE l = "manifest-a" -> With(l, Copied(Root, Initial))
                                     [] l = "directory"  -> With(l, Naming("manifest-a", 0))
                                     [] OTHER            -> NewLog(l)]
      /\ memory = [heap |-> [o \in Object |-> IF o = Root THEN Initial ELSE Garbage],
                   used |-> [o \in Object |-> o = Root], redoing |-> FALSE]
      /\ media = memory
      /\ phase = "idle" /\ index = first /\ buffer = NoChanges /\ toLog = {}
      /\ current = "manifest-a" /\ compacting = FALSE /\ toCopy = {}
      /\ seen = [o \in Object |-> {memory.heap[o]}]
      /\ attacked = FALSE /\ whole = {first} /\ allowed = {first}

(***************************************************************************)
(* A counter becomes stable when it will, whatever the others do.  A flush *)
(* is a step of its own, so that a crash can come before it.               *)
(***************************************************************************)
BecomeStable(l, n) ==
  /\ logs[l].counter.stable < n /\ n <= logs[l].counter.value
  /\ logs' = [logs EXCEPT ![l] = StabilizeLogTo(@, n)]
  /\ UNCHANGED <<memoryVars, phase, txVars, compactionVars, history>>

Flush == /\ phase \notin {"down", "halted"} /\ Persist(memory)
         /\ UNCHANGED <<logs, phase, txVars, compactionVars, history>>

\* All that the manifest says would survive a crash.
Settled == Stable(current) /\ Stable("directory")

-----------------------------------------------------------------------------
(***************************************************************************)
(* Algorithm 1.  A read takes the transaction's own change if there is     *)
(* one.  Otherwise it checks the block against the index, and the pool     *)
(* halts if they differ.  The object cache would only skip some checks.    *)
(***************************************************************************)
Alarm == "tampered"

Matches(image, hash) == image = hash

Stored(o) == IF index[o] = Free THEN Free
             ELSE IF Matches(memory.heap[o], index[o]) THEN memory.heap[o] ELSE Alarm

Result(o) == IF buffer[o] = Clean THEN Stored(o) ELSE buffer[o]

Read(o) == /\ phase \in Serving
           /\ phase' = IF Result(o) = Alarm THEN "halted" ELSE phase
           /\ UNCHANGED <<logs, memoryVars, txVars, compactionVars, history>>

(***************************************************************************)
(* A transaction begins by emptying the lane's two logs.  That must wait   *)
(* until no recovery can want them, and until the counter values at which  *)
(* they begin anew are stable.                                             *)
(***************************************************************************)
LaneIsFree == Settled /\ Stable("undo") /\ Stable("redo")

Begin ==
  /\ phase = "idle" /\ LaneIsFree /\ phase' = "active"
  /\ Store([memory EXCEPT !.redoing = FALSE])
  /\ logs' = [logs EXCEPT
                !["undo"] = Restart(@), !["redo"] = Restart(@),
                ![current] = AppendEntry(@, TxStart(logs["undo"].counter.value, logs["redo"].counter.value))]
  /\ UNCHANGED <<txVars, compactionVars, history>>

(***************************************************************************)
(* Algorithm 2.  Changes stay in the enclave.  The first write to an old   *)
(* object puts its snapshot in the undo log.  Allocating and freeing need  *)
(* none, so a block that is freed cannot be used again before the commit.  *)
(***************************************************************************)
Change(o, to) == /\ phase = "active" /\ Flushed
                 /\ buffer' = [buffer EXCEPT ![o] = to]
                 /\ UNCHANGED <<memoryVars, phase, index, toLog, compactionVars, history>>

Exists(o) == Apply(index, buffer)[o] # Free

Write(o, v) == /\ Exists(o) /\ Result(o) # Alarm /\ Change(o, v)
               /\ IF buffer[o] = Clean THEN Log("undo", [object |-> o, image |-> memory.heap[o]])
                                       ELSE UNCHANGED logs

Allocate(o, v) == index[o] = Free /\ ~Exists(o) /\ Change(o, v) /\ UNCHANGED logs

Deallocate(o) == /\ o # Root /\ Exists(o) /\ UNCHANGED logs
                 /\ Change(o, IF index[o] = Free THEN Clean ELSE Free)

\* Nothing has reached the heap, so there is nothing to undo.
Abort == /\ phase = "active" /\ Flushed /\ phase' = "idle" /\ buffer' = NoChanges
         /\ UNCHANGED <<logs, memoryVars, index, toLog, compactionVars, history>>

-----------------------------------------------------------------------------
(***************************************************************************)
(* Algorithm 2, on commit, line by line.  First the logs: the changes to   *)
(* the heap's headers in one redo entry, each new hash, and TX_COMMIT.     *)
(* From here on, a crash may leave the transaction done or not done.       *)
(***************************************************************************)
HeaderChanges == [allocated |-> {o \in Changed(buffer) : index[o] = Free},
                  freed     |-> {o \in Object : buffer[o] = Free}]

PersistRedo ==
  /\ phase = "active" /\ Flushed /\ Changed(buffer) # {} /\ phase' = "logging"
  /\ Log("redo", HeaderChanges)
  /\ toLog' = Changed(buffer)
  /\ whole' = whole \cup {Apply(index, buffer)} /\ allowed' = allowed \cup {Apply(index, buffer)}
  /\ UNCHANGED <<memoryVars, index, buffer, compactionVars, seen, attacked>>

LogObject(o) ==
  /\ phase = "logging" /\ toLog # {} /\ o = Least(toLog) /\ toLog' = toLog \ {o}
  /\ Log(current, TxObject(o, buffer[o]))
  /\ UNCHANGED <<memoryVars, phase, index, buffer, compactionVars, history>>

LogCommit ==
  /\ phase = "logging" /\ toLog = {} /\ phase' = "committed"
  /\ Log(current, TxCommit)
  /\ UNCHANGED <<memoryVars, txVars, compactionVars, history>>

(***************************************************************************)
(* The stabilisation point: "our protocol defers PM updates until all logs *)
(* are stable" (section 6.1).  Then the objects are overwritten in place.  *)
(* A compaction that has copied their old hashes must copy again (C7).     *)
(***************************************************************************)
LogsAreStable == Stable(current) /\ Stable("undo") /\ Stable("redo")

CopyAgain(changed) == IF compacting THEN changed ELSE {}

StoreObjects ==
  LET heap == [o \in Object |-> IF buffer[o] \in {Clean, Free} THEN memory.heap[o] ELSE buffer[o]] IN
  /\ phase = "committed" /\ LogsAreStable /\ phase' = "stored"
  /\ index' = Apply(index, buffer)
  /\ Store([memory EXCEPT !.heap = heap])
  /\ toCopy' = toCopy \cup CopyAgain(Changed(buffer))
  /\ seen' = [o \in Object |-> seen[o] \cup {heap[o]}]
  /\ UNCHANGED <<logs, buffer, toLog, current, compacting, attacked, whole, allowed>>

(***************************************************************************)
(* Recovery takes a redo in progress to mean that "all the PM objects were *)
(* successfully persisted" (section 6.2).  So the objects, the mark and    *)
(* the headers are flushed in that order, and all before TX_FINISH.        *)
(***************************************************************************)
ObjectsPersisted == Flushed

MarkRedo == /\ phase = "stored" /\ ObjectsPersisted /\ phase' = "marked"
            /\ Store([memory EXCEPT !.redoing = TRUE])
            /\ UNCHANGED <<logs, txVars, compactionVars, history>>

Redone(entries) ==
  [memory EXCEPT !.used = [o \in Object |->
     \/ \E i \in DOMAIN entries : o \in entries[i].allocated
     \/ memory.used[o] /\ \A i \in DOMAIN entries : o \notin entries[i].freed]]

ApplyRedo == /\ phase = "marked" /\ Flushed /\ phase' = "applied"
             /\ Store(Redone(Contents(logs["redo"])))
             /\ UNCHANGED <<logs, txVars, compactionVars, history>>

\* The mark stays until the next Begin, which waits until TX_FINISH is stable (C6).
PoolAtFinish == memory

LogFinish == /\ phase = "applied" /\ Flushed /\ phase' = "finished"
             /\ Store(PoolAtFinish) /\ Log(current, TxFinish)
             /\ UNCHANGED <<txVars, compactionVars, history>>

(***************************************************************************)
(* Until TX_FINISH is stable, the host can put everything back as it was   *)
(* at the stabilisation point, and recovery will undo the transaction.     *)
(* Only then is the client told that its commit is stable (C6).            *)
(***************************************************************************)
Irrevocable == Settled

Acknowledge == /\ phase = "finished" /\ Irrevocable /\ phase' = "idle"
               /\ buffer' = NoChanges /\ allowed' = {index}
               /\ UNCHANGED <<logs, memoryVars, index, toLog, compactionVars, seen, attacked, whole>>

-----------------------------------------------------------------------------
(***************************************************************************)
(* Compaction (section 6.3) copies the index to the spare manifest, in the *)
(* background, while transactions go on with the old one.                  *)
(***************************************************************************)
Running == phase \in Serving \cup Committing

StartCompaction ==
  /\ Running /\ ~compacting /\ Stable("directory") /\ compacting' = TRUE
  /\ logs' = [logs EXCEPT ![Spare] = Restart(@)]
  /\ toCopy' = {o \in Object : index[o] # Free}
  /\ UNCHANGED <<memoryVars, phase, txVars, current, history>>

Copy(o) ==
  /\ Running /\ toCopy # {} /\ o = Least(toCopy) /\ toCopy' = toCopy \ {o}
  /\ Log(Spare, Copied(o, index[o]))
  /\ UNCHANGED <<memoryVars, phase, txVars, current, compacting, history>>

(***************************************************************************)
(* The paper does not say how compaction ends.  Here it ends between two   *)
(* transactions, once the new manifest is stable, with an entry in the     *)
(* directory.  The next transaction waits until that is stable too (C7).   *)
(***************************************************************************)
CopyIsStable == Stable(Spare)

Switch ==
  /\ phase = "idle" /\ compacting /\ toCopy = {} /\ CopyIsStable
  /\ Log("directory", Naming(Spare, logs[Spare].base))
  /\ current' = Spare /\ compacting' = FALSE
  /\ UNCHANGED <<memoryVars, phase, txVars, toCopy, history>>

-----------------------------------------------------------------------------
(***************************************************************************)
(* Power may fail at any time, during recovery too, and leave `contents`.  *)
(***************************************************************************)
Crash(contents) ==
  /\ MaySurvive(contents) /\ Persist(contents)
  /\ logs' = [l \in LogName |-> CrashLog(logs[l])]
  /\ phase' = "down" /\ index' = [o \in Object |-> Free] /\ buffer' = NoChanges /\ toLog' = {}
  /\ current' = "manifest-a" /\ compacting' = FALSE /\ toCopy' = {}
  /\ UNCHANGED history

(***************************************************************************)
(* The attacker may write what it likes to the pool, but has no key: in    *)
(* each block, garbage or an image that was once there.  Its moves on the  *)
(* logs are below, in the choice of the file that recovery reads.          *)
(***************************************************************************)
Tamper(contents) ==
  /\ Flushed /\ contents # memory
  /\ \A o \in Object : contents.heap[o] \in seen[o] \cup {Garbage}
  /\ Persist(contents) /\ attacked' = TRUE
  /\ UNCHANGED <<logs, phase, txVars, compactionVars, seen, whole, allowed>>

(***************************************************************************)
(* Algorithm 3.  Each log is verified from a base that a verified log has  *)
(* named.  `file` is what the host hands over: any that truncating,        *)
(* reordering, repeating and swapping in old entries can make.             *)
(***************************************************************************)
From(l, base) == [logs[l] EXCEPT !.base = base]

Accepts(log, file) == /\ Verify(log, file).ok
                      /\ logs' = [logs EXCEPT ![log.name] = Reopen(log, file)]

Halts(log, file) == /\ ~Verify(log, file).ok /\ phase' = "halted"
                    /\ UNCHANGED <<logs, memoryVars, txVars, compactionVars>>

Notes(forged) == attacked' = (attacked \/ forged) /\ UNCHANGED <<seen, whole, allowed>>

Named(entries) == {entries[i].manifest : i \in DOMAIN entries \cap {Len(entries)}}

FindManifest(file) ==
  LET log == logs["directory"]  entries == Verify(log, file).data IN
  /\ phase = "down"
  /\ \/ Halts(log, file) /\ Notes(file # log.file)
     \/ /\ Accepts(log, file) /\ phase' = "scanning"
        /\ current' \in Named(entries)
        /\ Notes(file # log.file \/ current' # entries[Len(entries)].manifest)
        /\ UNCHANGED <<memoryVars, txVars, compacting, toCopy>>

NamedManifest ==
  LET entries == SelectSeq(Contents(logs["directory"]), LAMBDA e : e.manifest = current)
  IN  From(current, entries[Len(entries)].base)

\* "Transactions that were not committed, are ignored" (section 6.2).
ScanManifest(file) ==
  LET log     == NamedManifest
      scan    == Scan(Verify(log, file).data)
      swapped == {file[i] : i \in DOMAIN file} \ {log.file[i] : i \in DOMAIN log.file}  \* For stories.
  IN
  /\ phase = "scanning" /\ Notes(file # log.file)
  /\ \/ Halts(log, file)
     \/ /\ Accepts(log, file)
        /\ index' = scan.index
        /\ IF scan.committed THEN phase' = "interrupted" /\ buffer' = scan.changes
                             ELSE phase' = "opening" /\ buffer' = NoChanges
        /\ UNCHANGED <<memoryVars, toLog, compactionVars>>

(***************************************************************************)
(* A transaction that is committed but not finished is redone if its redo  *)
(* was in progress, and undone otherwise.  Both can be repeated.  If its   *)
(* undo log was not yet stable, it had not touched the heap.               *)
(***************************************************************************)
Lane(l) == From(l, Scan(Contents(logs[current]))[l])

Undone(entries) ==
  [memory EXCEPT !.heap = [o \in Object |->
     LET at == {i \in DOMAIN entries : entries[i].object = o}
     IN  IF at = {} THEN memory.heap[o] ELSE entries[Least(at)].image]]

HashesAfterUndo(entries) == IndexAfterUndo(index, buffer)

Undo(file) ==
  LET log == Lane("undo")  entries == Verify(log, file).data IN
  /\ phase = "interrupted" /\ ~memory.redoing /\ Notes(file # log.file)
  /\ \/ Halts(log, file)
     \/ /\ Accepts(log, file) /\ phase' = "undone"
        /\ Store(Undone(entries)) /\ index' = HashesAfterUndo(entries) /\ buffer' = NoChanges
        /\ UNCHANGED <<toLog, compactionVars>>

Redo(file) ==
  LET log == Lane("redo")  entries == Verify(log, file).data IN
  /\ phase = "interrupted" /\ memory.redoing /\ Notes(file # log.file)
  /\ \/ Halts(log, file)
     \/ /\ Accepts(log, file) /\ phase' = "redone"
        /\ Store(Redone(entries)) /\ index' = Apply(index, buffer) /\ buffer' = NoChanges
        /\ UNCHANGED <<toLog, compactionVars>>

(***************************************************************************)
(* Algorithm 3 records nothing, so the next recovery could decide the      *)
(* other way.  Here it logs what it did, once that is flushed, and opens   *)
(* the pool only when the entry is stable (C6).                            *)
(***************************************************************************)
RepairPersisted == Flushed
OutcomeIsFinal  == Settled

LogOutcome ==
  /\ phase \in {"undone", "redone"} /\ RepairPersisted /\ phase' = "opening"
  /\ Log(current, IF phase = "undone" THEN TxUndone ELSE TxFinish)
  /\ UNCHANGED <<memoryVars, txVars, compactionVars, history>>

\* Last, the heap's headers are verified.  What the pool opens with, it must keep.
HeadersMatch == \A o \in Object : memory.used[o] = (index[o] # Free)

\* Never empty, or Fresh would break even where each read reports tampering.
StillAllowed == IF index \in allowed THEN {index} ELSE allowed

Open ==
  /\ phase = "opening" /\ OutcomeIsFinal
  /\ IF HeadersMatch THEN phase' = "idle" /\ allowed' = StillAllowed
                     ELSE phase' = "halted" /\ UNCHANGED allowed
  /\ UNCHANGED <<logs, memoryVars, txVars, compactionVars, seen, attacked, whole>>

-----------------------------------------------------------------------------
Commit == \/ PersistRedo \/ (\E o \in toLog : LogObject(o)) \/ LogCommit
          \/ StoreObjects \/ MarkRedo \/ ApplyRedo \/ LogFinish \/ Acknowledge

Recover ==
  \/ phase = "down" /\ \E file \in Forgeries(logs["directory"]) : FindManifest(file)
  \/ phase = "scanning" /\ \E file \in Forgeries(NamedManifest) : ScanManifest(file)
  \/ phase = "interrupted" /\ \E file \in Forgeries(Lane("undo")) : Undo(file)
  \/ phase = "interrupted" /\ \E file \in Forgeries(Lane("redo")) : Redo(file)
  \/ LogOutcome \/ Open

Stabilise == \E l \in LogName : \E n \in 1..logs[l].counter.value : BecomeStable(l, n)

Next == \/ Begin \/ Abort \/ Commit \/ Recover \/ Flush \/ Stabilise
        \/ \E o \in Object : \/ Read(o) \/ Deallocate(o) \/ Copy(o)
                             \/ \E v \in Value : Write(o, v) \/ Allocate(o, v)
        \/ StartCompaction \/ Switch
        \/ \E contents \in PoolContents : Crash(contents) \/ Tamper(contents)

Fairness == WF_vars(Recover) /\ WF_vars(Flush) /\ WF_vars(Stabilise)

Spec == Init /\ [][Next]_vars /\ Fairness

-----------------------------------------------------------------------------
(***************************************************************************)
(* The promises.  Reads show a state if each returns what the state has,   *)
(* or reports tampering: the host can always deny service (section 3).     *)
(***************************************************************************)
Shows(state) == \A o \in Object : Stored(o) \in {state[o], Alarm}

\* No part of a transaction is seen without the rest, and none of an aborted one.
Atomic == phase \in Serving => \E state \in whole : Shows(state)

\* Neither a stable commit nor what a recovery has opened with is ever taken back.
Fresh == phase \in Serving => \E state \in allowed : Shows(state)

\* The same of the index, even if no read can match it.
FreshIndex == phase \in Serving => index \in allowed

\* A read never returns an image that the attacker has put in another's place.
DetectsForgedObjects == phase \in Serving => Shows(index)

\* Nor does recovery go on with a log whose stable entries were changed.
KeepsStableEntries ==
  \A l \in LogName : logs'[l].counter.stable = logs[l].counter.stable
                       => StableContents(logs'[l]) = StableContents(logs[l])

DetectsForgedLogs == [][{phase, phase'} \subseteq Recovering => KeepsStableEntries]_vars

\* Crashes alone, however many and wherever they fall, are not taken for an attack.
NoFalseAlarm == ~attacked => /\ phase # "halted"
                             /\ phase \in Serving => \A o \in Object : Stored(o) # Alarm

\* If crashes cease, recovery comes to an end.
RecoveryEnds == []<>(phase \notin Recovering) \/ []<><<phase' = "down">>_phase

THEOREM Spec => /\ [](Atomic /\ Fresh /\ FreshIndex /\ DetectsForgedObjects /\ NoFalseAlarm)
                /\ DetectsForgedLogs /\ RecoveryEnds
=============================================================================
