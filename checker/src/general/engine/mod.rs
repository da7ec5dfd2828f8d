//! Shares time among the parts of a history, so that a hard one cannot hide a fault in an easy one.

mod layout;
mod part;
mod search;
mod usage;

use std::time::Instant;

use foldhash::HashMap;

use super::{Model, Operation, Outcome, Placed};
use crate::Options;
use crate::options::{Budget, Phase, Stop};
use crate::parallel::{self, Runs};
pub(super) use part::Finding;

/// Fewer operations than this are not worth a thread, unless they prove hard.
const FEW: usize = 10_000;

/// Decides whether `history` is linearizable. Of `options`, only the limits and the monitor apply.
///
/// # Panics
///
/// If an operation returns before it is invoked.
pub fn linearize<M: Model>(
    model: &M,
    history: impl IntoIterator<Item = Operation<M::Op>>,
    options: &Options,
) -> Outcome<M::State> {
    let start = Instant::now();
    let mut number_of = HashMap::default();
    let (mut parts, mut indices) = (Vec::<Vec<_>>::new(), Vec::<Vec<usize>>::new());
    for (index, operation) in history.into_iter().enumerate() {
        let is_ordered = operation.returned.is_none_or(|returned| operation.invoked <= returned);
        assert!(is_ordered, "operation {index} returns before it is invoked");
        let part = *number_of.entry(model.part(&operation.op)).or_insert(parts.len());
        if part == parts.len() {
            parts.push(Vec::new());
            indices.push(Vec::new());
        }
        parts[part].push(operation);
        indices[part].push(index);
    }
    let parts: Vec<_> = parts.iter().map(|history| (model, &history[..])).collect();
    let (mut orders, mut dead_ends, mut stopped) = (Vec::new(), Vec::new(), None);
    for (finding, index) in decide(&parts, options, start, 0).into_iter().zip(indices) {
        let renumber = |order: &mut [Placed<M::State>]| {
            order.iter_mut().for_each(|placed| placed.operation = index[placed.operation]);
        };
        match finding {
            Ok(Finding::Order(mut order)) => {
                renumber(&mut order);
                orders.push(order);
            }
            Ok(Finding::DeadEnd(mut dead_end)) => {
                renumber(&mut dead_end.order);
                dead_end.stuck = index[dead_end.stuck];
                dead_end.next.iter_mut().for_each(|next| *next = index[*next]);
                dead_ends.push(dead_end);
            }
            Err(stop) => stopped = stopped.or(Some(stop)),
        }
    }
    match stopped {
        _ if !dead_ends.is_empty() => Outcome::Violation(dead_ends),
        Some(stop) => Outcome::Undecided(options.reason(stop)),
        None => Outcome::Linearizable(orders),
    }
}

/// Gives every part a little effort, then those that remain eight times as much, and so on. After a
/// round with a violation, the rest count as cancelled. `held` bytes of the limit are in use.
pub(super) fn decide<M: Model>(
    parts: &[(&M, &[Operation<M::Op>])],
    options: &Options,
    start: Instant,
    held: usize,
) -> Vec<Result<Finding<M::State>, Stop>> {
    options.monitor.begin(Phase::Checking, parts.len());
    let operations: usize = parts.iter().map(|(_, history)| history.len()).sum();
    let per_operation = size_of::<Operation<M::Op>>() + size_of::<Placed<M::State>>() + 64;
    let memory = options.memory.saturating_sub(held + operations * per_operation);
    let mut findings: Vec<_> = parts.iter().map(|_| Err(Stop::Cancelled)).collect();
    let mut open: Vec<usize> = (0..parts.len()).collect();
    let (mut effort, mut may_share) = (1u64, M::PARALLEL);
    while !open.is_empty() && !findings.iter().any(|found| matches!(found, Ok(Finding::DeadEnd(_))))
    {
        let shares = may_share && (operations > FEW || effort > 8);
        let threads = if shares { parallel::threads().min(open.len()) } else { 1 };
        let budget = Budget {
            deadline: start.checked_add(options.timeout),
            memory: memory / threads,
            monitor: &options.monitor,
        };
        let turns = if open.len() == 1 { u64::MAX } else { effort };
        let runs = Runs::new(open.len());
        let results = parallel::together(threads, || {
            let attempt = |at: usize| {
                let (model, history) = parts[open[at]];
                let result = part::decide(model, history, turns, budget);
                options.monitor.advance(usize::from(matches!(result, Ok(Some(_)))));
                (open[at], result)
            };
            std::iter::from_fn(|| runs.take()).flatten().map(attempt).collect::<Vec<_>>()
        });
        open.clear();
        for (part, result) in results.into_iter().flatten() {
            match result {
                Ok(None) => open.push(part),
                Ok(Some(finding)) => findings[part] = Ok(finding),
                // It gets another try, with all the memory.
                Err(Stop::Memory) if threads > 1 => {
                    may_share = false;
                    open.push(part);
                }
                Err(stop) => findings[part] = Err(stop),
            }
        }
        open.sort_unstable();
        effort = effort.saturating_mul(8);
    }
    findings
}
