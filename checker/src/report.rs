//! What a check returns.

use serde::Serialize;

use crate::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Consistent,
    Violation,
    Undecided,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub model: Model,
    pub verdict: Verdict,
    /// One for each violating block, earliest first, up to a hundred.
    pub violations: Vec<Violation>,
    /// A lower bound: the search stops once the verdict is certain.
    pub violating_blocks: usize,
    pub undecided: Option<Undecided>,
    pub tested: Tested,
    /// The other two models' verdicts, which may be undecided where this one is not.
    pub other_models: Vec<(Model, Verdict)>,
    pub warnings: Vec<String>,
    pub read_seconds: f64,
    pub check_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    NeverWritten,
    ReadFromTheFuture,
    StaleRead,
    LostFuaWrite,
    LostFlushedWrite,
    LostPreflushWrite,
    PayloadBeforeFlush,
    ConflictingReads,
    ChangedAcrossCrash,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Violation {
    pub kind: Kind,
    pub block: u64,
    /// Every line of the history that the witness keeps, ascending.
    pub lines: Vec<u32>,
    pub summary: String,
    pub story: Vec<Step>,
    pub hint: String,
    /// A minimal history that violates for the same reason, as JSON Lines.
    pub witness: String,
}

/// One request or crash of a violation's story, at the line where it starts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    pub line: u32,
    pub text: String,
}

/// What the history put to the test. Writes are counted block by block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tested {
    pub requests: usize,
    /// Reads that returned a value.
    pub reads: usize,
    pub crashes: usize,
    pub durable_writes_read_back: usize,
    pub unflushed_writes_lost: usize,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undecided {
    pub block: Option<u64>,
    pub reason: String,
}
