//! Are the checker's verdicts and explanations right?
//!
//! ```text
//! cargo test -p durcut --test verdicts                         # about a minute
//! DURCUT_TEST_SCALE=50 cargo test -p durcut --test verdicts    # 50 times the histories
//! DURCUT_TEST_SEED=1234 cargo test -p durcut --test verdicts   # start at a seed that failed
//! ```

mod campaign;
mod checker;
mod disguises;
mod event;
mod generators;
mod history;
mod oracle;
mod seeds;
mod simulator;
mod witness;

mod large_tests;
mod oracle_tests;
mod small_tests;
