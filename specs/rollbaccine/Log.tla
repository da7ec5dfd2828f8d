--------------------------------- MODULE Log ---------------------------------
(***************************************************************************)
(* Requests, and the log in which Rollbaccine's primary orders them.       *)
(* These definitions are shared by every layer that has a client.          *)
(***************************************************************************)
EXTENDS Integers, Sequences

CONSTANTS Block, Value, Slot,  \* As in module BlockDevice.
          Unwritten            \* What every block holds at the start.

ASSUME Unwritten \in Value

Flush   == [op |-> "flush", flags |-> {"preflush"}]
Request ==      [op : {"read"}, block : Block, flags : {{}}]
           \cup [op : {"write"}, block : Block, value : Value,
                 flags : SUBSET {"fua", "preflush"}]
           \cup {Flush}

Synchronous(r) == r.flags # {}
WritesTo(r, k) == r.op = "write" /\ r.block = k

(***************************************************************************)
(* A log is a sequence of writes and flushes.  A write's place in it is    *)
(* its write index.  After(log, k, v) is what block k holds after the log, *)
(* if it held v before.                                                    *)
(***************************************************************************)
Max(S) == CHOOSE i \in S : \A j \in S : j <= i

After(log, k, v) ==
  LET at == {i \in DOMAIN log : WritesTo(log[i], k)}
  IN  IF at = {} THEN v ELSE log[Max(at)].value

Prefix(log, i) == IF i < Len(log) THEN SubSeq(log, 1, i) ELSE log

(***************************************************************************)
(* A job is a request in flight.  Its index is the length of the log once  *)
(* it was invoked, so a read has that of the write before it.  A job is    *)
(* "queued" until it has been to the disk, where a flush never goes.       *)
(***************************************************************************)
NoJob == [stage |-> "free"]
Job(r, i) == [stage |-> IF r = Flush THEN "done" ELSE "queued",
              request |-> r, index |-> i, value |-> Unwritten]

Done(j, v) == [j EXCEPT !.stage = "done", !.value = v]

(***************************************************************************)
(* Jobs on one block run in the order of their invocation (section 6.1.1), *)
(* so the log alone says what each must read.                              *)
(***************************************************************************)
Place(j) == 2 * j.index + (IF j.request.op = "read" THEN 1 ELSE 0)

IsNext(jobs, s) ==
  /\ jobs[s].stage = "queued"
  /\ ~\E t \in Slot : /\ jobs[t].stage = "queued"
                      /\ jobs[t].request.block = jobs[s].request.block
                      /\ Place(jobs[t]) < Place(jobs[s])

Result(j, log) == After(Prefix(log, j.index), j.request.block, Unwritten)
=============================================================================
