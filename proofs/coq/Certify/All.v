(** * The whole folder under one name, so that one run of coqchk covers it *)
From Durcut.Certify Require Examples Extract.

Definition answers_are_right := Extract.answers_are_right.
