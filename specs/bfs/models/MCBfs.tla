-------------------------------- MODULE MCBfs --------------------------------
EXTENDS BfsVariants

CONSTANTS OwnerOps, GuestOps,  \* What the owner calls, and what the others do.
          Modes,               \* What a chmod sets.
          MaxCalls, MaxCrashes,
          Overlap              \* Whether two clients may be in a call at once.

VARIABLE spent

Live(c)    == session[c] # NoEnd
Waiting(c) == Live(c) /\ client[c].call # Nothing
Turn(c)    == spent.calls < MaxCalls /\ (Overlap \/ \A d \in Client : ~Waiting(d))

\* A client mounts only for its next call, so that mounts are not interleaved for nothing.
Fresh(c) == Live(c) /\ client[c].end.seq = 1 /\ client[c].call = Nothing
Ops(c)   == IF c = Owner THEN OwnerOps ELSE GuestOps

MCMount(c) == /\ Turn(c) /\ ~Live(c) /\ Ops(c) # {} /\ \A d \in Client : ~Fresh(d)
              /\ Mount(c) /\ UNCHANGED spent

MCCall(c, r) == /\ Turn(c) /\ Live(c) /\ \A d \in Client \ {c} : ~Fresh(d)
                /\ r.op \in Ops(c) /\ (r.op = "chmod" => r.arg \in Modes)
                /\ Call(c, r) /\ spent' = [spent EXCEPT !.calls = @ + 1]

\* A claim puts BetweenCalls for MayCrash, so that each old request has had its answer.
MayCrash     == TRUE
BetweenCalls == \A c \in Client : client[c].call = Nothing

MCCrash(torn) == /\ spent.crashes < MaxCrashes /\ MayCrash /\ \A d \in Client : ~Fresh(d)
                 /\ Crash(torn) /\ spent' = [spent EXCEPT !.crashes = @ + 1]

MCNext == \/ \E c \in Client : MCMount(c) \/ \E r \in Request : MCCall(c, r)
          \/ Serve /\ UNCHANGED spent
          \/ \E torn \in SUBSET unflushed : MCCrash(torn)

MCSpec == Init /\ spent = [calls |-> 0, crashes |-> 0] /\ [][MCNext]_<<vars, spent>>

\* False, to show that the state is reached: after the last crash, a client reads what was written.
NothingSurvives ==
  ~(/\ spent.crashes = MaxCrashes /\ job.stage = "reply" /\ job.request.op = "read"
    /\ job.answer.status = "ok" /\ promised[job.request.file].data = {job.answer.arg}
    /\ job.answer.arg \in Value)
=============================================================================
