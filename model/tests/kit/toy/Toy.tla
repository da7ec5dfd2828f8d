-------------------------------- MODULE Toy --------------------------------
(* One register whose file carries a version, which a trusted counter pins. *)
EXTENDS Naturals, Sequences

CONSTANTS Value, MaxWrites

VARIABLES versions,  \* Every value that was written.
          file,      \* The version that the host holds.
          status     \* "up", "down" or "alarmed".

Init == versions = <<>> /\ file = 0 /\ status = "up"

IsUp == status = "up"
IsCurrent(version) == version = Len(versions)

Write(v) == /\ IsUp /\ Len(versions) < MaxWrites
            /\ versions' = Append(versions, v) /\ file' = Len(versions')
            /\ UNCHANGED status

Crash == IsUp /\ status' = "down" /\ UNCHANGED <<versions, file>>

RollBack(to) == status = "down" /\ to < file /\ file' = to /\ UNCHANGED <<versions, status>>

Recover == /\ status = "down" /\ IsCurrent(file)
           /\ status' = "up" /\ UNCHANGED <<versions, file>>

Alarm == /\ status = "down" /\ ~IsCurrent(file)
         /\ status' = "alarmed" /\ UNCHANGED <<versions, file>>

Next == \/ \E v \in Value : Write(v)
        \/ ~IsUp /\ (Recover \/ Alarm \/ \E to \in 0..MaxWrites : RollBack(to))
        \/ Crash

Fresh == IsUp => file = Len(versions)

AnyVersion(version) == TRUE
=============================================================================
