//! What a trace's requests add up to.

mod exposure;
mod extents;

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::selection::Selection;
use super::{Event, Format, Input, Op, Outcome, Request, Summary, Tally, What};
use crate::{Monitor, ReadError};
use exposure::{Exposure, Tracker};
use extents::Extents;

#[derive(Debug, Serialize)]
pub struct Stats {
    pub summary: Summary,
    /// At least one.
    pub devices: Vec<DeviceStats>,
}

#[derive(Debug, Default, Serialize)]
pub struct DeviceStats {
    pub device: String,
    pub reads: u64,
    /// Those that carry data.
    pub writes: u64,
    /// With the `preflush` writes.
    pub flushes: u64,
    pub fua_writes: u64,
    pub discards: u64,
    pub zeroes: u64,
    pub marks: u64,
    pub crashes: u64,
    pub bytes_read: u128,
    pub bytes_written: u128,
    pub bytes_discarded: u128,
    pub seconds: Option<f64>,
    pub exposure: Exposure,
    pub never_flushed: Tally,
    pub failed_flushes: Tally,
    pub failed_writes: Tally,
    pub overlapping_writes: Tally,
    pub unanswered: u64,
    pub warnings: Vec<String>,
}

/// Each device's plot has at most about `2 * points` points.
pub fn stats(
    input: Input,
    device: Option<String>,
    points: usize,
    monitor: &Arc<Monitor>,
) -> Result<Stats, ReadError> {
    let mut selection = Selection::new(device.as_slice());
    let mut counters: Vec<Counter> = Vec::new();
    let summary = super::read(input, monitor, &mut |event, summary| {
        if selection.has(event, summary) {
            counters.resize_with(summary.devices.len(), || Counter::new(points));
            counters[event.device].add(event);
        }
    })?;
    selection.require_known(&summary)?;
    let unnamed = [String::new()];
    let names = if summary.devices.is_empty() { &unnamed[..] } else { &summary.devices };
    counters.resize_with(names.len(), || Counter::new(points));
    let chosen = names.iter().zip(counters).filter(|(name, _)| selection.takes(name));
    let devices = chosen.map(|(name, counter)| counter.finish(name, summary.format)).collect();
    Ok(Stats { summary, devices })
}

struct Counter {
    stats: DeviceStats,
    tracker: Tracker,
    /// For each flush in flight, the epoch that it covers.
    flushing: HashMap<u64, u64>,
    writing: Extents,
}

impl Counter {
    fn new(points: usize) -> Self {
        let (stats, flushing, writing) = Default::default();
        Counter { stats, tracker: Tracker::new(points), flushing, writing }
    }

    fn add(&mut self, event: &Event) {
        let Event { at, what, .. } = *event;
        at.time.into_iter().for_each(|time| self.tracker.advance(time));
        match what {
            What::Start(id, request) => {
                self.count(request, 1);
                self.stats.unanswered += 1;
                if request.preflush {
                    self.flushing.insert(id, self.tracker.begin_flush());
                }
                if request.stores() && self.writing.claim(request.offset..request.end(), id) {
                    self.stats.overlapping_writes.add(1, at.place);
                }
            }
            What::End(id, request, outcome) => {
                self.stats.unanswered -= u64::from(outcome != Outcome::Unknown);
                if request.stores() {
                    self.writing.give_back(request.offset..request.end(), id);
                }
                let epoch = request.preflush.then(|| self.flushing.remove(&id)).flatten();
                match outcome {
                    Outcome::Ok => {
                        epoch.into_iter().for_each(|epoch| self.tracker.flushed(epoch, at));
                        if request.stores() {
                            self.tracker.written(request, at);
                        }
                    }
                    Outcome::Failed => {
                        self.stats.failed_flushes.add(request.preflush.into(), at.place);
                        self.stats.failed_writes.add(request.stores().into(), at.place);
                    }
                    Outcome::Requeued => self.count(request, -1),
                    Outcome::Unknown => {}
                }
            }
            What::Mark(_) => self.stats.marks += 1,
            What::Crash => {
                self.stats.crashes += 1;
                self.tracker.crash(at);
                (self.flushing, self.writing) = Default::default();
            }
        }
    }

    fn count(&mut self, request: Request, times: i64) {
        let stats = &mut self.stats;
        let add =
            |count: &mut u64, is_one| *count = count.wrapping_add_signed(times * i64::from(is_one));
        add(&mut stats.flushes, request.preflush);
        add(&mut stats.fua_writes, request.fua && request.op == Op::Write);
        add(&mut stats.zeroes, request.op == Op::Zero);
        let (count, bytes) = match request.op {
            Op::Read => (&mut stats.reads, &mut stats.bytes_read),
            Op::Write => (&mut stats.writes, &mut stats.bytes_written),
            Op::Discard => (&mut stats.discards, &mut stats.bytes_discarded),
            Op::Zero | Op::Flush => return,
        };
        add(count, true);
        *bytes = bytes.wrapping_add_signed(i128::from(times) * i128::from(request.length));
    }

    fn finish(mut self, name: &str, format: Format) -> DeviceStats {
        let mut stats = DeviceStats {
            device: name.into(),
            seconds: self.tracker.seconds(),
            exposure: self.tracker.finish(),
            never_flushed: self.tracker.never_flushed,
            ..self.stats
        };
        let unflushed = match stats.flushes + stats.fua_writes {
            0 => {
                "the trace has no flush and no FUA, which is safe only without a volatile cache; \
                  writes never flushed"
            }
            _ => "writes never flushed",
        };
        for (tally, what) in [
            (stats.never_flushed, unflushed),
            (stats.failed_flushes, "failed flushes"),
            (stats.failed_writes, "failed writes"),
            (stats.overlapping_writes, "writes that overlap another in flight, so either may win"),
        ] {
            stats.warnings.extend(tally.tell(what, format));
        }
        if stats.unanswered > 0 {
            stats.warnings.push(format!("requests never answered: {}", stats.unanswered));
        }
        stats
    }
}
