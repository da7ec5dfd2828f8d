//! An exact checker for the crash consistency of block-device histories.
//!
//! ```
//! let history = durcut::History::from_bytes(br#"
//!     {"durcut":1,"initial":"0"}
//!     {"type":"invoke","id":1,"op":"write","block":8,"value":"a","flags":["fua"]}
//!     {"type":"ok","id":1}
//!     {"type":"crash"}
//!     {"type":"invoke","id":1,"op":"read","block":8}
//!     {"type":"ok","id":1,"value":"0"}
//! "#)?;
//! let report = durcut::check(&history, &durcut::Options::default());
//! assert_eq!(report.violations[0].kind, durcut::Kind::LostFuaWrite);
//! # Ok::<(), durcut::ReadError>(())
//! ```
//!
//! `docs/histories.md` defines the format and the models; `docs/algorithm.md` argues the method.
//! [`general`] checks linearizability against any other model.

mod certificate;
mod check;
mod explain;
pub mod general;
mod history;
mod lanes;
mod model;
mod op;
mod options;
mod others;
mod parallel;
mod read;
mod report;
mod solve;
mod table;
mod tested;
pub mod trace;
mod values;
pub mod write_log;

pub use certificate::{NoCertificate, certificate};
pub use check::{check, check_input, check_reader};
pub use history::History;
pub use model::Model;
pub use options::{Monitor, Options, Phase};
pub use read::{Input, ReadError, decompressed, plain_text};
pub use report::{Kind, Report, Step, Tested, Undecided, Verdict, Violation};
pub use table::Table;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
