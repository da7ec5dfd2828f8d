//! Linearizability of one block in one era, in one pass over its events.
//!
//! Any linearization can be rearranged so that each write takes effect as late as it can: at a
//! response that needs it (*now*), or just before the last write that did (*slipped in*). Reads take
//! effect as early as they can. So there is a choice only at responses, and with unique values a
//! look ahead always settles it: one state, and O(1) for each event.

use std::marker::PhantomData;

use super::flight::{Flight, ValueState};
use super::slots::Slots;
use super::states::{State, UNSEEN, prune};
use super::timeline::{Entry, Local, Timeline, WILD};
use super::trail::{Placement, Trail};
use crate::Model;
use crate::op::{Line, NEVER};
use crate::options::{Budget, Stop};
use crate::values::Value;

/// Allows only the orders in which no required write comes after `write`.
#[derive(Clone, Copy)]
pub(super) struct Survivor {
    /// When the write was invoked.
    pub write: Line,
    pub model: Model,
    pub flushed: Line,
    /// When the last required write was invoked.
    pub last_required: Line,
}

/// Asks, as writes from `from` on are invoked, which of the writes in flight no read so far needs.
/// Between two exits the answer only grows, so it is reported once.
pub(super) struct Spare<'a> {
    pub from: Line,
    /// Reads answered from here on may be outside the prefix, so they must not steer the sweep.
    pub horizon: Line,
    pub is_of_interest: &'a dyn Fn(Value) -> bool,
    pub report: &'a mut dyn FnMut(&[Value]) -> Result<(), Stop>,
}

pub(super) enum Goal<'a> {
    Linearize,
    Survivor(Survivor),
    Spare(Spare<'a>),
}

/// The limits on sweeps, and their working memory.
pub(super) struct Sweeper<'a> {
    pub budget: Budget<'a>,
    /// The most states to follow.
    pub beam: usize,
    /// Set when the beam dropped a state, after which a failure proves nothing.
    pub narrowed: bool,
    values: Vec<ValueState>,
    work: usize,
}

impl<'a> Sweeper<'a> {
    pub fn new(budget: Budget<'a>, beam: usize) -> Self {
        Sweeper { budget, beam, narrowed: false, values: Vec::new(), work: 0 }
    }

    /// Counts work, and looks at the clock once in a while.
    pub fn spend(&mut self, work: usize) -> Result<(), Stop> {
        spend(&mut self.work, work, &self.budget)
    }

    /// The line at which no linearization from any of `starts` can go on, if there is one.
    pub fn run(
        &mut self,
        timeline: &Timeline,
        starts: &[Value],
        goal: Goal,
    ) -> Result<Option<Line>, Stop> {
        Ok(self.follow::<()>(timeline, starts, goal)?.err())
    }

    /// The trail of one linearization, or else the line that `run` gives.
    pub fn follow<T: Trail>(
        &mut self,
        timeline: &Timeline,
        starts: &[Value],
        goal: Goal,
    ) -> Result<Result<T, Line>, Stop> {
        match timeline.slots {
            0..=64 => self.run_with::<[u64; 1], T>(timeline, starts, goal),
            65..=256 => self.run_with::<[u64; 4], T>(timeline, starts, goal),
            _ => self.run_with::<Vec<u64>, T>(timeline, starts, goal),
        }
    }

    fn run_with<S: Slots, T: Trail>(
        &mut self,
        timeline: &Timeline,
        starts: &[Value],
        goal: Goal,
    ) -> Result<Result<T, Line>, Stop> {
        let (survivor, mut spare) = match goal {
            Goal::Linearize => (None, None),
            Goal::Survivor(survivor) => (Some(survivor), None),
            Goal::Spare(spare) => (None, Some(spare)),
        };
        let holds = starts.iter().filter_map(|&value| timeline.local(value)).chain([UNSEEN]);
        let mut states: Vec<_> = holds.map(|holds| State::new(holds, timeline.slots)).collect();
        if states.len() > 1 {
            states.pop();
        }
        let mut sweep: Sweep<S, T> = Sweep {
            flight: Flight::new(timeline, &mut self.values),
            survivor,
            survivor_slot: None,
            horizon: spare.as_ref().map_or(NEVER, |spare| spare.horizon),
            watched: S::empty(timeline.slots),
            trail: PhantomData,
        };
        // Each state has three sets, is held twice while it is expanded, and has a sort key.
        let state_size = 2 * (size_of::<State<S, T>>() + 3 * (timeline.slots / 8)) + 32;
        let most_states = self.budget.memory / state_size;
        let mut successors = Vec::new();
        for exit in &timeline.exits {
            let now = exit.line();
            let mut last_write = None;
            while let Some(entry) =
                timeline.entries.get(sweep.flight.next).filter(|e| e.op.invoked < now)
            {
                sweep.invoke(entry, &mut states, spare.as_ref());
                last_write = if entry.op.is_write() { Some(entry.op.invoked) } else { last_write };
            }
            if let Some(spare) = spare.as_mut().filter(|spare| last_write >= Some(spare.from)) {
                let values = sweep.spare_values(&states);
                (spare.report)(&values)?;
                spend(&mut self.work, values.len(), &self.budget)?;
            }
            if now == NEVER {
                break;
            }
            let entry = &timeline.entries[exit.position()];
            sweep.respond(entry, &mut states, &mut successors);
            if states.len() > 1 {
                if states.len() > most_states {
                    return Err(Stop::Memory);
                }
                sweep.forget_unseen(&mut states);
                self.narrowed |= prune(&mut states, sweep.survivor_slot, self.beam, &self.budget)?;
            } else if states.is_empty() {
                return Ok(Err(now));
            }
            spend(&mut self.work, states.len() * (1 + timeline.slots / 64), &self.budget)?;
        }
        Ok(Ok(states.swap_remove(0).trail))
    }
}

#[inline(always)]
fn spend(spent: &mut usize, work: usize, budget: &Budget) -> Result<(), Stop> {
    const BETWEEN_LOOKS: usize = 8192;
    *spent += work;
    if *spent < BETWEEN_LOOKS {
        return Ok(());
    }
    *spent = 0;
    budget.check()
}

struct Sweep<'a, S, T> {
    flight: Flight<'a, S>,
    survivor: Option<Survivor>,
    /// The survivor's slot, while it is in flight.
    survivor_slot: Option<usize>,
    horizon: Line,
    /// The writes in flight that `Spare` is interested in.
    watched: S,
    trail: PhantomData<T>,
}

/// Writes of one value and role are interchangeable, so the one that must finish first is used first.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Required,
    Survivor,
}

impl<S: Slots, T: Trail> Sweep<'_, S, T> {
    #[inline(always)]
    fn invoke(&mut self, entry: &Entry, states: &mut [State<S, T>], spare: Option<&Spare>) {
        let slot = entry.slot as usize;
        self.flight.enter(entry);
        if entry.op.is_read() {
            for state in states.iter_mut().filter(|s| s.holds == entry.value || s.holds == WILD) {
                state.served.insert(slot);
            }
        } else if let Some(spare) = spare {
            if entry.op.answered > spare.from && (spare.is_of_interest)(entry.op.value) {
                self.watched.insert(slot);
            }
        } else if self.survivor.is_some_and(|survivor| survivor.write == entry.op.invoked) {
            self.survivor_slot = Some(slot);
        }
    }

    #[inline(always)]
    fn spare_values(&self, states: &[State<S, T>]) -> smallvec::SmallVec<[Value; 8]> {
        let unused = |&slot: &usize| states.iter().any(|state| !state.used.contains(slot));
        self.watched.members().filter(unused).map(|slot| self.flight.entry(slot).op.value).collect()
    }

    #[inline(always)]
    fn respond(
        &mut self,
        entry: &Entry,
        states: &mut Vec<State<S, T>>,
        successors: &mut Vec<State<S, T>>,
    ) {
        let slot = entry.slot as usize;
        let is_settled =
            |state: &State<S, T>| state.served.contains(slot) || state.used.contains(slot);
        if entry.op.is_complete() && !states.iter().all(is_settled) {
            for state in states.drain(..) {
                if is_settled(&state) {
                    successors.push(state);
                } else if entry.op.is_write() {
                    self.place(&state, [Some(slot); 2], entry.op.answered, successors);
                } else {
                    self.serve(&state, entry, successors);
                }
            }
            std::mem::swap(states, successors);
        }
        self.flight.leave(entry);
        self.watched.remove(slot);
        self.survivor_slot = self.survivor_slot.filter(|&survivor| survivor != slot);
        for state in states {
            state.served.remove(slot);
            state.used.remove(slot);
            state.old.remove(slot);
        }
    }

    /// Every way worth trying to give `read` its value.
    #[inline(always)]
    fn serve(&self, state: &State<S, T>, read: &Entry, successors: &mut Vec<State<S, T>>) {
        let can_slip = state.old.contains(read.slot as usize);
        for source in [read.value, WILD] {
            let mut soonest = [[None::<usize>; 2]; 3];
            for slot in self.flight.writes_of(source).filter(|&slot| !state.used.contains(slot)) {
                let due = |slot: usize| self.flight.entry(slot).op.answered;
                let ways = if can_slip && state.old.contains(slot) { 2 } else { 1 };
                for best in &mut soonest[self.role(slot) as usize][..ways] {
                    if best.is_none_or(|best| due(slot) < due(best)) {
                        *best = Some(slot);
                    }
                }
            }
            for writes in soonest.into_iter().filter(|writes| writes[0].is_some()) {
                self.place(state, writes, read.op.answered, successors);
            }
        }
    }

    /// Lets one write take effect `now`, or slips the other in.
    #[inline(always)]
    fn place(
        &self,
        state: &State<S, T>,
        [at_once, slipped]: [Option<usize>; 2],
        now: Line,
        successors: &mut Vec<State<S, T>>,
    ) {
        let is_wanted = self.flight.is_wanted(state.holds);
        // Slipping in only serves to keep what the block holds.
        if let Some(slot) = slipped.filter(|&slot| is_wanted && state.old.contains(slot)) {
            let mut next = state.clone();
            self.take_effect(&mut next, slot, Placement::SlippedIn);
            successors.push(next);
        }
        let Some(slot) = at_once else { return };
        let too_early = self.survivor.is_some_and(|survivor| now < survivor.last_required);
        if is_wanted && self.flight.is_irreplaceable(state.holds, &state.used, self.horizon)
            || too_early && self.survivor_slot == Some(slot)
        {
            return;
        }
        let mut next = state.clone();
        next.holds = self.flight.entry(slot).value;
        next.old.clone_from(&self.flight.all);
        self.take_effect(&mut next, slot, Placement::Now);
        if let Some(survivor) = self.survivor_slot
            && (too_early || self.role(slot) == Role::Required)
        {
            next.old.remove(survivor);
        }
        successors.push(next);
    }

    /// Applies a write at the point that `state.old` stands for.
    #[inline(always)]
    fn take_effect(&self, state: &mut State<S, T>, slot: usize, placement: Placement) {
        if self.survivor_slot == Some(slot) {
            for required in
                self.flight.all.members().filter(|&other| self.role(other) == Role::Required)
            {
                if !state.used.contains(required) {
                    self.show(state, required, placement);
                }
            }
        }
        self.show(state, slot, placement);
    }

    #[inline(always)]
    fn show(&self, state: &mut State<S, T>, write: usize, placement: Placement) {
        state.trail.push(self.flight.entry(write).op.invoked, placement);
        state.used.insert(write);
        let value: Local = self.flight.entry(write).value;
        if value == WILD {
            state.served.insert_common(&self.flight.reads, &state.old);
        }
        for read in self.flight.reads_of(value).filter(|&read| state.old.contains(read)) {
            state.served.insert(read);
        }
    }

    #[inline(always)]
    fn role(&self, slot: usize) -> Role {
        match self.survivor {
            None => Role::Plain,
            Some(_) if self.survivor_slot == Some(slot) => Role::Survivor,
            Some(of) if self.flight.entry(slot).op.is_required(of.model, of.flushed) => {
                Role::Required
            }
            Some(_) => Role::Plain,
        }
    }

    fn forget_unseen(&self, states: &mut [State<S, T>]) {
        for state in states.iter_mut().filter(|state| !self.flight.is_wanted(state.holds)) {
            state.holds = UNSEEN;
        }
    }
}
