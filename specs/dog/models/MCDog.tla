-------------------------------- MODULE MCDog -------------------------------
(***************************************************************************)
(* Module Dog within bounds.  Observers and calls are numbered, and are    *)
(* used in that order.                                                     *)
(***************************************************************************)
EXTENDS DogVariants, FiniteSets

CONSTANTS Observers, Calls,  \* How many there are.
          MaxEntries,        \* Requests and responses that are observed.
          MaxCrashes, MaxStops, MaxAttacks, MaxAudits,
          Forks,             \* May two observers be up at once?
          Audits             \* "live": anything happens between an audit's reads.
                             \* "atomic": nothing does.
                             \* "at rest": nor is an observer up.

ASSUME Audits \in {"live", "atomic", "at rest"}

MCObserver == 1..Observers
MCCall     == 1..Calls

VARIABLE used

Spend(what, limit) == used[what] < limit /\ used' = [used EXCEPT ![what] = @ + 1]

(***************************************************************************)
(* The clients send first.  That loses nothing, since a request can wait   *)
(* on the wire.  They and the server all say "a", so any other body is     *)
(* forged.                                                                 *)
(***************************************************************************)
MCAsk(e) == e.call = Cardinality(sent) + 1 /\ e.body = "a" /\ Ask(e)

MayLaunch(o) == /\ Cardinality(sent) = Calls
                /\ \A p \in 1..(o - 1) : observer[p] # New

MCStart(o) == MayLaunch(o) /\ Start(o)
MCFork(o)  == Forks /\ MayLaunch(o) /\ Fork(o)

(***************************************************************************)
(* Any observer may take a response, which is more than TLS allows.  A     *)
(* counterexample must not lean on that, so a claim can put OwnCall for    *)
(* MayAnswer.                                                              *)
(***************************************************************************)
MayAnswer(o, e) == TRUE
OwnCall(o, e)   == \E r \in Range(store) : r.by = o /\ Has(Range(r.hashes), "request", e.call)

(***************************************************************************)
(* What comes while an observer is opening or stopping can wait, too.      *)
(***************************************************************************)
MCObserve(o, e) ==
  /\ Cardinality(seen) < MaxEntries /\ (Idle(o) \/ observer[o].kind = "batch")
  /\ IF e.kind = "request" THEN \A c \in 1..(e.call - 1) : Has(seen, "request", c)
                           ELSE e.body = "a" /\ MayAnswer(o, e)
  /\ Observe(o, e)

(***************************************************************************)
(* A power failure keeps some of the lines, and may tear the next.  An     *)
(* attack cuts the file short, drops a line, swaps two, or writes garbage  *)
(* or any entry seen so far over a line or after the last.                 *)
(***************************************************************************)
Cuts == {Prefix(disk, n) : n \in 0..(Len(disk) - 1)}
Torn == Cuts \cup {Append(cut, Garbage) : cut \in Cuts} \cup {synced}

Splice(j, lines) == Prefix(disk, j - 1) \o lines \o SubSeq(disk, j + 1, Len(disk))

Forgeries ==
  Cuts \cup {Splice(j, <<>>) : j \in DOMAIN disk}
       \cup {[disk EXCEPT ![j] = disk[k], ![k] = disk[j]] : j, k \in DOMAIN disk}
       \cup {Splice(j, <<e>>) : j \in 1..(Len(disk) + 1), e \in seen \cup {Garbage}}

MCCrash(o) == Spend("crashes", MaxCrashes) /\ Crash(o)
MCStop(o)  == Spend("stops", MaxStops) /\ Stop(o)

MCLosePower == Up = {} /\ \E image \in Torn : LosePower(image)

MCTamper == Spend("attacks", MaxAttacks) /\ \E image \in Forgeries \ {disk} : Tamper(image)

MCBeginAudit == /\ Spend("audits", MaxAudits) /\ store # <<>>
                /\ Audits = "at rest" => Up = {}
                /\ BeginAudit(Len(verified))

Unbounded == \/ \E e \in Request : MCAsk(e)
             \/ \E e \in Response : Receive(e)
             \/ \E o \in Observer : MCStart(o) \/ MCFork(o)
             \/ \E o \in Up : Work(o) \/ \E e \in Entry : MCObserve(o, e)
             \/ \E a \in appends : Commit(a)
             \/ MCLosePower

Bounded == \/ \E o \in Up : MCCrash(o) \/ MCStop(o)
           \/ MCTamper
           \/ MCBeginAudit

(***************************************************************************)
(* A behaviour ends with its last audit.  Whatever could follow also       *)
(* happens in one that puts that audit off.                                *)
(***************************************************************************)
GoesOn == IF audit.open THEN Audits = "live" ELSE used.audits < MaxAudits

MCNext == \/ GoesOn /\ Unbounded /\ UNCHANGED used
          \/ GoesOn /\ Bounded
          \/ EndAudit /\ UNCHANGED used

MCSpec == /\ Init /\ used = [crashes |-> 0, stops |-> 0, attacks |-> 0, audits |-> 0]
          /\ [][MCNext]_<<vars, used>>
-----------------------------------------------------------------------------
(***************************************************************************)
(* A state that must be reachable, as a property that must break.  After   *)
(* an attack and two crashes, an audit passes, with entries from both      *)
(* observers and a response that a client holds.                           *)
(***************************************************************************)
NeverRecovers ==
  [][~(/\ Passes /\ meddled /\ used.crashes = 2
       /\ Range(verified') \cap received # {}
       /\ Cardinality({r.by : r \in {q \in Range(store) : q.kind = "batch"}}) = 2)]_vars
=============================================================================
