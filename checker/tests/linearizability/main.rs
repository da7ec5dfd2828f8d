//! The general engine and its built-in models, against brute force.
//!
//! `DURCUT_TEST_SCALE` and `DURCUT_TEST_SEED` work as in `verdicts`.

mod brute;
mod builtin;
mod engine;
#[path = "../verdicts/seeds.rs"]
mod seeds;
