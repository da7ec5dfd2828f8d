"""The files that `durcut new` lays out."""
