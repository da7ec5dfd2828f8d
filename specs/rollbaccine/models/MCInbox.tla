------------------------------- MODULE MCInbox -------------------------------
EXTENDS Inbox, MCRecovery

MCInboxNext == InboxStep \/ (MCNext /\ UNCHANGED inbox)
MCInboxSpec == InboxInit /\ [][MCInboxNext]_inboxVars

\* R5, for FenceOnApply: a write that has been received is applied, P1a or no P1a.
SameBallot(n, b) == n \in up /\ copy[n].ballot = b

\* R6, for FenceOnApply: an active backup applies the next index, whichever ballot sent it.
ActiveInAnyBallot(n, b) == Active(n, copy[n].ballot)

\* R6, for MayWait: only a write that is ahead of its turn is buffered.
AheadOfItsTurn(n, i) == i > copy[n].writeIndex + 1
=============================================================================
