---------------------------- MODULE MCDifferences ----------------------------
(***************************************************************************)
(* Plays a history file event by event, to show one on which the models    *)
(* differ.  Module Histories is generated from that file, whose requests   *)
(* are each on one block.                                                  *)
(***************************************************************************)
EXTENDS DurableCut, Promises, Histories

ASSUME Len(Histories) = 1
Whole == Histories[1]

VARIABLE now
history == [Whole EXCEPT !.events = SubSeq(@, 1, now)]

(***************************************************************************)
(* Every step is a tick.  We name its kinds only to tell the story.        *)
(***************************************************************************)
Tick        == now' = now + 1
Coming(typ) == {e \in {Whole.events[t] : t \in {now + 1} \cap DOMAIN Whole.events} :
                  e.type = typ}

PlayRead   == \E e \in Coming("invoke") : e.op = "read" /\ Tick
PlayWrite  == \E e \in Coming("invoke") : e.op = "write" /\ Tick
PlayValue  == \E e \in Coming("ok") : e.values # <<>> /\ Tick
PlayAnswer == \E e \in Coming("ok") : e.values = <<>> /\ Tick
PlayCrash  == Coming("crash") # {} /\ Tick

Next == PlayRead \/ PlayWrite \/ PlayValue \/ PlayAnswer \/ PlayCrash

Spec == now = 0 /\ [][Next]_now
-----------------------------------------------------------------------------
(***************************************************************************)
(* Neither of these is a theorem.                                          *)
(***************************************************************************)
CutImpliesLinux == CrashConsistent(history) => Linux(history)
BothImplyStrict == CrashConsistent(history) /\ Linux(history) => Strict(history)
=============================================================================
