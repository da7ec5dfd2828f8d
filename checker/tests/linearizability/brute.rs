//! The definition of linearizability, tried in every order. It shares nothing with the engine.

use std::collections::HashSet;
use std::hash::Hash;

use durcut::general::Operation;
use rand::RngExt;

use crate::seeds::Rng;

/// May `next` follow the operations in the set `placed`?
pub fn may_follow<Op>(history: &[Operation<Op>], placed: u64, next: usize) -> bool {
    let precedes = |one: &Operation<Op>| one.returned.is_some_and(|t| t < history[next].invoked);
    placed >> next & 1 == 0
        && history.iter().enumerate().all(|(at, one)| placed >> at & 1 == 1 || !precedes(one))
}

/// The earliest response that an order of the set `placed` leaves out.
pub fn first_missed<Op>(history: &[Operation<Op>], placed: u64) -> Option<u64> {
    let missed = history.iter().enumerate().filter(|(at, _)| placed >> at & 1 == 0);
    missed.filter_map(|(_, one)| one.returned).min()
}

/// The time of the first response that no order gets past, or `None` if it is linearizable.
pub fn stuck_at<Op, State: Clone + Eq + Hash>(
    history: &[Operation<Op>],
    initial: State,
    step: impl Fn(&State, &Op) -> Vec<State>,
) -> Option<u64> {
    let (mut seen, mut stack, mut furthest) = (HashSet::new(), vec![(0, initial)], 0);
    while let Some((placed, state)) = stack.pop() {
        furthest = furthest.max(first_missed(history, placed)?);
        for next in (0..history.len()).filter(|&next| may_follow(history, placed, next)) {
            let points = step(&state, &history[next].op).into_iter();
            let points = points.map(|after| (placed | 1 << next, after));
            stack.extend(points.filter(|point| seen.insert(point.clone())));
        }
    }
    Some(furthest)
}

/// Intervals around ascending instants. Some touch, and some never end.
pub fn intervals(rng: &mut Rng, len: usize, unknown: f64) -> Vec<(u64, Option<u64>)> {
    let spread = [1, 2, 3, 6][rng.random_range(0..4)];
    let around = |instant: u64| {
        let invoked = instant - rng.random_range(0..spread);
        (invoked, (!rng.random_bool(unknown)).then(|| instant + rng.random_range(0..spread)))
    };
    (10..).take(len).map(around).collect()
}
