-------------------------- MODULE AuthenticatedLog --------------------------
(***************************************************************************)
(* A log on an untrusted disk, whose entries carry the values of a trusted *)
(* counter under a MAC: Anchor's manifest, undo and redo logs (sections    *)
(* 5.1 and 6.2), and the WAL of the trusted-counter transactions (section  *)
(* 3.5).  The attacker cannot make an entry, but keeps each that was ever  *)
(* written, and decides what the file holds when it is read.               *)
(*                                                                         *)
(* A log is a value.  `file` is what an honest host would hold.  Its first *)
(* entry has the id `base` + 1.                                            *)
(***************************************************************************)
EXTENDS TrustedCounter

NewLog(name) == [name |-> name, counter |-> NewCounter, base |-> 0, file |-> <<>>, ever |-> {}]

NextId(log)         == log.counter.value + 1
Entry(log, id, data) == [log |-> log.name, id |-> id, data |-> data]

LOCAL Elements(s) == {s[i] : i \in DOMAIN s}
LOCAL Take(s, n)  == SubSeq(s, 1, IF n < Len(s) THEN n ELSE Len(s))
LOCAL DataOf(s)   == [i \in DOMAIN s |-> s[i].data]

StableLength(log)   == log.counter.stable - log.base
Contents(log)       == DataOf(log.file)
StableContents(log) == DataOf(Take(log.file, StableLength(log)))

(***************************************************************************)
(* What an entry adds to the counter's running digest.  The papers have no *)
(* digest, which is Fingerprint <- NoFingerprint.  An id that a crash has  *)
(* freed then fits two entries (C1).                                       *)
(***************************************************************************)
Fingerprint(data)   == <<data>>
NoFingerprint(data) == Nothing

(***************************************************************************)
(* An entry is durable before it is counted.  Otherwise its id could be    *)
(* stable when a crash tears it, which looks like an attack.               *)
(***************************************************************************)
StoreEntry(log, data) ==
  LET entry == Entry(log, log.base + Len(log.file) + 1, data)
  IN  [log EXCEPT !.file = Append(@, entry), !.ever = @ \cup {entry}]

CountEntry(log, data)  == [log EXCEPT !.counter = IncrementWith(@, Fingerprint(data))]
AppendEntry(log, data) == CountEntry(StoreEntry(log, data), data)

AppendAll(log, batch) ==
  LET after[i \in 0..Len(batch)] == IF i = 0 THEN log ELSE AppendEntry(after[i - 1], batch[i])
  IN  after[Len(batch)]

StabilizeLogTo(log, n) == [log EXCEPT !.counter = StabilizeTo(@, n)]
StabilizeLog(log)      == [log EXCEPT !.counter = Stabilize(@)]
LogStabilizations(log) == {[log EXCEPT !.counter = c] : c \in Stabilizations(log.counter)}

\* What the attacker keeps of the entries that have left the file.
Remember(entries)        == entries
RememberNothing(entries) == {}

LOCAL WithFile(log, file) == [log EXCEPT !.file = file, !.ever = Remember(@) \cup Elements(file)]

(***************************************************************************)
(* Verification never reads past the stable entries.  So it does not       *)
(* matter how a crash tears the rest, and one state stands for all ways.   *)
(***************************************************************************)
Reopen(log, file) == WithFile(log, Take(file, StableLength(log)))
CrashLog(log)     == Reopen([log EXCEPT !.counter = CrashCounter(@)], log.file)

\* Two ways to empty a log: the ids go on, or a new name gets a new counter.
Restart(log)     == WithFile([log EXCEPT !.base = log.counter.value], <<>>)
Renew(log, name) == [NewLog(name) EXCEPT !.ever = Remember(log.ever)]

-----------------------------------------------------------------------------
(***************************************************************************)
(* Verification (Anchor's Algorithm 3; the thesis's Algorithm 5).  Each    *)
(* test has a twin that skips it, for claims to put in its place.          *)
(***************************************************************************)
Junk == [id |-> 0]   \* Bytes whose MAC is wrong.

OfThisLog(log, entry) == entry.log = log.name
OfAnyLog(log, entry)  == TRUE

InPlace(log, entry, i)  == entry.id = log.base + i
AnyPlace(log, entry, i) == TRUE

Complete(log, entries)  == Len(entries) = StableLength(log)
AnyLength(log, entries) == TRUE

Fits(log, entry, i) == entry.id # Junk.id /\ OfThisLog(log, entry) /\ InPlace(log, entry, i)

DigestMatches(log, entries) ==
  [i \in DOMAIN entries |-> Fingerprint(entries[i].data)]
    = Take(StableDigest(log.counter, log.base), Len(entries))

Verify(log, file) ==
  LET entries == Take(file, StableLength(log)) IN
  IF /\ \A i \in DOMAIN entries : Fits(log, entries[i], i)
     /\ Complete(log, entries)
     /\ DigestMatches(log, entries)
  THEN [ok |-> TRUE, data |-> DataOf(entries)]
  ELSE [ok |-> FALSE, data |-> <<>>]

-----------------------------------------------------------------------------
(***************************************************************************)
(* The attacker's single moves.                                            *)
(***************************************************************************)
Truncations(file) == {SubSeq(file, 1, n) : n \in 0..(Len(file) - 1)}
Reorderings(file) == {[file EXCEPT ![i] = file[j], ![j] = file[i]] : i, j \in DOMAIN file}
Repetitions(file) == {SubSeq(file, 1, i) \o SubSeq(file, i, Len(file)) : i \in DOMAIN file}
Swaps(file, old)  == {[file EXCEPT ![i] = entry] : i \in DOMAIN file, entry \in old}
Corruptions(file) == Swaps(file, {Junk})

Edits(log) ==
  LET file == log.file IN
  UNION {Truncations(file), Reorderings(file), Repetitions(file), Swaps(file, log.ever),
         Corruptions(file)} \ {file}

(***************************************************************************)
(* Any number of moves gives any sequence of old entries and junk.  A spec *)
(* need not try them all, nor keep the attacked file in its state: it      *)
(* picks from Forgeries when it recovers.  That has each file that passes, *)
(* and one that fails if any can.  MCLog checks that nothing is missed.    *)
(***************************************************************************)
Forgeries(log) ==
  LET fitting[n \in 0..StableLength(log)] ==
        IF n = 0 THEN {<<>>}
        ELSE {Append(file, entry) : file \in fitting[n - 1],
                                    entry \in {e \in log.ever : Fits(log, e, n)}}
      candidates == UNION {fitting[n] : n \in 0..StableLength(log)}
  IN  {file \in candidates : Verify(log, file).ok}
        \cup {log.file}
        \cup IF StableLength(log) > 0 THEN {<<Junk>>} ELSE {}
=============================================================================
