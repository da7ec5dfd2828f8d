//! Linearizability against any sequential model.
//!
//! [`linearize`] takes a [`Model`] and operations of your own types:
//!
//! ```
//! use durcut::general::{Model, Operation, Outcome, linearize};
//!
//! struct Counter;
//!
//! #[derive(PartialEq, Eq, Hash)]
//! enum Op {
//!     Add(i64),
//!     Read(i64),
//! }
//!
//! impl Model for Counter {
//!     type State = i64;
//!     type Op = Op;
//!
//!     fn initial(&self) -> i64 {
//!         0
//!     }
//!
//!     fn step(&self, &count: &i64, op: &Op, next: &mut Vec<i64>) {
//!         match *op {
//!             Op::Add(amount) => next.push(count + amount),
//!             Op::Read(seen) => next.extend((seen == count).then_some(count)),
//!         }
//!     }
//! }
//!
//! let history = [
//!     Operation { op: Op::Add(2), invoked: 0, returned: None }, // timed out
//!     Operation { op: Op::Read(2), invoked: 1, returned: Some(2) },
//!     Operation { op: Op::Read(0), invoked: 3, returned: Some(4) },
//! ];
//! let outcome = linearize(&Counter, history, &durcut::Options::default());
//! assert!(matches!(outcome, Outcome::Violation(dead_ends) if dead_ends[0].stuck == 2));
//! ```
//!
//! A Jepsen [`History`] is checked against a [`Builtin`] model, or with [`check`] against yours.
//! `docs/linearizability.md` defines the models and argues the method.

mod check;
mod datum;
mod engine;
mod explain;
pub(crate) mod jepsen;
mod listing;
mod model;
mod models;
mod report;

pub use check::{Explain, Part, check};
pub use datum::Datum;
pub use engine::linearize;
pub use jepsen::{Call, Ending, History, Place};
pub use listing::Listing;
pub use model::{DeadEnd, Model, Operation, Outcome, Placed};
pub use models::Builtin;
pub use report::{Report, Step, Tested, Undecided, Violation};
