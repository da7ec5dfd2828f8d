//! Decides one part, with two searches that take turns.
//!
//! The exact one counts every operation of unknown outcome. To refute, it must try each way of
//! spending them. The lenient one lets each happen any number of times, and so has no ways to tell
//! apart: if even it finds no order, there is none. If its order overdraws some pools, it starts
//! again and counts those.

use super::layout::Layout;
use super::search::{Progress, Search};
use crate::general::{DeadEnd, Model, Operation, Placed};
use crate::options::{Budget, Stop};

pub(in crate::general) enum Finding<State> {
    Order(Vec<Placed<State>>),
    DeadEnd(DeadEnd<State>),
}

const REAL: &str = "the exact search overdraws no pool";

/// `None` if it takes more than `effort` turns, each of which is ample for an easy part.
pub(super) fn decide<M: Model>(
    model: &M,
    history: &[Operation<M::Op>],
    effort: u64,
    budget: Budget,
) -> Result<Option<Finding<M::State>>, Stop> {
    budget.check()?;
    let layout = Layout::new(model, history);
    let turn = 512 + 16 * history.len() as u64;
    let mut exact = Search::new(model, &layout, |_| true);
    let mut counted = vec![false; layout.pools.len()];
    let mut lenient: Option<Search<M>> = None;
    let less = |bytes| Budget { memory: budget.memory.saturating_sub(bytes), ..budget };
    for _ in 0..effort {
        match exact.run(exact.work + turn, less(lenient.as_ref().map_or(0, Search::footprint))) {
            Ok(Progress::Found) => return Ok(Some(Finding::Order(exact.order().expect(REAL)))),
            Ok(Progress::Exhausted) => {
                return Ok(Some(Finding::DeadEnd(exact.dead_end(exact.reached()).expect(REAL))));
            }
            Ok(Progress::Paused) => {}
            Err(Stop::Memory) if lenient.take().is_some() => counted.fill(true),
            Err(stop) => return Err(stop),
        }
        if !counted.contains(&false) {
            continue;
        }
        let search = lenient.get_or_insert_with(|| Search::new(model, &layout, |at| counted[at]));
        match search.run(search.work + turn, less(exact.footprint())) {
            Ok(Progress::Paused) => continue,
            Ok(Progress::Found) => match search.order() {
                Ok(order) => return Ok(Some(Finding::Order(order))),
                Err(overdrawn) => overdrawn.into_iter().for_each(|pool| counted[pool] = true),
            },
            Ok(Progress::Exhausted) => {
                let stuck = search.reached();
                let dead_end = search.dead_end(stuck);
                drop(lenient);
                let dead_end = dead_end.unwrap_or_else(|| catch_up(exact, stuck, turn, budget));
                return Ok(Some(Finding::DeadEnd(dead_end)));
            }
            Err(Stop::Memory) => counted.fill(true),
            Err(stop) => return Err(stop),
        }
        lenient = None;
    }
    Ok(None)
}

/// The verdict is in. Gives the exact search a little longer to find a real order that gets as far.
fn catch_up<M: Model>(
    mut exact: Search<M>,
    mut stuck: usize,
    turn: u64,
    budget: Budget,
) -> DeadEnd<M::State> {
    let until = 2 * exact.work + 256 * turn;
    while exact.reached() < stuck && exact.work < until {
        match exact.run(exact.work + turn / 4, budget) {
            Ok(Progress::Paused) => {}
            Ok(Progress::Exhausted) => stuck = exact.reached(),
            Ok(Progress::Found) => unreachable!("the lenient search allows all that this one does"),
            Err(_) => break,
        }
    }
    exact.dead_end(stuck).expect(REAL)
}
