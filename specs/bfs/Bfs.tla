--------------------------------- MODULE Bfs ---------------------------------
(***************************************************************************)
(* BFS, from sections V and VI of "Securing Cloud File Systems with        *)
(* Trusted Execution".  Clients call a server in a TEE, which keeps its    *)
(* blocks on a storage node.  All that they say passes through the host,   *)
(* which is the attacker.  The server handles one request at a time.       *)
(***************************************************************************)
EXTENDS Messages, Blocks

VARIABLES client,   \* client[c]: its end of the channel, and the call that it waits for.
          session,  \* In the TEE. session[c]: the other end.
          job,      \* In the TEE: the request in hand.
          server,   \* "up", "down", or "failed": it could not write, and answers only EIO.
          wire,     \* The host: each message that was ever sent.
          mounts    \* How many session keys were ever negotiated.

(***************************************************************************)
(* History, for the properties alone.                                      *)
(***************************************************************************)
VARIABLES ideal,      \* A correct file system, which starts afresh from what each boot finds.
          due,        \* due[c]: its answer to c's call, once the server has answered.
          misled,     \* Whether a client has ever taken another answer, but for EIO.
          promised,   \* promised[f]: the data and the modes that an honest crash may leave.
          pretended,  \* The blocks whose last write, in this boot, the host only pretended.
          retired,    \* The keys that an answered rotation has replaced.
          alarm       \* Whether an integrity check has ever failed.

callVars    == <<client, session, wire, mounts>>
historyVars == <<ideal, due, misled, promised, pretended, retired, alarm>>
vars        == <<callVars, job, server, blockVars, historyVars>>

Nothing == [op |-> "none"]
Idle    == [stage |-> "idle"]
Exactly(file) == [data |-> {file.data}, mode |-> {file.mode}]

Init == /\ BlocksInit
        /\ client = [c \in Client |-> [end |-> NoEnd, call |-> Nothing]]
        /\ session = [c \in Client |-> NoEnd]
        /\ job = Idle /\ server = "up" /\ wire = {} /\ mounts = 0
        /\ ideal = [f \in File |-> Formatted] /\ due = [c \in Client |-> Nothing]
        /\ promised = [f \in File |-> Exactly(Formatted)]
        /\ pretended = {} /\ retired = {} /\ misled = FALSE /\ alarm = FALSE

Known == (IF "theft" \in Powers THEN retired ELSE {})
           \cup UNION {Readable(roots[i]) : i \in DOMAIN roots}

Deliverable ==
  wire \cup IF "network" \in Powers THEN {[m EXCEPT !.body.op = op] : m \in wire, op \in Op} ELSE {}
-----------------------------------------------------------------------------
(***************************************************************************)
(*                              THE CLIENT                                 *)
(*                                                                         *)
(* It attests the server and negotiates K_C "when a client mounts the file *)
(* system" (section V-C1).  That is the only key that it ever holds: the   *)
(* server is the escrow of the rest.  To mount again gives up on a call.   *)
(***************************************************************************)
Mount(c) ==
  /\ server # "down" /\ job = Idle
  /\ mounts' = mounts + 1
  /\ session' = [session EXCEPT ![c] = Open(SessionKey(c, mounts'))]
  /\ client' = [client EXCEPT ![c] = [end |-> session'[c], call |-> Nothing]]
  /\ due' = [due EXCEPT ![c] = Nothing]
  /\ UNCHANGED <<wire, job, server, blockVars>>
  /\ UNCHANGED <<ideal, misled, promised, pretended, retired, alarm>>

Call(c, r) ==
  /\ client[c].end # NoEnd /\ client[c].call = Nothing
  /\ client' = [client EXCEPT ![c].call = r]
  /\ wire' = wire \cup {Seal(client[c].end, "request", r)}
  /\ UNCHANGED <<session, mounts, job, server, blockVars, historyVars>>

Accepts(c, m) == client[c].call # Nothing /\ Authentic(m, client[c].end, "reply")

Return(c, m) ==
  /\ Accepts(c, m)
  /\ client' = [client EXCEPT ![c] = [end |-> Advance(@.end), call |-> Nothing]]
  /\ due' = [due EXCEPT ![c] = Nothing]
  /\ misled' = (misled \/ (m.body.status # "EIO" /\ m.body # due[c]))
  /\ UNCHANGED <<session, wire, mounts, job, server, blockVars>>
  /\ UNCHANGED <<ideal, promised, pretended, retired, alarm>>
-----------------------------------------------------------------------------
(***************************************************************************)
(*                              THE SERVER                                 *)
(*                                                                         *)
(* Authenticated dispatch (section V-B1).  A job then passes through some  *)
(* of the stages fetch, store, rotate and checkpoint, and ends in reply.   *)
(***************************************************************************)
Answering(j, answer) == [j EXCEPT !.stage = "reply", !.answer = answer]
Failing(j, status)   == Answering(j, Refusal(j.request, status))

Dispatch(c, m) ==
  LET r == m.body
      j == [client |-> c, request |-> r, stage |-> "fetch", answer |-> r, content |-> Formatted]
  IN  /\ job = Idle /\ Authentic(m, session[c], "request")
      /\ job' = IF server = "failed" THEN Failing(j, "EIO")
                ELSE IF r.op \in {"rotate", "reencrypt"} /\ c # Owner THEN Failing(j, "denied")
                ELSE IF r.op = "rotate" THEN [j EXCEPT !.stage = "rotate"]
                ELSE IF r.op = "fsync" THEN [j EXCEPT !.stage = "checkpoint"]
                ELSE j
      /\ UNCHANGED <<callVars, server, blockVars, historyVars>>

(***************************************************************************)
(* Guarded control transfer (section V-B3): any code but success "is       *)
(* transformed into a generic I/O failure".  The code of a step is the one *)
(* that is left after the retries.                                         *)
(***************************************************************************)
Guarded(code) == "EIO"

(***************************************************************************)
(* The server is a reference monitor (section V-C3).  It tests each        *)
(* request against the mode in the block that it has just verified.        *)
(***************************************************************************)
Permitted(c, r, file) == May(c, r.op, file.mode)

OnOffer == IF job.stage = "fetch" THEN PagesFor(job.request.file, Known) ELSE {}

Fetch(page, code) ==
  /\ job.stage = "fetch" /\ page \in OnOffer /\ code \in Codes
  /\ LET r == job.request IN
     /\ alarm' = (alarm \/ (code = "ok" /\ ~Verifies(page, r.file)))
     /\ job' = IF code # "ok" THEN Failing(job, Guarded(code))
               ELSE IF ~Verifies(page, r.file) THEN Failing(job, "EIO")
               ELSE IF ~Permitted(job.client, r, page.content) THEN Failing(job, "denied")
               ELSE IF r.op = "read" THEN Answering(job, Result(r, page.content))
               ELSE [job EXCEPT !.stage = "store", !.content = Effect(r, page.content)]
  /\ UNCHANGED <<callVars, server, blockVars, ideal, due, misled, promised, pretended, retired>>

(***************************************************************************)
(* After a write that failed, the server cannot know what the disk holds,  *)
(* so it serves no more.  A change of rights is made durable before it is  *)
(* answered, which is one of our repairs of B3.                            *)
(***************************************************************************)
Synchronous(r) == r.op = "chmod"

Proceed(code, stage) ==
  IF code = "ok" THEN job' = [job EXCEPT !.stage = stage] /\ UNCHANGED server
                 ELSE job' = Failing(job, Guarded(code)) /\ server' = "failed"

Store(code, done) ==
  /\ job.stage = "store" /\ CanReport(code, done)
  /\ LET f == job.request.file IN
     /\ WriteBlock(f, job.content, done)
     /\ pretended' = IF code = "ok" /\ ~done THEN pretended \cup {f} ELSE pretended \ {f}
     /\ promised' = [promised EXCEPT ![f].data = @ \cup {Effect(job.request, ideal[f]).data},
                                     ![f].mode = @ \cup {Effect(job.request, ideal[f]).mode}]
  /\ Proceed(code, IF Synchronous(job.request) THEN "checkpoint" ELSE "reply")
  /\ UNCHANGED <<callVars, ideal, due, misled, retired, alarm>>

Checkpoint(code, done) ==
  /\ job.stage = "checkpoint" /\ CanReport(code, done)
  /\ WriteCheckpoint(done) /\ Proceed(code, "reply")
  /\ UNCHANGED <<callVars, historyVars>>

(***************************************************************************)
(* Rotation (section V-C2).  Writes use the new key at once, and           *)
(* `reencrypt' moves the other blocks to it, one by one.                   *)
(***************************************************************************)
Rotate == /\ job.stage = "rotate" /\ NewKey /\ Proceed("ok", "checkpoint")
          /\ UNCHANGED <<callVars, historyVars>>

(***************************************************************************)
(* As the server answers, the correct file system takes the call that the  *)
(* client made, whatever the server took it for.  A call that fails with   *)
(* EIO has no effect in this boot.                                         *)
(***************************************************************************)
Awaited(c) == client[c].call # Nothing /\ due[c] = Nothing

Ideally(c, r) ==
  LET f == r.file IN
  IF ~May(c, r.op, ideal[f].mode)
  THEN due' = [due EXCEPT ![c] = Refusal(r, "denied")] /\ UNCHANGED <<ideal, promised, retired>>
  ELSE /\ due' = [due EXCEPT ![c] = Result(r, ideal[f])]
       /\ ideal' = [ideal EXCEPT ![f] = Effect(r, @)]
       /\ promised' = CASE r.op = "fsync" -> [g \in File |-> Exactly(ideal[g])]
                        [] r.op = "chmod" -> [promised EXCEPT ![f].mode = {r.arg}]
                        [] OTHER          -> promised
       /\ retired' = IF r.op = "rotate" THEN 1..(made.keys - 1) ELSE retired

Reply ==
  /\ job.stage = "reply"
  /\ LET c == job.client IN
     /\ wire' = wire \cup {Seal(session[c], "reply", job.answer)}
     /\ session' = [session EXCEPT ![c] = Advance(@)]
     /\ IF Awaited(c) /\ job.answer.status # "EIO" THEN Ideally(c, client[c].call)
                                                   ELSE UNCHANGED <<ideal, due, promised, retired>>
  /\ job' = Idle
  /\ UNCHANGED <<client, mounts, server, blockVars, misled, pretended, alarm>>

(***************************************************************************)
(* The host ends the server when it likes, and starts it on a checkpoint   *)
(* of its choice.  The server can tell only whether it once sealed that.   *)
(***************************************************************************)
Crash(torn) ==
  /\ server # "down" /\ LosePower(torn)
  /\ server' = "down" /\ job' = Idle /\ session' = [c \in Client |-> NoEnd] /\ pretended' = {}
  /\ UNCHANGED <<client, wire, mounts, ideal, due, misled, promised, retired, alarm>>

Boot(r) ==
  /\ server = "down" /\ r \in RootsAtBoot \ {JunkRoot}
  /\ Load(r) /\ server' = "up"
  /\ ideal' = [f \in File |-> r.tree[f].leaf.content]
  /\ promised' = [f \in File |-> [data |-> promised[f].data \cap {ideal'[f].data},
                                  mode |-> promised[f].mode \cap {ideal'[f].mode}]]
  /\ UNCHANGED <<callVars, job, due, misled, pretended, retired, alarm>>

RefuseToBoot ==
  /\ server = "down" /\ JunkRoot \in RootsAtBoot /\ alarm' = TRUE
  /\ UNCHANGED <<callVars, job, server, blockVars, ideal, due, misled, promised, pretended, retired>>

\* The host that does the write comes first, so that a counterexample pretends only if it must.
Serve == \/ \E c \in Client, m \in Deliverable : Dispatch(c, m) \/ Return(c, m)
         \/ \E code \in Codes :
              \/ \E page \in OnOffer : Fetch(page, code)
              \/ \E skipped \in BOOLEAN : Store(code, ~skipped) \/ Checkpoint(code, ~skipped)
         \/ Rotate \/ Reply \/ RefuseToBoot
         \/ \E r \in RootsAtBoot : Boot(r)

Next == \/ \E c \in Client : Mount(c) \/ \E r \in Request : Call(c, r)
        \/ Serve
        \/ \E torn \in SUBSET unflushed : Crash(torn)

Spec == Init /\ [][Next]_vars
-----------------------------------------------------------------------------
(***************************************************************************)
(*                 WITHIN ONE BOOT, WHATEVER THE HOST DOES                 *)
(*                                                                         *)
(* What a client takes for the answer is EIO, or what the correct file     *)
(* system answered between the call and now.                               *)
(***************************************************************************)
CorrectOrError == ~misled

\* "Only the file operation requested by the client is invoked", and only once.
OnlyWhatWasCalled == job # Idle => Awaited(job.client) /\ job.request = client[job.client].call

\* The server has verified a block and is acting on it for the client, or is about to say yes.
Granted == job.stage \notin {"idle", "fetch"} /\ job.answer.status = "ok"

NoAccessWithoutRight == Granted => May(job.client, job.request.op, ideal[job.request.file].mode)

\* The next read of the block, for whatever request, ends in EIO.
PretenceIsDetected ==
  [][job.stage = "fetch" /\ job.request.file \in pretended /\ job'.stage \notin {"idle", "fetch"}
       => job'.answer.status = "EIO"]_vars
-----------------------------------------------------------------------------
(***************************************************************************)
(*                              ACROSS BOOTS                               *)
(*                                                                         *)
(* These need a storage node that the host cannot speak for.               *)
(***************************************************************************)
FsyncLasts == \A f \in File : promised[f].data # {}

RevocationLasts ==
  Granted => \/ job.client = Owner \/ job.request.op = "fsync"
             \/ \E mode \in promised[job.request.file].mode : May(job.client, job.request.op, mode)

\* Nothing is encrypted under a key that the host has by then.
WritesStaySecret ==
  [][made'.nonces # made.nonces => tree'[job.request.file].leaf.key \notin Known]_vars

NoFalseAlarm == ~alarm
=============================================================================
