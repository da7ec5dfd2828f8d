//! From the parts of a Jepsen history to its report.

use std::time::Instant;

use super::engine::{self, Finding};
use super::report::Membership;
use super::{Call, Ending, History, Model, Operation, Placed, Report, Tested, Undecided};
use super::{explain, models};
use crate::options::Phase;
use crate::{Options, Verdict};

const MOST_EXPLAINED: usize = 100;

/// A model that can put a dead end into words. Operations are numbered within their part.
pub trait Explain: Model {
    /// The state after `order`, which is not empty.
    fn state(&self, order: &[Placed<Self::State>]) -> String;

    /// Why the operation cannot follow `order`, or `None` if it can.
    fn objection(&self, order: &[Placed<Self::State>], operation: usize) -> Option<String>;
}

/// Calls that affect no others, and the model that they are held to.
pub struct Part<M: Model> {
    pub model: M,
    pub(super) key: Option<String>,
    pub(super) operations: Vec<Operation<M::Op>>,
    /// For each operation, its index in `History::calls`.
    pub(super) calls: Vec<u32>,
}

impl<M: Model> Part<M> {
    pub fn new(key: Option<String>, model: M) -> Self {
        Part { model, key, operations: Vec::new(), calls: Vec::new() }
    }

    /// Adds the call at `index` in the history, which means `op` to the model.
    pub fn push(&mut self, index: usize, call: &Call, op: M::Op) {
        let (invoked, returned) = (call.invoked.time.into(), call.returned().map(u64::from));
        self.operations.push(Operation { op, invoked, returned });
        self.calls.push(index as u32);
    }
}

/// Checks a history against a model of your own. Leave the calls that failed out of the parts.
pub fn check<M: Explain>(
    history: &History,
    model_name: &str,
    parts: &[Part<M>],
    options: &Options,
) -> Report {
    since(Instant::now(), history, model_name, parts, options)
}

pub(super) fn since<M: Explain>(
    start: Instant,
    history: &History,
    model_name: &str,
    parts: &[Part<M>],
    options: &Options,
) -> Report {
    let mut report = Report {
        verdict: Verdict::Consistent,
        undecided: None,
        tested: tested(history, parts.len()),
        warnings: history.warnings.clone(),
        ..Report::undecided(model_name, String::new())
    };
    let problems: Vec<_> = parts.iter().map(|part| (&part.model, &part.operations[..])).collect();
    let findings = engine::decide(&problems, options, start, history.footprint);
    let mut dead_ends = Vec::new();
    for (part, finding) in parts.iter().zip(&findings) {
        let order = match finding {
            Ok(Finding::Order(order)) => &order[..],
            Ok(Finding::DeadEnd(dead_end)) => {
                dead_ends.push((part, dead_end));
                &dead_end.order
            }
            &Err(stop) => {
                let (key, reason) = (part.key.clone(), options.reason(stop));
                report.undecided.get_or_insert(Undecided { key, reason });
                report.verdict = Verdict::Undecided;
                &[]
            }
        };
        let order = order.iter().map(|placed| part.calls[placed.operation]).collect();
        report.parts.push(Membership { key: part.key.clone(), calls: part.calls.clone(), order });
    }
    if !dead_ends.is_empty() {
        (report.verdict, report.undecided) = (Verdict::Violation, None);
        report.violating_keys = dead_ends.len();
        dead_ends.sort_by_key(|(part, dead_end)| part.operations[dead_end.stuck].returned);
        dead_ends.truncate(MOST_EXPLAINED);
        options.monitor.begin(Phase::Explaining, dead_ends.len());
        for (part, dead_end) in &dead_ends {
            report.violations.push(explain::tell(history, part, dead_end));
            options.monitor.advance(1);
        }
        if dead_ends.iter().any(|(_, dead_end)| !dead_end.is_longest) {
            let warning = "an order shown may not be the longest: the search for it was cut short";
            report.warnings.push(warning.into());
        }
        if let Some((response, invocation)) = history.out_of_order {
            report.warnings.push(format!(
                "line {invocation} has an earlier :time than line {response}, but the order of \
                 the entries is taken for real time; sort them if it is not"
            ));
        }
    } else if report.verdict == Verdict::Consistent {
        report.warnings.extend(untested(history, parts).map(String::from));
    }
    Report { check_seconds: start.elapsed().as_secs_f64(), ..report }
}

fn tested(history: &History, keys: usize) -> Tested {
    let mut tested = Tested { operations: history.calls.len(), keys, ..Tested::default() };
    for call in &history.calls {
        *match call.ending {
            Ending::Ok(_) => &mut tested.ok,
            Ending::Failed => &mut tested.failed,
            Ending::Unknown => &mut tested.unknown,
        } += 1;
    }
    tested
}

/// Says so if the history could not have failed.
fn untested<M: Model>(history: &History, parts: &[Part<M>]) -> Option<&'static str> {
    let calls = parts.iter().flat_map(|part| &part.calls).map(|&at| &history.calls[at as usize]);
    let mut complete = calls.filter(|call| call.returned().is_some()).peekable();
    if complete.peek().is_none() {
        Some("nothing was tested: no operation completed with a result")
    } else if complete.all(models::only_writes) {
        Some("little was tested: only writes completed")
    } else {
        None
    }
}
