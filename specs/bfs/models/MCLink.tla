------------------------------- MODULE MCLink -------------------------------
EXTENDS Link

CONSTANTS MaxBoots, MaxCalls

Bounded == boots <= MaxBoots /\ (call # Nothing => server.seq <= MaxCalls)

\* For SessionKey: K_S "may or may not be ephemeral" (section V-C1).
PreShared(peer, n) == 1
=============================================================================
