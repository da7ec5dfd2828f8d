//! One request's atomic operation on one block.

use crate::Model;
use crate::values::Value;

/// A 1-based line number. Lines are in real-time order, so this is also the clock.
pub(crate) type Line = u32;

/// When an unanswered or failed request responds.
pub(crate) const NEVER: Line = Line::MAX;

/// Keeps an era's number and the flags within one word.
pub(crate) const MAX_LINES: Line = 500_000_000;

pub(crate) mod flag {
    pub const READ: u8 = 1;
    pub const FUA: u8 = 2;
    pub const PREFLUSH: u8 = 4;
}
const FLAG_BITS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Op {
    pub invoked: Line,
    pub answered: Line,
    pub value: Value,
    era_and_flags: u32,
}

impl Op {
    pub const fn new(invoked: Line, answered: Line, value: Value, era: usize, flags: u8) -> Op {
        Op { invoked, answered, value, era_and_flags: (era as u32) << FLAG_BITS | flags as u32 }
    }

    pub fn era(&self) -> usize {
        (self.era_and_flags >> FLAG_BITS) as usize
    }

    pub fn has(&self, flag: u8) -> bool {
        self.era_and_flags & u32::from(flag) != 0
    }

    pub fn without(mut self, flag: u8) -> Op {
        self.era_and_flags &= !u32::from(flag);
        self
    }

    pub fn in_era(mut self, era: usize) -> Op {
        self.era_and_flags =
            (era as u32) << FLAG_BITS | self.era_and_flags & ((1 << FLAG_BITS) - 1);
        self
    }

    pub fn is_read(&self) -> bool {
        self.has(flag::READ)
    }

    pub fn is_write(&self) -> bool {
        !self.is_read()
    }

    pub fn is_complete(&self) -> bool {
        self.answered != NEVER
    }

    /// Real-time order, in which an unanswered write responds at the end of its era.
    pub fn precedes(&self, later: &Op) -> bool {
        self.answered < later.invoked || self.era() < later.era()
    }

    /// Is this a write that must be durable, if its era's last flush was invoked at `flushed`?
    pub fn is_required(&self, model: Model, flushed: Line) -> bool {
        let durable = if model == Model::Linux { flag::FUA } else { flag::FUA | flag::PREFLUSH };
        self.is_write() && (self.answered < flushed || self.is_complete() && self.has(durable))
    }

    /// Would keeping this write flush more than a flush invoked at `flushed` does?
    pub fn flushes_beyond(&self, flushed: Line) -> bool {
        self.has(flag::PREFLUSH) && self.invoked > flushed
    }
}

/// Splits one block's operations, in order of invocation, at the crashes.
pub(crate) fn eras(ops: &[Op]) -> impl Iterator<Item = &[Op]> {
    ops.chunk_by(|a, b| a.era() == b.era())
}

/// The reads of an era that may see what it started from: no write precedes them.
pub(crate) fn early_reads(era: &[Op]) -> impl Iterator<Item = &Op> {
    let mut overwritten = NEVER;
    era.iter()
        .take_while(move |op| {
            if op.is_write() {
                overwritten = overwritten.min(op.answered);
            }
            op.invoked < overwritten
        })
        .filter(|op| op.is_read())
}
