------------------------------ MODULE TraceLog ------------------------------
(***************************************************************************)
(* Follows totally ordered logs through a spec.  A trace spec extends this *)
(* module, and defines TraceStep: a CASE from the name of the logged       *)
(* action to the spec's own action.                                        *)
(*                                                                         *)
(* `durcut conform' generates the module DurcutLogged, in which DurcutLogs *)
(* is a sequence of logs, each a sequence of records.  TLC must run with   *)
(* one worker.                                                             *)
(***************************************************************************)
EXTENDS DurcutLogged

VARIABLES durcutLog,       \* Which of the logs this behaviour follows.
          durcutPosition   \* The step that comes next.

DurcutTell(report) == PrintT(ToString(<<"durcut", durcutLog, durcutPosition>> \o report))

Logged == DurcutLogs[durcutLog][durcutPosition]

Logs(field) == field \in DOMAIN Logged

Agrees(field, value) ==
  IF Logs(field) /\ Logged[field] = value THEN TRUE
  ELSE DurcutTell(<<"differs", field, value>>) /\ FALSE
-----------------------------------------------------------------------------
(***************************************************************************)
(* A log passes only if some behaviour reaches its end.  The spec may make *)
(* choices that the log does not show, so a refusal counts only at the     *)
(* furthest position of all.  Register `durcutLog' holds the last step     *)
(* taken, which shows that a step has failed at half the cost of ENABLED.  *)
(***************************************************************************)
DurcutStart == durcutLog \in DOMAIN DurcutLogs /\ durcutPosition = 1 /\ TLCSet(durcutLog, 0)

DurcutFollow(step, falseGuards) ==
  IF durcutPosition > Len(DurcutLogs[durcutLog]) THEN DurcutTell(<<"end">>) /\ FALSE ELSE
  /\ DurcutTell(<<"at">>)   \* The last of these is the place of any error.
  /\ \/ /\ step
        /\ durcutPosition' = durcutPosition + 1 /\ UNCHANGED durcutLog
        /\ TLCSet(durcutLog, durcutPosition)
     \/ /\ TLCGet(durcutLog) < durcutPosition
        /\ DurcutTell(<<"refused", falseGuards>>)
        /\ FALSE
=============================================================================
