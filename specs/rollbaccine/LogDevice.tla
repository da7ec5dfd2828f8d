------------------------------ MODULE LogDevice ------------------------------
(***************************************************************************)
(* The idea of Rollbaccine, without the machines.  Writes are numbered as  *)
(* they are invoked.  Some prefix of them is durable, a synchronous write  *)
(* is answered only once it is in that prefix, and a crash keeps a prefix  *)
(* that is at least as long.  Module LogDeviceRefinement shows that this   *)
(* is a block device: such a prefix is a durable cut.                      *)
(***************************************************************************)
EXTENDS Log

VARIABLES log,      \* The writes that survived, then those of this era.
          durable,  \* How many of them no crash can take.
          job       \* job[s]: the request in flight in slot s.

vars == <<log, durable, job>>

Init == log = <<>> /\ durable = 0 /\ job = [s \in Slot |-> NoJob]

\* With no backup to wait for (f = 0), the log is durable as soon as it grows.
MayPersist == durable' \in {durable, Len(log')}

Invoke(s, r) ==
  /\ job[s] = NoJob
  /\ log' = IF r.op = "read" THEN log ELSE Append(log, r)
  /\ job' = [job EXCEPT ![s] = Job(r, Len(log'))]
  /\ MayPersist

(***************************************************************************)
(* The device may spend an index on nothing, and makes the log durable at  *)
(* its own pace.                                                           *)
(***************************************************************************)
Pad == log' = Append(log, Flush) /\ MayPersist /\ UNCHANGED job

Persist(i) == i \in (durable + 1)..Len(log) /\ durable' = i /\ UNCHANGED <<log, job>>

(***************************************************************************)
(* Whoever reads the payload of a preflush write may conclude that all     *)
(* before it is durable.  So it waits, and all behind it on its block.     *)
(***************************************************************************)
Released(j) == "preflush" \in j.request.flags => j.index <= durable

Execute(s) ==
  /\ IsNext(job, s) /\ Released(job[s])
  /\ job' = [job EXCEPT ![s] = Done(@, Result(@, log))]
  /\ UNCHANGED <<log, durable>>

Answerable(j) == Synchronous(j.request) => j.index <= durable

Respond(s) ==
  /\ job[s].stage = "done" /\ Answerable(job[s])
  /\ job' = [job EXCEPT ![s] = NoJob]
  /\ UNCHANGED <<log, durable>>

Crash(i) ==
  /\ i \in durable..Len(log)
  /\ log' = Prefix(log, i) /\ durable' = i
  /\ job' = [s \in Slot |-> NoJob]

Work == \/ \E s \in Slot : Execute(s) \/ Respond(s) \/ \E r \in Request : Invoke(s, r)
        \/ \E i \in 0..Len(log) : Persist(i)
        \/ Pad

Next == Work \/ \E i \in 0..Len(log) : Crash(i)

Spec == Init /\ [][Next]_vars
=============================================================================
