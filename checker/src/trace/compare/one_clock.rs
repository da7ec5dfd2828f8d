//! Two traces on one clock: a promise above must have been kept below by the time it was made.

use super::addresses::Segments;
use super::timeline::{Instant, NEVER, Timeline};
use super::{Layer, Promise, Reading, Readings};
use crate::trace::Format;

/// Two blktraces that put the kernel's start within this many nanoseconds are of one boot.
const ONE_BOOT: u64 = 10_000_000;
/// Times of day are rounded, or taken a little apart from the kernel's own.
const SLACK: u64 = 20_000;
/// A blktrace notes the time of day only once, and may have been interrupted just then.
const DOUBT: u64 = 20_000_000;

/// How the clock above reads below.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    ahead: i64,
    /// How far off that is likely to be, and how much further it can be.
    slack: u64,
    doubt: u64,
}

impl Clock {
    pub fn shared(
        above: &Timeline,
        below: &Timeline,
        layer: &Layer,
    ) -> Result<Option<Self>, String> {
        let (upper, lower) = (&above.summary, &below.summary);
        let are_timed = above.is_timed && below.is_timed;
        let walls = upper.to_wall_clock.zip(lower.to_wall_clock).filter(|_| are_timed);
        let kernels = [upper, lower].iter().filter(|side| side.origin == Format::Blktrace).count();
        let is_one_boot = kernels == 2 && walls.is_some_and(|(a, b)| a.abs_diff(b) < ONE_BOOT);
        let ahead = upper.subtracted.wrapping_sub(lower.subtracted) as i64;
        if is_one_boot || layer.same_file && are_timed {
            return Ok(Some(Clock { ahead, slack: 0, doubt: 0 }));
        }
        if !layer.same_machine {
            return Ok(None);
        }
        let (a, b) = walls.ok_or(
            "--same-machine needs times of day, which only a binary blktrace and nbdkit's log have",
        )?;
        let doubt = if kernels > 0 { DOUBT } else { 0 };
        Ok(Some(Clock { ahead: ahead.wrapping_add(a).wrapping_sub(b), slack: SLACK, doubt }))
    }

    pub fn is_sure(self) -> bool {
        self.doubt == 0
    }

    fn at_its_kindest(self) -> Clock {
        Clock { slack: self.slack + self.doubt, ..self }
    }

    fn not_before(self, above: Instant) -> Instant {
        above.saturating_add_signed(self.ahead).saturating_sub(self.slack)
    }

    fn not_after(self, above: Instant) -> Instant {
        above.saturating_add_signed(self.ahead).saturating_add(self.slack)
    }
}

/// `None` unless each write above was carried out below before it was acknowledged.
pub(super) fn by_address(
    above: &Timeline,
    below: &Timeline,
    promises: &[Promise],
    segments: &Segments,
    clock: Clock,
) -> Option<Readings> {
    let flushes = below.flush_barriers();
    let (mut best, mut worst, mut any_found) = (Vec::new(), Vec::new(), false);
    for (index, write) in above.writes.iter().enumerate() {
        let (start, end) = (clock.not_before(write.invoked), clock.not_after(write.acked));
        let found = segments.earliest(index, start).filter(|piece| piece.acked <= end);
        any_found |= found.is_some();
        let (at_best, at_worst) = match found {
            Some(piece) => (piece.durable, piece.durable),
            None if start < below.first || end > below.last => (0, flushes.first_end_after(end)),
            None => return None,
        };
        best.push(at_best);
        worst.push(at_worst);
    }
    any_found.then(|| readings(best, worst, below, promises, clock))
}

/// Would the writes correspond, were the trace below the one above?
pub(super) fn looks_swapped(above: &Timeline, below: &Timeline, shift: i64, clock: Clock) -> bool {
    let clock = Clock { ahead: clock.ahead.wrapping_neg(), slack: 0, doubt: 0 };
    let segments = Segments::new(&below.writes, above, shift.wrapping_neg()).ok().flatten();
    segments.is_some_and(|segments| by_address(below, above, &[], &segments, clock).is_some())
}

/// Without addresses, any flush or FUA write below may be what made a write durable. But a
/// flush alone proves nothing, so a pass needs some write below that began in time and was covered.
pub(super) fn by_time(
    above: &Timeline,
    below: &Timeline,
    promises: &[Promise],
    clock: Clock,
) -> Readings {
    let barriers = below.flush_and_fua_barriers();
    let starts = |clock: Clock| above.writes.iter().map(move |w| clock.not_before(w.invoked));
    let writes = below.durable_writes();
    let worst = starts(clock).map(|start| writes.first_end_after(start));
    let best = starts(clock).zip(starts(clock.at_its_kindest())).map(|(start, soonest)| {
        if start < below.first { 0 } else { barriers.first_end_after(soonest) }
    });
    readings(best.collect(), worst.collect(), below, promises, clock)
}

fn readings(
    best: Vec<Instant>,
    worst: Vec<Instant>,
    below: &Timeline,
    promises: &[Promise],
    clock: Clock,
) -> Readings {
    let deadlines =
        |clock: Clock| promises.iter().map(move |each| clock.not_after(each.span.acked));
    let seen =
        deadlines(clock.at_its_kindest()).map(|due| if due > below.last { NEVER } else { due });
    Readings {
        kindest: Reading { durable: best, deadlines: seen.collect() },
        likely: vec![Reading { durable: worst, deadlines: deadlines(clock).collect() }],
    }
}
