//! Two traces on two clocks, tied together by their writes.
//!
//! A write that was acknowledged above before another began must precede it below too. That leaves
//! an earliest and a latest place for each, and the true one lies between. A promise was made
//! before any later write arrived below, so those arrivals are its deadline.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::addresses::{Piece, Segments};
use super::timeline::{Instant, NEVER, Span, Timeline};
use super::{Promise, Reading, Readings};

/// The clocks' rates may differ by one part in this many.
const DRIFT: i128 = 100;
/// nbdkit's times are whole microseconds.
const SLACK: i128 = 2_000;

pub(super) struct Aligned {
    pub readings: Readings,
    pub uses_times: bool,
    /// Most writes took longer below than above, which cannot be.
    pub looks_swapped: bool,
}

/// The error is the first write above that has no place below.
pub(super) fn align(
    above: &Timeline,
    below: &Timeline,
    promises: &[Promise],
    segments: &Segments,
) -> Result<Aligned, usize> {
    let writes = &above.writes[..];
    let mut by_ack: Vec<_> = (0..writes.len()).collect();
    by_ack.sort_unstable_by_key(|&write| Reverse(writes[write].acked));
    let forwards = |floor| earliest(writes, segments, floor);
    let backwards = |ceiling| latest(writes, &by_ack, segments, ceiling);
    let end = |pieces: &[Piece]| pieces.iter().map(|piece| piece.invoked + 1).max().unwrap_or(0);
    let start = |arrivals: &[Instant]| arrivals.iter().copied().min().unwrap_or(0);
    let (soonest, last) = (forwards(0)?, backwards(NEVER)?);

    // The trace below may hold much else, such as a mkfs. These are the first and the last of its
    // shortest stretches that hold all of the one above. As a rule they are the same.
    let first_arrivals = backwards(end(&soonest))?;
    let last_pieces = forwards(start(&last))?;
    let last_arrivals = backwards(end(&last_pieces))?;
    let stretches =
        [(forwards(start(&first_arrivals))?, first_arrivals), (last_pieces, last_arrivals)];

    let are_timed = above.is_timed && below.is_timed;
    let uses_times = are_timed
        && stretches.iter().all(|(pieces, arrivals)| {
            let deadlines = Deadlines::new(writes, arrivals, true);
            writes.iter().zip(pieces).all(|(write, piece)| piece.acked <= deadlines.of(write.acked))
        });
    let is_slower = |(write, piece): &(&Span, &Piece)| {
        piece.acked.saturating_sub(piece.invoked) > write.acked - write.invoked + SLACK as u64
    };
    let slower = writes.iter().zip(&stretches[0].0).filter(is_slower).count();

    let reading =
        |pieces: &[Piece], arrivals: &[Instant], of: fn(&Deadlines, Instant) -> Instant| {
            let deadlines = Deadlines::new(writes, arrivals, uses_times);
            Reading {
                durable: pieces.iter().map(|piece| piece.durable).collect(),
                deadlines: promises.iter().map(|each| of(&deadlines, each.span.acked)).collect(),
            }
        };
    let likely = stretches.iter().map(|(p, arrivals)| reading(p, arrivals, |d, at| d.likely(at)));
    let kindest = reading(&soonest, &last, |deadlines, at| deadlines.of(at));
    Ok(Aligned {
        readings: Readings { kindest, likely: likely.collect() },
        uses_times,
        looks_swapped: are_timed && 2 * slower > writes.len(),
    })
}

fn earliest(writes: &[Span], segments: &Segments, mut floor: Instant) -> Result<Vec<Piece>, usize> {
    let mut in_flight = BinaryHeap::new();
    let place = |(index, write): (usize, &Span)| {
        while let Some(&Reverse((acked, done_below))) = in_flight.peek()
            && acked < write.invoked
        {
            floor = floor.max(done_below);
            in_flight.pop();
        }
        let piece = segments.earliest(index, floor).ok_or(index)?;
        in_flight.push(Reverse((write.acked, piece.acked.max(piece.invoked + 1))));
        Ok(piece)
    };
    writes.iter().enumerate().map(place).collect()
}

fn latest(
    writes: &[Span],
    by_ack: &[usize],
    segments: &Segments,
    mut ceiling: Instant,
) -> Result<Vec<Instant>, usize> {
    let mut arrivals = vec![0; writes.len()];
    let mut in_flight = BinaryHeap::new();
    for &index in by_ack {
        while let Some(&(invoked, arrival)) = in_flight.peek()
            && invoked > writes[index].acked
        {
            ceiling = ceiling.min(arrival);
            in_flight.pop();
        }
        arrivals[index] = segments.latest(index, ceiling).ok_or(index)?;
        in_flight.push((writes[index].invoked, arrivals[index]));
    }
    Ok(arrivals)
}

/// For a moment above, the latest that it can be below.
struct Deadlines<'a> {
    writes: &'a [Span],
    arrivals: &'a [Instant],
    /// Over each write and all later ones: the first arrival, and the least lead of the clock below.
    later: Vec<(Instant, i128)>,
    uses_times: bool,
}

impl<'a> Deadlines<'a> {
    fn new(writes: &'a [Span], arrivals: &'a [Instant], uses_times: bool) -> Self {
        let mut later = vec![(NEVER, i128::MAX); writes.len()];
        let mut least = (NEVER, i128::MAX);
        for index in (0..writes.len()).rev() {
            let lead = i128::from(arrivals[index]) - slowed(writes[index].invoked);
            least = (least.0.min(arrivals[index]), least.1.min(lead));
            later[index] = least;
        }
        Deadlines { writes, arrivals, later, uses_times }
    }

    /// Only later writes count, so this holds even if the clock above stood still for a while.
    fn of(&self, moment: Instant) -> Instant {
        match self.later.get(self.writes.partition_point(|write| write.invoked < moment)) {
            None => NEVER,
            Some(&(arrival, _)) if !self.uses_times => arrival,
            Some(&(arrival, lead)) => arrival.min(clamp(slowed(moment) + lead + SLACK)),
        }
    }

    /// After the last write, it trusts the clock above to have kept going.
    fn likely(&self, moment: Instant) -> Instant {
        match (self.of(moment), self.writes.last(), self.arrivals.last()) {
            (NEVER, Some(write), Some(&arrival)) if self.uses_times => {
                let since = i128::from(moment - write.invoked);
                clamp(i128::from(arrival) + since + since / DRIFT + SLACK)
            }
            (deadline, ..) => deadline,
        }
    }
}

fn slowed(moment: Instant) -> i128 {
    i128::from(moment) - i128::from(moment) / DRIFT
}

fn clamp(moment: i128) -> Instant {
    moment.clamp(0, (NEVER - 1).into()) as Instant
}
