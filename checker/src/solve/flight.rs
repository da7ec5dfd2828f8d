//! Where a sweep stands on its timeline: what is in flight, and what comes next for each value.

use super::slots::Slots;
use super::timeline::{Entry, Local, NONE, Timeline, WILD};
use crate::op::{Line, NEVER};

#[derive(Clone, Copy)]
pub(super) struct ValueState {
    next_read: u32,
    next_write: u32,
    /// Heads of the lists of its reads and writes in flight, linked through the slots.
    reads: u32,
    writes: u32,
}

#[derive(Clone, Copy)]
struct Held {
    at: u32,
    previous: u32,
    next: u32,
}

pub(super) struct Flight<'a, S> {
    pub timeline: &'a Timeline,
    /// The position of the next invocation.
    pub next: usize,
    pub all: S,
    pub reads: S,
    values: &'a mut Vec<ValueState>,
    held: smallvec::SmallVec<[Held; 64]>,
}

impl<'a, S: Slots> Flight<'a, S> {
    pub fn new(timeline: &'a Timeline, values: &'a mut Vec<ValueState>) -> Self {
        values.clear();
        values.extend(timeline.firsts.iter().map(|first| ValueState {
            next_read: first.read,
            next_write: first.write,
            reads: NONE,
            writes: NONE,
        }));
        let held =
            smallvec::smallvec![Held { at: NONE, previous: NONE, next: NONE }; timeline.slots];
        let (all, reads) = (S::empty(timeline.slots), S::empty(timeline.slots));
        Flight { timeline, next: 0, all, reads, values, held }
    }

    #[inline(always)]
    pub fn enter(&mut self, entry: &Entry) {
        let state = &mut self.values[entry.value as usize];
        let (upcoming, head) = if entry.op.is_read() {
            self.reads.insert(entry.slot as usize);
            (&mut state.next_read, &mut state.reads)
        } else {
            (&mut state.next_write, &mut state.writes)
        };
        *upcoming = entry.next_alike;
        let next = std::mem::replace(head, entry.slot);
        self.held[entry.slot as usize] = Held { at: self.next as u32, previous: NONE, next };
        if let Some(held) = self.held.get_mut(next as usize) {
            held.previous = entry.slot;
        }
        self.all.insert(entry.slot as usize);
        self.next += 1;
    }

    #[inline(always)]
    pub fn leave(&mut self, entry: &Entry) {
        let slot = entry.slot as usize;
        self.all.remove(slot);
        self.reads.remove(slot);
        let state = &mut self.values[entry.value as usize];
        let head = if entry.op.is_read() { &mut state.reads } else { &mut state.writes };
        let Held { previous, next, .. } = self.held[slot];
        *self.held.get_mut(previous as usize).map_or(head, |held| &mut held.next) = next;
        if let Some(held) = self.held.get_mut(next as usize) {
            held.previous = previous;
        }
    }

    #[inline(always)]
    pub fn entry(&self, slot: usize) -> &'a Entry {
        &self.timeline.entries[self.held[slot].at as usize]
    }

    #[inline(always)]
    fn list(&self, head: u32) -> impl Iterator<Item = usize> {
        let slot = |link: u32| (link != NONE).then_some(link as usize);
        std::iter::successors(slot(head), move |&at| slot(self.held[at].next))
    }

    #[inline(always)]
    pub fn reads_of(&self, value: Local) -> impl Iterator<Item = usize> {
        self.list(self.values[value as usize].reads)
    }

    #[inline(always)]
    pub fn writes_of(&self, value: Local) -> impl Iterator<Item = usize> {
        self.list(self.values[value as usize].writes)
    }

    #[inline(always)]
    fn invoked(&self, at: u32) -> Line {
        self.timeline.entries.get(at as usize).map_or(NEVER, |entry| entry.op.invoked)
    }

    /// If the block holds `value` now, could a read that is yet to be invoked see it?
    #[inline(always)]
    pub fn is_wanted(&self, value: Local) -> bool {
        let (Some(ahead), Some(state)) =
            (self.timeline.entries.get(self.next), self.values.get(value as usize))
        else {
            return false;
        };
        let next_read = if value == WILD { ahead.next_read } else { self.invoked(state.next_read) };
        next_read < ahead.overwritten
    }

    /// Is there a later read of the wanted `value`, answered before `horizon`, that no write
    /// outside `used` can explain?
    #[inline(always)]
    pub fn is_irreplaceable(&self, value: Local, used: &S, horizon: Line) -> bool {
        let Some(read) = self.timeline.entries.get(self.values[value as usize].next_read as usize)
        else {
            return false;
        };
        read.op.answered < horizon
            && [value, WILD].into_iter().all(|source| {
                self.invoked(self.values[source as usize].next_write) > read.op.answered
                    && self.writes_of(source).all(|slot| used.contains(slot))
            })
    }
}
