------------------------------- MODULE MCLink -------------------------------
EXTENDS Link

CONSTANTS MaxBoots, MaxCalls,
          MidCall   \* Whether the server may crash while it waits for an answer.

Bounded == boots <= MaxBoots /\ (call # Nothing => server.seq <= MaxCalls)

Crashes == boots' # boots => MidCall \/ call = Nothing

\* For SessionKey: K_S "may or may not be ephemeral" (section V-C1).
PreShared(peer, n) == 1
=============================================================================
