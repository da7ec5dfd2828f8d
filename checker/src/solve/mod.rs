//! Decides whether a history is consistent. `docs/algorithm.md` has the argument.

mod account;
mod block;
mod era;
mod flight;
mod order;
mod preflush;
mod slots;
mod starts;
mod states;
mod sweep;
mod timeline;
mod trail;

use crate::lanes::Lanes;
use crate::op::{Line, NEVER, Op};
use crate::options::{Budget, Phase, Stop};
use crate::parallel::{Runs, together};
use crate::values::Value;
use crate::{Model, Verdict};
pub(crate) use account::{Account, Accountant};
use block::{BlockChecker, Needs, Terms, undecided_flushes};
use preflush::Dependent;

#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub lanes: &'a Lanes,
    pub model: Model,
    pub initial: Option<Value>,
    /// For each era that ends in a crash, when its last complete flush was invoked, or 0.
    pub flushed: &'a [Line],
}

pub(crate) enum Solution {
    /// With how far each era that ends in a crash was flushed.
    Consistent {
        flushed: Vec<Line>,
    },
    Violation(Vec<Conflict>),
    Undecided {
        lane: usize,
        stop: Stop,
    },
}

impl Solution {
    pub fn verdict(&self) -> Verdict {
        match self {
            Solution::Consistent { .. } => Verdict::Consistent,
            Solution::Violation(_) => Verdict::Violation,
            Solution::Undecided { .. } => Verdict::Undecided,
        }
    }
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
    Depends(Dependent),
    /// It failed, but the beam dropped states.
    Unsure,
    Stopped(Stop),
}

/// With `Wanted::Verdict`, the conflicts may be only the first that were found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Verdict,
    AllConflicts,
}

pub(crate) fn solve(problem: &Problem, wanted: Wanted, budget: Budget) -> Solution {
    let mut open: Vec<usize> = (0..problem.lanes.len()).collect();
    let mut stopped = None;
    for beam in beams() {
        budget.monitor.begin(Phase::Checking, open.len());
        let (mut conflicts, mut dependent) = (Vec::new(), Vec::new());
        for (lane, finding) in scan(problem, &std::mem::take(&mut open), beam, wanted, budget) {
            match finding {
                Finding::Violates(line) => conflicts.push(Conflict { lanes: vec![(lane, line)] }),
                Finding::Depends(found) => dependent.push((lane, found)),
                Finding::Unsure => open.push(lane),
                Finding::Stopped(stop) => _ = stopped.get_or_insert((lane, stop)),
            }
        }
        if !conflicts.is_empty() {
            conflicts.sort_by_key(|conflict| conflict.lanes[0].1);
            return Solution::Violation(conflicts);
        }
        if open.is_empty() {
            let solution = match stopped {
                Some((lane, stop)) => Some(Solution::Undecided { lane, stop }),
                None if dependent.is_empty() => {
                    Some(Solution::Consistent { flushed: problem.flushed.to_vec() })
                }
                None => preflush::solve(problem, &dependent, beam, budget),
            };
            if let Some(solution) = solution {
                return solution;
            }
        }
        open.extend(dependent.iter().map(|&(lane, _)| lane));
    }
    Solution::Undecided { lane: open[0], stop: Stop::Memory }
}

/// Checks `lanes` one by one, and returns those that do not simply pass, in order.
fn scan(
    problem: &Problem,
    lanes: &[usize],
    beam: usize,
    wanted: Wanted,
    budget: Budget,
) -> Vec<(usize, Finding)> {
    let threads = problem.lanes.threads().min(lanes.len()).max(1);
    let budget = Budget { memory: budget.memory / threads, ..budget };
    let anything = vec![NEVER; problem.flushed.len()];
    let terms = Terms { flushed: problem.flushed, allowed: &anything };
    let runs = Runs::new(lanes.len());
    let findings = together(threads, || {
        let mut checker = BlockChecker::new(problem, beam, budget);
        let (mut findings, mut scratch) = (Vec::new(), Vec::new());
        while let Some(run) = runs.take() {
            budget.monitor.advance(run.len());
            for &lane in &lanes[run] {
                let finding = examine(&mut checker, problem.lanes.ops(lane, &mut scratch), terms);
                let Some(finding) = finding.unwrap_or_else(|stop| Some(Finding::Stopped(stop)))
                else {
                    continue;
                };
                let is_enough = match finding {
                    Finding::Violates(_) => wanted == Wanted::Verdict,
                    Finding::Stopped(stop) => stop != Stop::Memory,
                    Finding::Depends(_) | Finding::Unsure => false,
                };
                findings.push((lane, finding));
                if is_enough {
                    runs.close();
                    return findings;
                }
            }
        }
        findings
    });
    let mut findings: Vec<_> = findings.into_iter().flatten().collect();
    findings.sort_unstable_by_key(|&(lane, _)| lane);
    findings
}

fn examine(checker: &mut BlockChecker, ops: &[Op], terms: Terms) -> Result<Option<Finding>, Stop> {
    checker.take_narrowed();
    let Some(mut line) = checker.failure(ops, Terms { allowed: terms.flushed, ..terms })? else {
        return Ok(None);
    };
    if undecided_flushes(ops, terms).next().is_some() {
        match checker.needs(ops, terms)? {
            Needs::Hopeless(later) => line = later,
            Needs::Flushes(flushes) => {
                let is_guess = checker.take_narrowed();
                return Ok(Some(Finding::Depends(Dependent { line, flushes, is_guess })));
            }
        }
    }
    Ok(Some(if checker.take_narrowed() { Finding::Unsure } else { Finding::Violates(line) }))
}
