(** * The two functions that [durcut check --certify] runs

    Numbers stay Coq's own, so only booleans, options, pairs and lists are mapped to OCaml's. *)
From Coq Require Extraction ExtrOcamlBasic.
From Durcut Require Import Certify.Validator Certify.Decide.

Extraction "proved.ml" validate verdict N.add N.mul.
