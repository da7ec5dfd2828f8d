------------------------------ MODULE TraceDog ------------------------------
(***************************************************************************)
(* Is a log of the simulated observer a behaviour of module Dog?  Each     *)
(* line is that module's own action, and its results are compared.  A      *)
(* logged hash is the entry that has it.                                   *)
(***************************************************************************)
EXTENDS DogVariants, TraceLog

Who == Logged.observer

Launched == Agrees("counter", observer'[Who].counter)

TraceStep ==
  LET a == Logged.action IN
  CASE a = "Ask"        -> Ask(Logged.entry)
    [] a = "Receive"    -> Receive(Logged.entry)
    [] a = "Start"      -> Who \in Observer /\ Start(Who) /\ Launched
    [] a = "Fork"       -> Who \in Observer /\ Fork(Who) /\ Launched
    [] a = "Observe"    -> Logged.entry \in Entry /\ Observe(Who, Logged.entry)
    [] a = "Batch"      -> Batch(Who) /\ Agrees("waiting", Len(observer'[Who].queue))
    [] a = "Stop"       -> Stop(Who)
    [] a = "Write"      -> Write(Who) /\ Agrees("entries", observer[Who].batch)
    [] a = "Sync"       -> Sync(Who)
    [] a = "Send"       -> /\ Send(Who)
                           /\ Agrees("position", observer[Who].position)
                           /\ Agrees("record", [f \in {"kind", "counter", "hashes"} |-> RecordOf(Who)[f]])
    [] a = "Commit"     -> /\ \E m \in Pending(Who) : Commit(m)
                           /\ Agrees("counter", Counter(store'))
    [] a = "Ack"        -> Ack(Who)
    [] a = "Refused"    -> Refused(Who)
    [] a = "Release"    -> /\ Release(Who)
                           /\ Agrees("first", Base(RecordOf(Who)) + 1)
                           /\ Agrees("entries", observer[Who].batch)
    [] a = "Trim"       -> Trim(Who) /\ Agrees("keep", observer[Who].counter)
    [] a = "Crash"      -> Crash(Who)
    [] a = "LosePower"  -> LosePower(Logged.image)
    [] a = "Tamper"     -> Tamper(Logged.image)
    [] a = "BeginAudit" -> BeginAudit(Logged.after)
    [] a = "EndAudit"   -> EndAudit /\ Agrees("alarm", alarm') /\ Agrees("verified", Len(verified'))
=============================================================================
