------------------------------ MODULE TraceToy ------------------------------
EXTENDS Toy, TraceLog

TraceStep ==
  CASE Logged.action = "Write"    -> /\ Logged.value \in Value /\ Write(Logged.value)
                                     /\ Agrees("version", file')
    [] Logged.action = "Crash"    -> Crash
    \* The log is the register's own account, and it cannot see how far the host went back.
    [] Logged.action = "RollBack" -> \E to \in 0..file : RollBack(to)
    [] Logged.action = "Recover"  -> Recover /\ Agrees("values", SubSeq(versions, 1, file))
    [] Logged.action = "Alarm"    -> Alarm /\ Agrees("found", file)
=============================================================================
