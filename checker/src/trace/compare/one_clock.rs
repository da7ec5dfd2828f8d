//! Two traces on one clock: a promise above must have been kept below by the time it was made.

use super::addresses::Segments;
use super::timeline::{Instant, NEVER, Timeline};
use super::{Promise, Reading, Readings};

/// How the clock above reads below.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub ahead: i64,
    /// How far off that may be.
    pub slack: u64,
}

impl Clock {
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
    let clock = Clock { ahead: clock.ahead.wrapping_neg(), slack: 0 };
    let segments = Segments::new(&below.writes, above, shift.wrapping_neg()).ok().flatten();
    segments.is_some_and(|segments| by_address(below, above, &[], &segments, clock).is_some())
}

/// Without addresses, any flush or FUA write below may be what made a write durable.
pub(super) fn by_time(
    above: &Timeline,
    below: &Timeline,
    promises: &[Promise],
    clock: Clock,
) -> Readings {
    let barriers = below.flush_and_fua_barriers();
    let starts = || above.writes.iter().map(|write| clock.not_before(write.invoked));
    let worst: Vec<_> = starts().map(|start| barriers.first_end_after(start)).collect();
    let best = starts().zip(&worst).map(|(start, &end)| if start < below.first { 0 } else { end });
    readings(best.collect(), worst, below, promises, clock)
}

fn readings(
    best: Vec<Instant>,
    worst: Vec<Instant>,
    below: &Timeline,
    promises: &[Promise],
    clock: Clock,
) -> Readings {
    let deadlines: Vec<_> = promises.iter().map(|each| clock.not_after(each.span.acked)).collect();
    let seen = deadlines.iter().map(|&due| if due > below.last { NEVER } else { due }).collect();
    Readings {
        kindest: Reading { durable: best, deadlines: seen },
        likely: vec![Reading { durable: worst, deadlines }],
    }
}
