//! Disjoint ranges of bytes, each with the number of what claimed it last.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Extents {
    /// From a range's start to its end and its owner.
    ranges: BTreeMap<u64, (u64, u64)>,
    pub bytes: u64,
}

impl Extents {
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// True if any of it had an owner.
    pub fn claim(&mut self, range: Range<u64>, owner: u64) -> bool {
        let was_owned = self.release(range.clone());
        self.bytes += range.end - range.start;
        // Without this, a long run of sequential writes would take an entry each.
        match self.ranges.range_mut(..range.start).next_back() {
            Some((_, last)) if *last == (range.start, owner) => last.0 = range.end,
            _ if range.is_empty() => {}
            _ => _ = self.ranges.insert(range.start, (range.end, owner)),
        }
        was_owned
    }

    /// True if any of it had an owner.
    pub fn release(&mut self, range: Range<u64>) -> bool {
        let before = self.bytes;
        while let Some((&start, &(end, owner))) = self.ranges.range(..range.end).next_back()
            && end > range.start
            && !range.is_empty()
        {
            match start < range.start {
                true => self.ranges.insert(start, (range.start, owner)),
                false => self.ranges.remove(&start),
            };
            if end > range.end {
                self.ranges.insert(range.end, (end, owner));
            }
            self.bytes -= end.min(range.end) - start.max(range.start);
        }
        self.bytes < before
    }

    /// Releases what `owner` has left of a range that it claimed.
    pub fn give_back(&mut self, range: Range<u64>, owner: u64) {
        let mut from = range.start;
        while let Some((&start, &(end, _))) =
            self.ranges.range(from..range.end).find(|(_, (_, its))| *its == owner)
        {
            self.ranges.remove(&start);
            self.bytes -= end - start;
            from = end.min(range.end);
        }
    }

    pub fn release_owners_up_to(&mut self, last: u64) {
        self.ranges.retain(|start, &mut (end, owner)| {
            self.bytes -= if owner <= last { end - start } else { 0 };
            owner > last
        });
    }
}
