(** * The whole folder under one name, so that one run of coqchk covers it *)
From Durcut.Protocol Require Export Theorems.
From Durcut.Protocol Require Runs Acceptor.

Definition theorem_1 := @Theorems.theorem_1.
