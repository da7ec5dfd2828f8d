//! The ways in which the operations so far can have taken effect, less those that are no better
//! than another.

use super::slots::Slots;
use super::timeline::{Local, WILD};
use super::trail::Trail;
use crate::options::{Budget, Stop};

/// What the block holds when no read that is yet to come can see it.
pub(super) const UNSEEN: Local = Local::MAX;

#[derive(Clone)]
pub(super) struct State<S, T> {
    pub holds: Local,
    /// Reads in flight that have seen their value.
    pub served: S,
    /// Writes in flight that have taken effect.
    pub used: S,
    /// What was already in flight when the block was last written, and so can still be slipped in
    /// just before that write.
    pub old: S,
    pub trail: T,
}

impl<S: Slots, T: Trail> State<S, T> {
    pub fn new(holds: Local, slots: usize) -> Self {
        let none = || S::empty(slots);
        State { holds, served: none(), used: none(), old: none(), trail: T::default() }
    }

    /// Can this state follow every continuation that `other` can? A write that is unused here and
    /// used there is no burden: it is old, so it can be slipped in unseen.
    #[inline(always)]
    fn dominates(&self, other: &Self, pinned: Option<usize>) -> bool {
        other.served.is_subset(&self.served)
            && self.used.is_subset(&other.used)
            && (other.holds == UNSEEN
                || (self.holds == other.holds || self.holds == WILD)
                    && other.old.is_subset(&self.old))
            && pinned.is_none_or(|slot| self.used.contains(slot) == other.used.contains(slot))
    }

    /// Promising states first, and each before all that it dominates.
    fn rank(&self) -> (i64, u8, i64) {
        let kind = match self.holds {
            WILD => 0,
            UNSEEN => 2,
            _ => 1,
        };
        let debt = 2 * i64::from(self.used.count()) - i64::from(self.served.count());
        (debt + i64::from(kind), kind, -i64::from(self.old.count()))
    }
}

/// Drops dominated states, then all but the best `beam`. Returns whether the second step lost any.
/// States that differ on whether the `pinned` write is used are never compared.
pub(super) fn prune<S: Slots, T: Trail>(
    states: &mut Vec<State<S, T>>,
    pinned: Option<usize>,
    beam: usize,
    budget: &Budget,
) -> Result<bool, Stop> {
    states.sort_by_cached_key(State::rank);
    let mut kept = 0;
    for at in 0..states.len() {
        if at % 256 == 255 {
            budget.check()?;
        }
        if states[..kept].iter().any(|better| better.dominates(&states[at], pinned)) {
            continue;
        }
        if kept == beam {
            states.truncate(kept);
            return Ok(true);
        }
        states.swap(kept, at);
        kept += 1;
    }
    states.truncate(kept);
    Ok(false)
}
