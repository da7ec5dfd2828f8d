-------------------------------- MODULE Files --------------------------------
(***************************************************************************)
(* A correct file system, with no machines: what a client expects of BFS.  *)
(* A file is its data and its mode.  One client owns the files, and        *)
(* administers the keys.  The mode says what the others may do.            *)
(***************************************************************************)
EXTENDS Naturals

CONSTANTS Client, Owner, File,
          Value   \* What can be written: some numbers above 1.

ASSUME Owner \in Client /\ Value \subseteq Nat \ {0, 1}

Mode      == {0, 4, 6}   \* Nothing, read, read and write.
Formatted == [data |-> 1, mode |-> 6]

(***************************************************************************)
(* A request and its reply have one shape.  `write' and `chmod' even have  *)
(* one signature, like `open' and `chmod' in section V-B1.  `fsync' and    *)
(* `rotate' concern all files, whichever they name.                        *)
(***************************************************************************)
Op == {"read", "write", "chmod", "fsync", "rotate", "reencrypt"}

Body(op, f, arg) == [op |-> op, file |-> f, arg |-> arg, status |-> "ok"]

Arguments(op) == CASE op = "write" -> Value [] op = "chmod" -> Mode [] OTHER -> {0}

Request == UNION {{Body(op, f, arg) : f \in File, arg \in Arguments(op)} : op \in Op}

Refusal(r, status) == [r EXCEPT !.status = status]

May(c, op, mode) == \/ c = Owner \/ op = "fsync"
                    \/ op = "read" /\ mode \in {4, 6}
                    \/ op = "write" /\ mode = 6

(***************************************************************************)
(* What a permitted request r makes of a file, and what it answers.        *)
(***************************************************************************)
Effect(r, file) == CASE r.op = "write" -> [file EXCEPT !.data = r.arg]
                     [] r.op = "chmod" -> [file EXCEPT !.mode = r.arg]
                     [] OTHER          -> file

Result(r, file) == IF r.op = "read" THEN [r EXCEPT !.arg = file.data] ELSE r
=============================================================================
