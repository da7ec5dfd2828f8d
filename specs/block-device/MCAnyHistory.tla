---------------------------- MODULE MCAnyHistory ----------------------------
(***************************************************************************)
(* Every small history, right or wrong.  The client is that of module      *)
(* MCHistories, but there is no disk: a read may return the initial 0 or   *)
(* the value of any request so far.  Request n has id n, and writes n.     *)
(***************************************************************************)
EXTENDS DurableCut, Promises

CONSTANTS Block, Flags, MaxRequests, MaxInFlight, MaxCrashes

VARIABLE events

history == [knownInitial |-> TRUE, initial |-> 0, events |-> events]

Requests == {t \in DOMAIN events : events[t].type = "invoke" /\ events[t].id > 0}
InFlight == {t \in Requests : Fate(history, t) > Len(events)}
Made     == Cardinality(Requests)

Invocation(id, op, b, count, values, flags) ==
  [type |-> "invoke", id |-> id, op |-> op, block |-> b, count |-> count,
   values |-> values, flags |-> flags]

Ok(id, values) == [type |-> "ok", id |-> id, values |-> values]

Ask(op, b, count, values, flags) ==
  /\ Made < MaxRequests /\ Cardinality(InFlight) < MaxInFlight
  /\ LastEra(history) < MaxCrashes
  /\ Made = 0 => b = 0
  /\ events' = Append(events, Invocation(Made + 1, op, b, count, values, flags))

AnyRead(b)         == Ask("read", b, 1, <<>>, {})
AnyWrite(b, flags) == LET v == Made + 1 IN Ask("write", b, 1, <<v>>, flags)
AnyFlush           == Ask("flush", 0, 0, <<>>, {"preflush"})

AnyValue(t, v) == events[t].op = "read" /\ events' = Append(events, Ok(events[t].id, <<v>>))
AnyAnswer(t)   == events[t].op # "read" /\ events' = Append(events, Ok(events[t].id, <<>>))

AnyCrash == LastEra(history) < MaxCrashes /\ events' = Append(events, [type |-> "crash"])

AnyReadBack(values) ==
  /\ Len(events) \in Crashes(history)
  /\ events' = events \o <<Invocation(0, "read", 0, Len(values), <<>>, {}), Ok(0, values)>>

WithinEra == \/ \E b \in Block : AnyRead(b)
             \/ \E b \in Block, flags \in SUBSET Flags : AnyWrite(b, flags)
             \/ AnyFlush
             \/ \E t \in InFlight : AnyAnswer(t) \/ \E v \in 0..Made : AnyValue(t, v)

Next == \/ WithinEra
        \/ AnyCrash
        \/ \E values \in [1..Cardinality(Block) -> 0..Made] : AnyReadBack(values)

Spec == events = <<>> /\ [][Next]_events
-----------------------------------------------------------------------------
(***************************************************************************)
(* The paper's definition and Linux's are incomparable.  A disk that is    *)
(* strict need not choose between them.                                    *)
(***************************************************************************)
StrictImpliesBoth == Strict(history) => CrashConsistent(history) /\ Linux(history)

(***************************************************************************)
(* A wrong Effective, under which only a complete preflush binds the disk. *)
(***************************************************************************)
OnlyIfComplete(f) == "preflush" \in f.flags /\ f.complete
=============================================================================
