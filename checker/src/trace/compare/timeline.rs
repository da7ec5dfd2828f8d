//! One trace's writes and flushes, in memory.

use std::sync::Arc;

use foldhash::HashMap;

use crate::trace::selection::Selection;
use crate::trace::{Format, Input, Outcome, Request, Summary, What};
use crate::{Monitor, ReadError};

/// The trace's time in nanoseconds, nudged so that no two events of a device share one. A trace
/// without times just counts.
pub(super) type Instant = u64;
pub(super) const NEVER: Instant = Instant::MAX;

/// Times must leave room for sums.
const LATEST: Instant = 1 << 62;

/// A request that succeeded.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub request: Request,
    pub invoked: Instant,
    pub acked: Instant,
    pub place: u64,
    pub acked_place: u64,
}

pub(super) struct Timeline {
    pub summary: Summary,
    pub devices: usize,
    /// Both in order of invocation. A `preflush` write is in both.
    pub writes: Vec<Span>,
    pub flushes: Vec<Span>,
    pub is_timed: bool,
    pub first: Instant,
    pub last: Instant,
    pub first_unanswered: Instant,
    /// Every client has had its answers and left, so no flush is still to come.
    pub is_closed: bool,
}

impl Timeline {
    /// It ends at the first crash. `option` is how a user names a device.
    pub fn read(
        input: Input,
        devices: &[String],
        option: &str,
        monitor: &Arc<Monitor>,
    ) -> Result<Timeline, ReadError> {
        let mut selection = Selection::new(devices);
        let (mut writes, mut flushes, mut clocks) = (Vec::new(), Vec::new(), Vec::new());
        let mut in_flight: HashMap<u64, (Instant, u64)> = HashMap::default();
        let (mut is_timed, mut first, mut crash) = (true, NEVER, None);
        let mut summary = crate::trace::read(input, monitor, &mut |event, summary| {
            if crash.is_some() || !selection.has(event, summary) {
                return;
            }
            clocks.resize(summary.devices.len(), 0);
            let now = event.at.time.unwrap_or(0).min(LATEST).max(clocks[event.device] + 1);
            match event.what {
                What::Mark(_) => return,
                What::Crash => return crash = Some(event.at.place),
                What::Start(id, request) if request.stores() || request.preflush => {
                    in_flight.insert(id, (now, event.at.place));
                }
                What::Start(..) | What::End(.., Outcome::Unknown) => {}
                What::End(id, request, outcome) => {
                    if let (Some((invoked, place)), Outcome::Ok) = (in_flight.remove(&id), outcome)
                    {
                        let acked_place = event.at.place;
                        let span = Span { request, invoked, acked: now, place, acked_place };
                        writes.extend(request.stores().then_some(span));
                        flushes.extend(request.preflush.then_some(span));
                    }
                }
            }
            (clocks[event.device], first) = (now, first.min(now));
            is_timed &= event.at.time.is_some();
        })?;
        selection.require_choice(&summary, option)?;
        if let Some(place) = crash {
            summary.warnings.push(format!("all after the crash at line {place} is left out"));
        }
        let (since, until) = summary.recording.unwrap_or((NEVER, 0));
        let until = if crash.is_some() { 0 } else { until.min(LATEST) };
        writes.sort_unstable_by_key(|span| span.invoked);
        flushes.sort_unstable_by_key(|span| span.invoked);
        let has_ended = crash.is_none() && in_flight.is_empty() && !summary.truncated;
        Ok(Timeline {
            is_closed: has_ended && summary.origin == Format::NbdkitLog,
            devices: summary.devices.iter().filter(|device| selection.takes(device)).count(),
            summary,
            writes,
            flushes,
            is_timed,
            first: first.min(since),
            last: clocks.into_iter().fold(until, Instant::max),
            first_unanswered: in_flight.values().map(|flight| flight.0).min().unwrap_or(NEVER),
        })
    }

    /// A layer takes time, so its two sides never agree in every moment.
    pub fn is_copy_of(&self, other: &Timeline) -> bool {
        fn moments(timeline: &Timeline) -> impl Iterator<Item = [u64; 4]> {
            let zero = timeline.writes.first().map_or(0, |write| write.invoked);
            timeline.writes.iter().chain(&timeline.flushes).map(move |span| {
                let Request { offset, length, .. } = span.request;
                [offset, length, span.invoked.wrapping_sub(zero), span.acked.wrapping_sub(zero)]
            })
        }
        self.is_timed && other.is_timed && moments(self).eq(moments(other))
    }

    /// When each write became durable, were it never overwritten.
    pub fn durable(&self) -> Vec<Instant> {
        let flushes = self.flush_barriers();
        let durable = |write: &Span| match write.request.fua {
            true => write.acked,
            false => flushes.first_end_after(write.acked),
        };
        self.writes.iter().map(durable).collect()
    }

    pub fn flush_barriers(&self) -> Barriers {
        // A blktrace does not say which of the flushes in flight has completed.
        let is_anonymous = matches!(self.summary.origin, Format::Blktrace | Format::Blkparse);
        let began = |flush: &Span| match is_anonymous {
            true => {
                self.flushes.partition_point(|other| other.invoked < flush.acked).checked_sub(1)
            }
            false => None,
        };
        let began =
            |flush: &Span| began(flush).map_or(flush.invoked, |at| self.flushes[at].invoked);
        Barriers::new(self.flushes.iter().map(|flush| (began(flush), flush.acked)).collect())
    }

    /// From the start of each write until it became durable.
    pub fn durable_writes(&self) -> Barriers {
        Barriers::new(self.writes.iter().map(|write| write.invoked).zip(self.durable()).collect())
    }

    pub fn flush_and_fua_barriers(&self) -> Barriers {
        let all = self.flushes.iter().chain(self.writes.iter().filter(|write| write.request.fua));
        Barriers::new(all.map(|span| (span.invoked, span.acked)).collect())
    }
}

/// In order of their starts, each with the earliest end of it and all later ones.
pub(super) struct Barriers(Vec<(Instant, Instant)>);

impl Barriers {
    fn new(mut intervals: Vec<(Instant, Instant)>) -> Self {
        intervals.sort_unstable();
        for at in (1..intervals.len()).rev() {
            intervals[at - 1].1 = intervals[at - 1].1.min(intervals[at].1);
        }
        Barriers(intervals)
    }

    /// The earliest end of one that began at `start` or later.
    pub fn first_end_after(&self, start: Instant) -> Instant {
        self.0.get(self.0.partition_point(|barrier| barrier.0 < start)).map_or(NEVER, |b| b.1)
    }
}
