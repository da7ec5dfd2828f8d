//! A history as it was read: requests, each paired with its response, and crashes.

use crate::Model;
use crate::op::{Line, NEVER, flag};
use crate::values::{Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Read,
    Write,
    Discard,
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Data {
    /// One value for every block.
    Same(Value),
    /// Where the blocks' values start in `History::lists`.
    Each(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Request {
    pub block: u64,
    pub count: u64,
    pub invoked: Line,
    /// The line of its `ok` or `fail`.
    pub ended: Line,
    pub data: Data,
    pub verb: Verb,
    pub flags: u8,
    pub failed: bool,
}

impl Request {
    pub fn answered(&self) -> Line {
        if self.failed { NEVER } else { self.ended }
    }

    /// Flushes touch no block, and a read that returned no value says nothing about one.
    pub fn touches_blocks(&self) -> bool {
        match self.verb {
            Verb::Flush => false,
            Verb::Read => self.data != Data::Same(Value::ANY),
            Verb::Write | Verb::Discard => true,
        }
    }
}

/// A complete flush, or the flush of a complete `preflush` write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flush {
    pub invoked: Line,
    pub answered: Line,
}

/// When each era's last flush was invoked, or 0.
pub(crate) fn last_invoked(flushes: &[Vec<Flush>]) -> Vec<Line> {
    flushes.iter().map(|era| era.last().map_or(0, |flush| flush.invoked)).collect()
}

pub(crate) const IMPORTED: &str =
    "this was imported from a trace, which cannot show what a read returned";

/// A well-formed history, ready to be checked.
#[derive(Default)]
pub struct History {
    pub(crate) block_size: Option<u64>,
    pub(crate) initial: Option<Value>,
    pub(crate) model: Option<Model>,
    /// It was made from a trace without reads or without data, so no verdict on it means anything.
    pub(crate) imported: bool,
    /// In order of invocation.
    pub(crate) requests: Vec<Request>,
    pub(crate) lists: Vec<Value>,
    pub(crate) crashes: Vec<Line>,
    pub(crate) values: Values,
    pub(crate) warnings: Vec<String>,
}

impl History {
    pub(crate) fn request(&self, invoked: Line) -> &Request {
        &self.requests[self.requests.partition_point(|request| request.invoked < invoked)]
    }

    /// Each request with the number of its era.
    pub(crate) fn requests_by_era(&self) -> impl Iterator<Item = (usize, &Request)> {
        let mut era = 0;
        self.requests.iter().map(move |request| {
            while self.crashes.get(era).is_some_and(|&crash| crash < request.invoked) {
                era += 1;
            }
            (era, request)
        })
    }

    /// The flushes of each era that ends in a crash, in order of invocation.
    pub(crate) fn flushes(&self) -> Vec<Vec<Flush>> {
        let mut flushes = vec![Vec::new(); self.crashes.len()];
        for (era, request) in
            self.requests_by_era().take_while(|&(era, _)| era < self.crashes.len())
        {
            if request.flags & flag::PREFLUSH != 0 && request.answered() != NEVER {
                flushes[era].push(Flush { invoked: request.invoked, answered: request.ended });
            }
        }
        flushes
    }

    /// The bytes that it takes to hold this history and to lay it out by block.
    pub(crate) fn footprint(&self) -> usize {
        const PER_OPERATION: usize = 24;
        const PER_CRASH: usize = 40;
        self.requests.len() * (size_of::<Request>() + PER_OPERATION)
            + self.lists.len() * (size_of::<Value>() + PER_OPERATION)
            + self.crashes.len() * PER_CRASH
            + self.values.footprint()
    }
}
