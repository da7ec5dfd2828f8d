---------------------------- MODULE MCHistories ----------------------------
(***************************************************************************)
(* RecordedDevice with a client that stops, so that TLC can try every      *)
(* history.  The client makes up to MaxRequests requests of any kind, in   *)
(* any eras but the one after the last crash.  Besides those, it may read  *)
(* the whole disk back after each crash.                                   *)
(***************************************************************************)
EXTENDS RecordedDevice

CONSTANTS MaxRequests, MaxCrashes,
          Flags  \* The flags that the client's writes may carry.

ASSUME Slot \subseteq Nat \ {0} /\ Block = 0..(Cardinality(Block) - 1)

MCValue == 0..MaxRequests

VARIABLE requests  \* How many the client has made.
mcVars == <<vars, events, requests>>

(***************************************************************************)
(* Slots and blocks are interchangeable, so the client takes the lowest    *)
(* free slot and starts on block 0.  Its nth request writes n, since       *)
(* repeated values can only hide a loss.                                   *)
(***************************************************************************)
Data == {requests + 1}

Client(s, r) ==
  /\ requests < MaxRequests /\ LastEra(history) < MaxCrashes
  /\ \A t \in Slot : t < s => slot[t] # Free
  /\ requests = 0 /\ r.op # "flush" => r.block = 0
  /\ RecordedInvoke(s, r)
  /\ requests' = requests + 1

AskRead(s, b)         == Client(s, Read(b))
AskWrite(s, b, flags) == \E v \in Data : Client(s, Write(b, v, flags))
AskFlush(s)           == Client(s, Flush)

DoRead(s)      == ApplyRead(s)  /\ UNCHANGED <<events, requests>>
DoWrite(s)     == ApplyWrite(s) /\ UNCHANGED <<events, requests>>
DoWriteBack(b) == WriteBack(b)  /\ UNCHANGED <<events, requests>>

Answer(s, op)  == /\ slot[s] # Free /\ slot[s].request.op = op
                  /\ RecordedRespond(s) /\ UNCHANGED requests
AnswerRead(s)  == Answer(s, "read")
AnswerWrite(s) == Answer(s, "write")
AnswerFlush(s) == Answer(s, "flush")

PowerFails == /\ LastEra(history) < MaxCrashes
              /\ \E d \in [Block -> 0..requests] : RecordedCrash(d)
              /\ UNCHANGED requests

(***************************************************************************)
(* Nothing else is in flight during the read-back, so we spare TLC its     *)
(* steps and record it as one request over all blocks.                     *)
(***************************************************************************)
ReadBack ==
  /\ Len(events) \in Crashes(history)
  /\ LET n == Cardinality(Block)
     IN  events' = events \o
           <<[type |-> "invoke", id |-> 0, op |-> "read", flags |-> {},
              block |-> 0, count |-> n, values |-> <<>>],
             [type |-> "ok", id |-> 0, values |-> [i \in 1..n |-> latest[i - 1]]]>>
  /\ UNCHANGED <<vars, requests>>

MCInit == RecordedInit /\ requests = 0

MCNext == \/ \E s \in Slot :
               \/ \E b \in Block : AskRead(s, b)
               \/ \E b \in Block, flags \in SUBSET Flags : AskWrite(s, b, flags)
               \/ AskFlush(s)
               \/ DoRead(s) \/ DoWrite(s)
               \/ AnswerRead(s) \/ AnswerWrite(s) \/ AnswerFlush(s)
          \/ \E b \in Block : DoWriteBack(b)
          \/ PowerFails
          \/ ReadBack

MCSpec == MCInit /\ [][MCNext]_mcVars
-----------------------------------------------------------------------------
(***************************************************************************)
(* Only the answer to a read can turn a consistent history into one that   *)
(* is not, so we judge a history when it ends in one.                      *)
(***************************************************************************)
Judged == /\ events # <<>>
          /\ LET e == events[Len(events)] IN e.type = "ok" /\ e.values # <<>>

IsLinux           == Judged => Linux(history)
IsStrict          == Judged => Strict(history)
IsCrashConsistent == Judged => CrashConsistent(history)

(***************************************************************************)
(* These replace Judged and Data in a model that tests our two shortcuts.  *)
(***************************************************************************)
Always    == TRUE
ZeroOrOne == {0, 1}
=============================================================================
