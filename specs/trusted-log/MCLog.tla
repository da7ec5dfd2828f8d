------------------------------- MODULE MCLog -------------------------------
(***************************************************************************)
(* One log, whose owner appends, starts it anew, crashes and recovers.     *)
(***************************************************************************)
EXTENDS AuthenticatedLog

CONSTANTS Data, MaxId, MaxCrashes, MaxName

VARIABLES log,
          status,    \* "up", "down", or "halted" once tampering is reported.
          crashes,
          told,      \* History: the data that the owner takes the log to hold.
          promised,  \* History: as much of it as was ever known to be stable.
          attacked   \* History: the last recovery was not given the honest file.

vars == <<log, status, crashes, told, promised, attacked>>

Init == /\ log = NewLog(1) /\ status = "up" /\ crashes = 0
        /\ told = <<>> /\ promised = <<>> /\ attacked = FALSE

Add(data) == /\ status = "up" /\ NextId(log) <= MaxId
             /\ log' = AppendEntry(log, data)
             /\ told' = Append(told, data)
             /\ UNCHANGED <<status, crashes, promised, attacked>>

BecomeStable == /\ status = "up"
                /\ log' \in LogStabilizations(log)
                /\ promised' = SubSeq(told, 1, StableLength(log'))
                /\ UNCHANGED <<status, crashes, told, attacked>>

\* The owner has a trusted place for the log's base and name.
Empty(new) == /\ status = "up" /\ told # <<>> /\ told = promised
              /\ log' = new /\ told' = <<>> /\ promised' = <<>>
              /\ UNCHANGED <<status, crashes, attacked>>

StartOver == Empty(Restart(log))
StartNew  == log.name < MaxName /\ Empty(Renew(log, log.name + 1))

Crash == /\ status = "up" /\ crashes < MaxCrashes
         /\ log' = CrashLog(log) /\ status' = "down" /\ crashes' = crashes + 1
         /\ UNCHANGED <<told, promised, attacked>>

Accept(file) == /\ status = "down" /\ Verify(log, file).ok
                /\ log' = Reopen(log, file) /\ status' = "up"
                /\ told' = Verify(log, file).data /\ attacked' = (file # log.file)
                /\ UNCHANGED <<crashes, promised>>

Refuse(file) == /\ status = "down" /\ ~Verify(log, file).ok
                /\ status' = "halted" /\ attacked' = (file # log.file)
                /\ UNCHANGED <<log, crashes, told, promised>>

Next == \/ \E data \in Data : Add(data)
        \/ BecomeStable \/ StartOver \/ StartNew \/ Crash
        \/ \E file \in Forgeries(log) : Accept(file) \/ Refuse(file)

Spec == Init /\ [][Next]_vars

-----------------------------------------------------------------------------
StableEntriesSurvive ==
  Len(promised) <= Len(told) /\ SubSeq(told, 1, Len(promised)) = promised

\* What the design without a digest does promise.
NoGapOrDisorder ==
  status = "up" => /\ Len(promised) <= Len(log.file)
                   /\ \A i \in DOMAIN log.file :
                        log.file[i].log = log.name /\ log.file[i].id = log.base + i

NoFalseAlarm == status = "halted" => attacked

(***************************************************************************)
(* Other specs rest on this: to try Forgeries is to try every file.        *)
(* Verify reads no more than the stable entries, so longer files add       *)
(* nothing but the single moves that are tried here too.                   *)
(***************************************************************************)
ForgeriesAreEnough ==
  LET anyFile == UNION {[1..n -> log.ever \cup {Junk}] : n \in 0..StableLength(log)}
      Results(files) == {Verify(log, file) : file \in files}
  IN  status = "down" => Results(anyFile \cup Edits(log)) = Results(Forgeries(log))

-----------------------------------------------------------------------------
\* Broken variants.

\* The entry is counted, and a crash may come before it is stored.
CrashBeforeStore(l) ==
  LET crashed == [l EXCEPT !.counter = CrashCounter(@)]
  IN  Reopen(crashed, SubSeq(l.file, 1, Len(l.file) - 1))

\* An attacker who makes one move misses a log with two entries swapped in.
OneMove(l) == Edits(l) \cup {l.file}
=============================================================================
