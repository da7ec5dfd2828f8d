----------------------------- MODULE DogVariants ----------------------------
(***************************************************************************)
(* Definitions that a claim puts in place of those of module Dog.          *)
(***************************************************************************)
EXTENDS Dog

(***************************************************************************)
(* THE PAPER'S READINGS                                                    *)
(*                                                                         *)
(* For Recording.  Section 2.2 awaits the store "before writing the        *)
(* corresponding trace entry to local storage, only after which it         *)
(* releases" it.  The paper names no sync, and we grant it one.            *)
(***************************************************************************)
StoreFirst(batch) == <<"send", "ack", "write", "sync", "release">>

(***************************************************************************)
(* For Opening.  The paper does not describe a restart.  Its order leaves  *)
(* nothing to trim, so the observer reads the counter and goes on.         *)
(***************************************************************************)
NoOpening == <<>>

(***************************************************************************)
(* For Allowance.  The verifier ensures that the trace "has the correct    *)
(* number of entries".                                                     *)
(***************************************************************************)
NoTail(records) == 0

(***************************************************************************)
(* For Extent.  To spare an honest crash under StoreFirst, the audit lets  *)
(* the file end anywhere in the last batch (D1).                           *)
(***************************************************************************)
ForgiveLastBatch(records) ==
  IF records # <<>> /\ Len(disk) \in Base(Last(records))..Counter(records)
  THEN Len(disk) ELSE Counter(records)

(***************************************************************************)
(* For Accepts and Stored.  The store puts the hashes where it is told to, *)
(* and takes the counter that it is sent (D2).                             *)
(***************************************************************************)
AcceptsAll(a)  == TRUE
Overwritten(a) == Append(Prefix(store, a.position), a.record)
-----------------------------------------------------------------------------
(***************************************************************************)
(* MECHANISMS TAKEN OUT                                                    *)
(*                                                                         *)
(* For Recording.  A batch of responses is released before it is recorded, *)
(* or no batch is synced.                                                  *)
(***************************************************************************)
RespondEarly(batch) ==
  IF \A e \in Range(batch) : e.kind = "response"
  THEN <<"release", "write", "sync", "send", "ack">>
  ELSE <<"write", "sync", "send", "ack", "release">>

NoSync(batch) == <<"write", "send", "ack", "release">>

(***************************************************************************)
(* For Opening.  An observer trims the file before it has shut out the     *)
(* others, or does not trim it.                                            *)
(***************************************************************************)
NoFence == <<"trim", "sync">>
NoTrim  == <<"send", "ack", "sync">>

(***************************************************************************)
(* For FromClient and FromObserver.  Without TLS, the host can change what *)
(* a message says.                                                         *)
(***************************************************************************)
PlainRequest(e)  == Has(sent, "request", e.call)
PlainResponse(e) == Has({r[2] : r \in released}, "response", e.call)

(***************************************************************************)
(* For Extent and Matches.  The audit checks only the lines that it finds, *)
(* or only counts them.                                                    *)
(***************************************************************************)
NoCounter(records) == Min({Len(disk), Counter(records)})
NoHash(records, j) == j \in DOMAIN disk
=============================================================================
