----------------------------- MODULE TraceAnchor -----------------------------
(***************************************************************************)
(* Follows the log of a pool with the actions of module Anchor.  A line of *)
(* recovery has the file that it read, so each entry that the pool wrote   *)
(* is compared with the one that the spec wrote.                           *)
(***************************************************************************)
EXTENDS AnchorVariants, TraceLog

\* The attacker has no key.  Within an action TLC would evaluate both sides of a disjunction.
MadeOfOldEntries(file) ==
  \A i \in DOMAIN file : file[i].id # Junk.id => file[i] \in logs[file[i].log].ever

Recovers(Step(_)) == /\ MadeOfOldEntries(Logged.file) /\ Step(Logged.file)
                     /\ Logs("phase") => Agrees("phase", phase')
                     /\ Logs("index") => Agrees("index", index')

TraceStep ==
  LET a == Logged.action IN
  CASE a = "Read"            -> Read(Logged.o) /\ Agrees("result", Result(Logged.o))
    [] a = "Begin"           -> Begin
    [] a = "Write"           -> Logged.v \in Value /\ Write(Logged.o, Logged.v)
    [] a = "Allocate"        -> Logged.v \in Value /\ Allocate(Logged.o, Logged.v)
    [] a = "Deallocate"      -> Deallocate(Logged.o)
    [] a = "Abort"           -> Abort
    [] a = "PersistRedo"     -> PersistRedo
    [] a = "LogObject"       -> LogObject(Logged.o)
    [] a = "LogCommit"       -> LogCommit
    [] a = "StoreObjects"    -> StoreObjects
    [] a = "MarkRedo"        -> MarkRedo
    [] a = "ApplyRedo"       -> ApplyRedo
    [] a = "LogFinish"       -> LogFinish
    [] a = "Acknowledge"     -> Acknowledge
    [] a = "StartCompaction" -> StartCompaction
    [] a = "Copy"            -> Copy(Logged.o)
    [] a = "Switch"          -> Switch
    [] a = "Flush"           -> Flush
    [] a = "BecomeStable"    -> BecomeStable(Logged.l, Logged.n)
    [] a = "Crash"           -> Crash(Logged.contents)
    [] a = "Tamper"          -> Tamper(Logged.contents)
    [] a = "FindManifest"    -> Recovers(FindManifest)
    [] a = "ScanManifest"    -> Recovers(ScanManifest)
    [] a = "Undo"            -> Recovers(Undo)
    [] a = "Redo"            -> Recovers(Redo)
    [] a = "LogOutcome"      -> LogOutcome
    [] a = "Open"            -> Open /\ Agrees("phase", phase')
=============================================================================
