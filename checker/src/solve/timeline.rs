//! One block's operations in one era, indexed so that a sweep can look ahead in O(1).

use foldhash::HashMap;

use crate::op::{Line, NEVER, Op};
use crate::values::Value;

/// A value's number within a timeline.
pub(super) type Local = u32;
pub(super) const WILD: Local = 0;

/// No operation, or no slot.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub op: Op,
    pub value: Local,
    pub slot: u32,
    /// The next read, or write, of the same value.
    pub next_alike: u32,
    /// The first response of a write that is invoked here or later.
    pub overwritten: Line,
    /// When the first read from here on is invoked.
    pub next_read: Line,
}

/// A value's next read and write, as positions in the timeline.
#[derive(Clone, Copy)]
pub(super) struct Upcoming {
    pub read: u32,
    pub write: u32,
}

/// When an entry leaves, packed to sort fast. A write that leaves with its last read sorts after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exit(u64);

impl Exit {
    fn new(line: Line, is_write: bool, at: usize) -> Exit {
        Exit(u64::from(line) << 32 | u64::from(is_write) << 31 | at as u64)
    }

    pub fn line(self) -> Line {
        (self.0 >> 32) as Line
    }

    pub fn position(self) -> usize {
        self.0 as usize & ((1 << 31) - 1)
    }
}

#[derive(Default)]
pub(super) struct Timeline {
    /// In order of invocation.
    pub entries: Vec<Entry>,
    /// In order.
    pub exits: Vec<Exit>,
    pub firsts: Vec<Upcoming>,
    pub slots: usize,
    locals: HashMap<Value, Local>,
    last_reads: Vec<Line>,
    free_slots: Vec<u32>,
}

impl Timeline {
    /// With the tables for its value, in a timeline and in a sweep over it.
    pub const BYTES_PER_OPERATION: usize = size_of::<Entry>() + size_of::<Exit>() + 32;

    /// An unanswered write leaves once no read can see it, unless `may_matter_later` holds it.
    pub fn load(
        &mut self,
        ops: impl Iterator<Item = Op>,
        may_matter_later: impl Fn(Value) -> bool,
    ) {
        self.number_values(ops);
        self.order_exits(may_matter_later);
        self.look_ahead();
        self.assign_slots();
    }

    pub fn local(&self, value: Value) -> Option<Local> {
        self.locals.get(&value).copied()
    }

    fn number_values(&mut self, ops: impl Iterator<Item = Op>) {
        let expected = ops.size_hint().1.unwrap_or(0);
        // Clearing costs the table's size, which one long era would leave large.
        if self.locals.capacity() > 4 * expected + 64 {
            self.locals = HashMap::default();
        }
        self.locals.clear();
        self.locals.reserve(expected / 2);
        self.locals.insert(Value::ANY, WILD);
        self.last_reads.clear();
        self.last_reads.push(0);
        self.entries.clear();
        self.entries.reserve(expected);
        for op in ops {
            let value = *self.locals.entry(op.value).or_insert_with(|| {
                self.last_reads.push(0);
                self.last_reads.len() as Local - 1
            });
            if op.is_read() {
                for seen in [value, WILD] {
                    self.last_reads[seen as usize] =
                        self.last_reads[seen as usize].max(op.answered);
                }
            }
            let (slot, next_alike, overwritten, next_read) = (NONE, NONE, NEVER, NEVER);
            self.entries.push(Entry { op, value, slot, next_alike, overwritten, next_read });
        }
    }

    fn order_exits(&mut self, may_matter_later: impl Fn(Value) -> bool) {
        let leaves = |entry: &Entry| {
            if entry.op.is_complete() || may_matter_later(entry.op.value) {
                entry.op.answered
            } else {
                self.last_reads[entry.value as usize]
            }
        };
        self.entries.retain(|entry| leaves(entry) > entry.op.invoked);
        self.exits.clear();
        let exits = self.entries.iter().enumerate();
        self.exits
            .extend(exits.map(|(at, entry)| Exit::new(leaves(entry), entry.op.is_write(), at)));
        self.exits.sort_unstable();
    }

    fn look_ahead(&mut self) {
        self.firsts.clear();
        self.firsts.resize(self.last_reads.len(), Upcoming { read: NONE, write: NONE });
        let (mut overwritten, mut next_read) = (NEVER, NEVER);
        for (at, entry) in self.entries.iter_mut().enumerate().rev() {
            let first = &mut self.firsts[entry.value as usize];
            let is_read = entry.op.is_read();
            let next = if is_read { &mut first.read } else { &mut first.write };
            entry.next_alike = std::mem::replace(next, at as u32);
            next_read = if is_read { entry.op.invoked } else { next_read };
            overwritten = overwritten.min(if is_read { NEVER } else { entry.op.answered });
            (entry.overwritten, entry.next_read) = (overwritten, next_read);
        }
    }

    fn assign_slots(&mut self) {
        self.slots = 0;
        self.free_slots.clear();
        let mut exits = self.exits.iter().peekable();
        for at in 0..self.entries.len() {
            let now = self.entries[at].op.invoked;
            while let Some(exit) = exits.next_if(|exit| exit.line() < now) {
                self.free_slots.push(self.entries[exit.position()].slot);
            }
            self.entries[at].slot = self.free_slots.pop().unwrap_or_else(|| {
                self.slots += 1;
                self.slots as u32 - 1
            });
        }
    }
}
