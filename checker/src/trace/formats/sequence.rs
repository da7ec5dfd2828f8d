//! Each processor numbers the events of each device from 1. The kernel gives no number to an event
//! that it drops, so a gap shows only what was lost later.

use foldhash::HashMap;

use crate::trace::{Summary, Tally};

const MAX_COUNTERS: usize = 1 << 16;
const REMEMBERED: usize = 32;

#[derive(Default)]
pub(super) struct Sequences {
    counters: HashMap<(u32, u32), Counter>,
    /// For each processor, how many events fitted no counter. Each may fill a gap.
    strays: HashMap<u32, u32>,
    missing: Tally,
    before_start: Tally,
    repeated: Tally,
    restarted: Tally,
}

struct Counter {
    last: u32,
    /// The times of the latest events, by their numbers.
    times: [u64; REMEMBERED],
}

#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub device: u32,
    pub cpu: u32,
    pub number: u32,
    pub time: u64,
}

impl Sequences {
    /// False if the event is a copy of an earlier one.
    pub fn is_new(&mut self, stamp: Stamp, place: u64) -> Result<bool, String> {
        if self.counters.len() > MAX_COUNTERS || self.strays.len() > MAX_COUNTERS {
            return Err(format!("more than {MAX_COUNTERS} pairs of a device and a processor"));
        }
        let mut gaps = &mut self.missing;
        let counter = self.counters.entry((stamp.device, stamp.cpu)).or_insert_with(|| {
            gaps = &mut self.before_start;
            Counter { last: 0, times: [u64::MAX; REMEMBERED] }
        });
        let time = &mut counter.times[stamp.number as usize % REMEMBERED];
        let step = stamp.number.wrapping_sub(counter.last) as i32;
        if step <= 0 && *time == stamp.time {
            self.repeated.add(1, place);
            return Ok(false);
        }
        if step <= 0 {
            self.restarted.add(1, place);
        } else if step > 1 {
            let strays = self.strays.entry(stamp.cpu).or_default();
            let filled = (*strays).min(step as u32 - 1);
            *strays -= filled;
            gaps.add((step as u32 - 1 - filled).into(), place);
        }
        (counter.last, *time) = (stamp.number, stamp.time);
        Ok(true)
    }

    /// blkparse prints a remap under the device that it leads to, which may be a partition of the
    /// one that numbered it.
    pub fn remap(&mut self, stamp: Stamp, place: u64) -> Result<(), String> {
        let last = self.counters.get(&(stamp.device, stamp.cpu)).map(|counter| counter.last);
        if last.is_some_and(|last| stamp.number.wrapping_sub(last) <= 1) {
            return self.is_new(stamp, place).map(drop);
        }
        if self.strays.len() <= MAX_COUNTERS {
            let strays = self.strays.entry(stamp.cpu).or_default();
            *strays = strays.saturating_add(1);
        }
        Ok(())
    }

    pub fn finish(self, summary: &mut Summary) {
        let format = summary.format;
        for (tally, what) in [
            (self.missing, "events lost or filtered out, as their sequence numbers show"),
            (self.restarted, "sequence numbers that go back, as if traces were joined"),
        ] {
            tally.tell(what, format).into_iter().for_each(|warning| summary.lost(warning));
        }
        let excerpt = "events missing before the first of a processor";
        summary.warnings.extend(self.before_start.tell(excerpt, format));
        summary.warnings.extend(self.repeated.tell("repeated events, counted once", format));
    }
}
