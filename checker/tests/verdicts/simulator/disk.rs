//! An honest disk that is as unhelpful as it may be: a crash keeps any allowed write of a block,
//! and a flush covers nothing that it need not.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, RngExt};

use crate::event::Value;

/// `None` is a wildcard.
pub type Content = Option<Value>;

pub struct Disk {
    /// What each block held when the era began.
    medium: Vec<Content>,
    /// The era's writes to each block, in the order in which they took effect.
    cache: BTreeMap<u64, Vec<CachedWrite>>,
    /// Writes that were answered before this line are flushed.
    flushed_before: usize,
    /// The blocks whose survivor had to survive, and has not been read since.
    owed: BTreeSet<u64>,
    pub tally: Tally,
}

/// What really happened, counted block by block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub durable_writes_read_back: usize,
    pub unflushed_writes_lost: usize,
}

struct CachedWrite {
    id: u64,
    content: Content,
    answered_at: Option<usize>,
    forced: bool,
}

impl Disk {
    pub fn new(medium: Vec<Content>) -> Self {
        Self {
            medium,
            cache: BTreeMap::new(),
            flushed_before: 0,
            owed: BTreeSet::new(),
            tally: Tally::default(),
        }
    }

    pub fn read(&mut self, block: u64) -> &Content {
        let newest = self.cache.get(&block).and_then(|writes| writes.last());
        if newest.is_none() && self.owed.remove(&block) {
            self.tally.durable_writes_read_back += 1;
        }
        newest.map_or(&self.medium[block as usize], |write| &write.content)
    }

    pub fn write(&mut self, id: u64, block: u64, content: Content) {
        let write = CachedWrite { id, content, answered_at: None, forced: false };
        self.cache.entry(block).or_default().push(write);
    }

    /// Notes that a write was answered. A `forced` one is durable without a flush.
    pub fn acknowledge(&mut self, id: u64, block: u64, line: usize, forced: bool) {
        let mut writes = self.cache.get_mut(&block).into_iter().flatten();
        let write = writes.rfind(|write| write.id == id).expect("the write took effect");
        write.answered_at = Some(line);
        write.forced = forced;
    }

    pub fn flush(&mut self, invoked_at: usize) {
        self.flushed_before = self.flushed_before.max(invoked_at);
    }

    /// Empties the cache. The blocks of request `lucky` keep that request's data.
    pub fn crash(&mut self, lucky: Option<u64>, rng: &mut impl Rng) {
        for (block, mut writes) in std::mem::take(&mut self.cache) {
            let last_required = writes.iter().rposition(|write| {
                write.forced || write.answered_at.is_some_and(|line| line < self.flushed_before)
            });
            let reach_the_medium = match writes.iter().position(|write| Some(write.id) == lucky) {
                Some(index) => index + 1,
                None => rng.random_range(last_required.map_or(0, |index| index + 1)..=writes.len()),
            };
            let lost = writes.drain(reach_the_medium..).filter(|write| write.answered_at.is_some());
            self.tally.unflushed_writes_lost += lost.count();
            if let Some(survivor) = writes.pop() {
                self.medium[block as usize] = survivor.content;
                if last_required == Some(writes.len()) {
                    self.owed.insert(block);
                } else {
                    self.owed.remove(&block);
                }
            }
        }
    }
}
