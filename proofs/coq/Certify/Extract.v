(** * The functions that [durcut check --certify] runs

    Numbers stay Coq's own, so only booleans, options, pairs and lists are mapped to OCaml's. *)
From Coq Require Extraction ExtrOcamlBasic.
From Durcut Require Import Certify.Validator Certify.Decide Certify.Refute.

Extraction "proved.ml" validate verdict refutes N.add N.mul.
