//! How much acknowledged data a power cut would put at risk, moment by moment.
//!
//! A write is at risk from its acknowledgement until a flush that began after that has ended, or a
//! FUA write has replaced it. Bytes that are written twice count once.

use std::collections::VecDeque;

use serde::Serialize;

use super::extents::Extents;
use crate::trace::{At, Request, Tally};

/// Beyond this many, ranges are only added up. That bounds the memory.
const MOST_RANGES: usize = 1 << 18;
const MOST_EPOCHS: usize = 1 << 12;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Exposure {
    pub peak_bytes: u64,
    pub peak_at: Option<u64>,
    /// These three need a trace with times.
    pub mean_bytes: Option<f64>,
    pub seconds_at_risk: Option<f64>,
    /// The longest that a write waited to be flushed, or had waited when the trace ended.
    pub longest_seconds: Option<f64>,
    pub bytes_at_end: u64,
    /// False if some bytes may have been counted twice.
    pub exact: bool,
    /// Places, each with the bytes at risk from there on.
    pub plot: Vec<(u64, u64)>,
}

/// The writes that were acknowledged between the starts of two flushes.
struct Epoch {
    number: u64,
    since: At,
    writes: u64,
    /// Bytes that are no longer in `Tracker::dirty`.
    spilled: u64,
}

#[derive(Default)]
pub(super) struct Tracker {
    dirty: Extents,
    spilled: u64,
    has_spilled: bool,
    epochs: VecDeque<Epoch>,
    /// How many flushes have begun.
    epoch: u64,
    plot: Plot,
    peak: (u64, Option<u64>),
    /// The first and the latest time.
    span: Option<(u64, u64)>,
    byte_nanoseconds: f64,
    at_risk: u64,
    longest: u64,
    pub never_flushed: Tally,
}

impl Tracker {
    pub fn new(points: usize) -> Self {
        Tracker { plot: Plot { most: points, stride: 1, ..Plot::default() }, ..Tracker::default() }
    }

    fn bytes(&self) -> u64 {
        self.dirty.bytes.saturating_add(self.spilled)
    }

    pub fn advance(&mut self, time: u64) {
        let (first, before) = self.span.unwrap_or((time, time));
        let step = time.saturating_sub(before);
        self.span = Some((first, before + step));
        self.byte_nanoseconds += self.bytes() as f64 * step as f64;
        self.at_risk += if self.bytes() > 0 { step } else { 0 };
        if let Some(since) = self.epochs.front().and_then(|oldest| oldest.since.time) {
            self.longest = self.longest.max(time.saturating_sub(since));
        }
    }

    /// Returns what to pass to `flushed`.
    pub fn begin_flush(&mut self) -> u64 {
        self.epoch += 1;
        self.epoch - 1
    }

    pub fn flushed(&mut self, epoch: u64, at: At) {
        if self.epochs.front().is_some_and(|oldest| oldest.number <= epoch) {
            let done = self.epochs.partition_point(|each| each.number <= epoch);
            self.epochs.drain(..done);
            if self.spilled > 0 {
                self.spilled =
                    self.epochs.iter().fold(0, |sum, each| each.spilled.saturating_add(sum));
            }
            self.dirty.release_owners_up_to(epoch);
            self.changed(at);
        }
    }

    pub fn written(&mut self, request: Request, at: At) {
        if request.fua {
            if self.dirty.release(request.offset..request.end()) {
                self.changed(at);
            }
            return;
        }
        // Only flushes that fail or never end leave too many. Joining two overstates the risk.
        if self.epochs.back().is_none_or(|latest| latest.number < self.epoch)
            && self.epochs.len() < MOST_EPOCHS
        {
            self.epochs.push_back(Epoch { number: 0, since: at, writes: 0, spilled: 0 });
        }
        let latest = self.epochs.back_mut().expect("one was just added");
        (latest.number, latest.writes) = (self.epoch, latest.writes + 1);
        self.dirty.claim(request.offset..request.end(), self.epoch);
        if self.dirty.len() > MOST_RANGES {
            let bytes = std::mem::take(&mut self.dirty).bytes;
            latest.spilled = latest.spilled.saturating_add(bytes);
            (self.spilled, self.has_spilled) = (self.spilled.saturating_add(bytes), true);
        }
        self.changed(at);
    }

    /// After a crash, nothing is at risk any more: it is either lost or safe.
    pub fn crash(&mut self, at: At) {
        self.give_up();
        self.flushed(u64::MAX, at);
    }

    fn give_up(&mut self) {
        self.epochs
            .iter()
            .for_each(|epoch| self.never_flushed.add(epoch.writes, epoch.since.place));
    }

    fn changed(&mut self, at: At) {
        let bytes = self.bytes();
        if bytes == 0 {
            self.epochs.clear();
        }
        if bytes > self.peak.0 {
            self.peak = (bytes, Some(at.place));
        }
        self.plot.add((at.place, bytes));
    }

    /// The first and the last time, in seconds apart.
    pub fn seconds(&self) -> Option<f64> {
        self.span.map(|(first, last)| (last - first) as f64 / 1e9)
    }

    pub fn finish(&mut self) -> Exposure {
        self.give_up();
        let timed = |value: f64| self.span.map(|_| value);
        let nanoseconds = self.span.map_or(0, |(first, last)| last - first).max(1);
        Exposure {
            peak_bytes: self.peak.0,
            peak_at: self.peak.1,
            mean_bytes: timed(self.byte_nanoseconds / nanoseconds as f64),
            seconds_at_risk: timed(self.at_risk as f64 / 1e9),
            longest_seconds: timed(self.longest as f64 / 1e9),
            bytes_at_end: self.bytes(),
            exact: !self.has_spilled,
            plot: std::mem::take(&mut self.plot).finish(),
        }
    }
}

/// A bounded number of points. Where it must thin them out, it keeps the peaks.
#[derive(Default)]
struct Plot {
    most: usize,
    points: Vec<(u64, u64)>,
    /// How many changes make a group, of which the highest and the last are kept.
    stride: u64,
    in_group: u64,
    group: [(u64, u64); 2],
}

impl Plot {
    fn add(&mut self, point: (u64, u64)) {
        if self.most == 0 {
            return;
        }
        let is_highest = self.in_group == 0 || point.1 > self.group[0].1;
        self.group = [if is_highest { point } else { self.group[0] }, point];
        self.in_group += 1;
        if self.in_group == self.stride {
            self.points.extend(self.group);
            self.in_group = 0;
        }
        if self.points.len() > 2 * self.most {
            let highest = |four: &[(u64, u64)]| *four.iter().max_by_key(|p| p.1).expect("some");
            let thinned =
                self.points.chunks(4).flat_map(|four| [highest(four), four[four.len() - 1]]);
            (self.points, self.stride) = (thinned.collect(), 2 * self.stride);
        }
    }

    fn finish(mut self) -> Vec<(u64, u64)> {
        self.points.extend(self.group.iter().filter(|_| self.in_group > 0));
        self.points.dedup();
        self.points
    }
}
