//! Decides whether a history is consistent. `docs/algorithm.md` has the argument.

mod block;
mod era;
mod flight;
mod preflush;
mod slots;
mod starts;
mod states;
mod sweep;
mod timeline;

use crate::Model;
use crate::lanes::Lanes;
use crate::op::{Line, NEVER};
use crate::options::{Budget, Stop};
use crate::parallel::{Runs, together};
use crate::values::Value;
use block::{BlockChecker, Outcome, Terms, undecided_flushes};

#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub lanes: &'a Lanes,
    pub model: Model,
    pub initial: Option<Value>,
    /// For each era that ends in a crash, when its last complete flush was invoked, or 0.
    pub flushed: &'a [Line],
}

pub(crate) enum Solution {
    Consistent,
    Violation(Vec<Conflict>),
    Undecided { lane: usize, stop: Stop },
}

/// Lanes that cannot all be explained, each with a line near which it fails.
pub(crate) struct Conflict {
    pub lanes: Vec<(usize, Line)>,
}

/// A narrow beam finds most linearizations, and a pass stands whatever the beam dropped. Widening
/// it for all lanes in turn keeps one hard block from hiding a violation in another.
fn beams() -> impl Iterator<Item = usize> {
    std::iter::successors(Some(4usize), |beam| beam.checked_mul(8))
}

enum Finding {
    Violates(Line),
    /// It fails unless an unanswered `preflush` write is kept.
    NeedsPreflush(Line),
    Unsure,
    Stopped(Stop),
}

pub(crate) fn solve(problem: &Problem, budget: Budget) -> Solution {
    let mut open: Vec<usize> = (0..problem.lanes.len()).collect();
    let (mut dependent, mut stopped) = (Vec::new(), None);
    for beam in beams() {
        let mut conflicts = Vec::new();
        for (lane, finding) in scan(problem, &std::mem::take(&mut open), beam, budget) {
            match finding {
                Finding::Violates(line) => conflicts.push(Conflict { lanes: vec![(lane, line)] }),
                Finding::NeedsPreflush(line) => dependent.push((lane, line)),
                Finding::Unsure => open.push(lane),
                Finding::Stopped(stop) => _ = stopped.get_or_insert((lane, stop)),
            }
        }
        if !conflicts.is_empty() {
            conflicts.sort_by_key(|conflict| conflict.lanes[0].1);
            return Solution::Violation(conflicts);
        }
        if open.is_empty() {
            break;
        }
    }
    match stopped.or(open.first().map(|&lane| (lane, Stop::Memory))) {
        Some((lane, stop)) => Solution::Undecided { lane, stop },
        None if dependent.is_empty() => Solution::Consistent,
        None => preflush::solve(problem, dependent, budget),
    }
}

/// Checks `lanes` one by one, and returns those that do not simply pass, in order.
fn scan(problem: &Problem, lanes: &[usize], beam: usize, budget: Budget) -> Vec<(usize, Finding)> {
    let threads = problem.lanes.threads().min(lanes.len()).max(1);
    let budget = Budget { memory: budget.memory / threads, ..budget };
    let anything = vec![NEVER; problem.flushed.len()];
    let least = Terms { flushed: problem.flushed, allowed: problem.flushed };
    let most = Terms { allowed: &anything, ..least };
    let runs = Runs::new(lanes.len());
    let findings = together(threads, || {
        let mut checker = BlockChecker::new(problem, budget);
        let (mut findings, mut scratch) = (Vec::new(), Vec::new());
        let mut examine = |lane| {
            let ops = problem.lanes.ops(lane, &mut scratch);
            Ok(match checker.check(ops, least, beam)? {
                Outcome::Passes => None,
                Outcome::Unsure(_) => Some(Finding::Unsure),
                Outcome::FailsAt(line) if undecided_flushes(ops, most).next().is_none() => {
                    Some(Finding::Violates(line))
                }
                Outcome::FailsAt(line) => Some(match checker.check(ops, most, beam)? {
                    Outcome::Passes => Finding::NeedsPreflush(line),
                    Outcome::FailsAt(line) => Finding::Violates(line),
                    Outcome::Unsure(_) => Finding::Unsure,
                }),
            })
        };
        while let Some(run) = runs.take() {
            budget.monitor.advance(run.len());
            for &lane in &lanes[run] {
                match examine(lane) {
                    Ok(finding) => findings.extend(finding.map(|finding| (lane, finding))),
                    Err(Stop::Memory) => findings.push((lane, Finding::Stopped(Stop::Memory))),
                    Err(stop) => {
                        findings.push((lane, Finding::Stopped(stop)));
                        return findings;
                    }
                }
            }
        }
        findings
    });
    let mut findings: Vec<_> = findings.into_iter().flatten().collect();
    findings.sort_unstable_by_key(|&(lane, _)| lane);
    findings
}
