//! What a check of a Jepsen history returns.

use serde::Serialize;

use crate::Verdict;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub model: String,
    pub verdict: Verdict,
    /// One for each violating key, earliest first, up to a hundred.
    pub violations: Vec<Violation>,
    /// A lower bound: hard keys are left open once the verdict is certain.
    pub violating_keys: usize,
    pub undecided: Option<Undecided>,
    pub tested: Tested,
    pub warnings: Vec<String>,
    pub read_seconds: f64,
    pub check_seconds: f64,
    /// Each part's key and calls, for the timeline.
    #[serde(skip)]
    pub(super) parts: Vec<Membership>,
    #[serde(skip)]
    pub(super) has_keys_in_values: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Membership {
    pub key: Option<String>,
    pub calls: Vec<u32>,
    /// The calls in the order that explains them, or the most of them.
    pub order: Vec<u32>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Violation {
    pub kind: &'static str,
    pub key: Option<String>,
    /// The lines of the operation that no order gets past.
    pub lines: Vec<u32>,
    pub summary: String,
    pub stuck: Step,
    /// How many operations the longest order that works has.
    pub order_length: usize,
    /// The end of that order. Each note is the state after the step.
    pub order: Vec<Step>,
    /// What real time allows next. Each note says why it fails.
    pub next: Vec<Step>,
    /// The key's entries up to the violation, as they were written: a history that violates too.
    pub witness: String,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Of the invocation.
    pub line: u32,
    pub process: String,
    pub text: String,
    pub note: String,
    /// The numbers, from 1, of its entries in the history. An unknown outcome never returns.
    pub invoked: u32,
    pub returned: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tested {
    pub operations: usize,
    pub ok: usize,
    pub failed: usize,
    pub unknown: usize,
    /// The parts that were checked apart.
    pub keys: usize,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undecided {
    pub key: Option<String>,
    pub reason: String,
}

impl Report {
    /// A history that could not be read within the limits.
    pub fn undecided(model: &str, reason: String) -> Report {
        Report {
            model: model.into(),
            verdict: Verdict::Undecided,
            violations: Vec::new(),
            violating_keys: 0,
            undecided: Some(Undecided { key: None, reason }),
            tested: Tested::default(),
            warnings: Vec::new(),
            read_seconds: 0.0,
            check_seconds: 0.0,
            parts: Vec::new(),
            has_keys_in_values: false,
        }
    }
}
