//! Evidence that a history is consistent, for a validator that trusts nothing in this crate's
//! search. `docs/certificates.md` has the format.

mod segments;

use std::fmt::{self, Write};

use crate::history::last_invoked;
use crate::lanes::Lanes;
use crate::op::{Line, NEVER, Op, eras};
use crate::options::Stop;
use crate::solve::{Account, Accountant, Problem, Solution, Wanted, solve};
use crate::{History, Options};

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoCertificate {
    Violation,
    /// The limit that was reached.
    Undecided(String),
    /// The search passed this block, but no orders explain it: a bug in this crate.
    Unexplained(u64),
}

impl fmt::Display for NoCertificate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            NoCertificate::Violation => write!(out, "the history is a violation"),
            NoCertificate::Undecided(reason) => write!(out, "{reason}"),
            NoCertificate::Unexplained(block) => {
                write!(out, "no orders explain block {block}, which is a bug in durcut")
            }
        }
    }
}

impl std::error::Error for NoCertificate {}

/// Searches as `check` does, then writes down how far each era was flushed, and each block's orders
/// and cuts.
pub fn certificate(history: &History, options: &Options) -> Result<String, NoCertificate> {
    if history.imported {
        return Err(NoCertificate::Undecided(crate::history::IMPORTED.into()));
    }
    let stopped = |stop| NoCertificate::Undecided(options.reason(stop));
    let budget = options.budget(history);
    let problem = Problem {
        lanes: &Lanes::new(history, options.memory).map_err(stopped)?,
        model: options.model.or(history.model).unwrap_or_default(),
        initial: history.initial,
        flushed: &last_invoked(&history.flushes()),
    };
    let flushed = match solve(&problem, Wanted::Verdict, budget) {
        Solution::Consistent { flushed } => flushed,
        Solution::Violation(_) => return Err(NoCertificate::Violation),
        Solution::Undecided { stop, .. } => return Err(stopped(stop)),
    };
    let problem = Problem { flushed: &flushed, ..problem };
    let mut accountant = Accountant::new(&problem, budget);
    let mut text = String::new();
    write_levels(&mut text, history, &flushed);
    segments::for_each(history, |first, ops| {
        let accounts = accountant.explain(ops).map_err(stopped)?;
        let accounts = accounts.ok_or(NoCertificate::Unexplained(first as u64))?;
        let start = ops.iter().position(|op| Some(op.value) == accounts.start);
        _ = writeln!(text, "from {first} {}", start.unwrap_or(0));
        eras(ops).zip(&accounts.eras).for_each(|(era, it)| write_account(&mut text, era, it));
        if text.len() > budget.memory { Err(stopped(Stop::Memory)) } else { Ok(()) }
    })?;
    Ok(text)
}

/// The validator's clock counts events, not lines.
fn write_levels(text: &mut String, history: &History, flushed: &[Line]) {
    let requests = history.requests.iter().flat_map(|request| [request.invoked, request.ended]);
    let mut events: Vec<Line> = requests.chain(history.crashes.iter().copied()).collect();
    events.sort_unstable();
    text.push_str("flushed");
    for &line in flushed.iter().chain(&[NEVER]) {
        _ = write!(text, " {}", events.partition_point(|&event| event < line));
    }
    text.push('\n');
}

fn write_account(text: &mut String, era: &[Op], account: &Account) {
    match account {
        Account::Cache { stable, lost } => {
            text.push_str("cache");
            let rest = write_ranks(text, era, stable);
            text.push_str(" /");
            write_ranks(text, &rest, lost);
        }
        Account::Cut { order, cut, endings } => {
            text.push_str("cut");
            write_ranks(text, era, order);
            text.push_str(" /");
            write_ranks(text, era, cut);
            for ending in endings {
                text.push_str(" /");
                write_ranks(text, cut, ending);
            }
        }
    }
    text.push('\n');
}

/// Writes where each of `ops` stands in `order`, and returns those that are not in it.
fn write_ranks(text: &mut String, ops: &[Op], order: &[Op]) -> Vec<Op> {
    let mut ranks = vec![None; ops.len()];
    for (rank, op) in order.iter().enumerate() {
        ranks[ops.partition_point(|other| other.invoked < op.invoked)] = Some(rank);
    }
    let mut left_out = Vec::new();
    for (op, rank) in ops.iter().zip(ranks) {
        if let Some(rank) = rank {
            _ = write!(text, " {rank}");
        } else {
            text.push_str(" -");
            left_out.push(*op);
        }
    }
    left_out
}
