//! Where the writes above landed below.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::timeline::{Instant, Span, Timeline};

/// About 1.5 GB.
const MOST_PIECES: usize = 1 << 26;

/// What the layer may add to each address, the likeliest first.
pub(super) fn likely_shifts(above: &[Span], below: &[Span]) -> Vec<i64> {
    const LEAST_VOTES: u32 = 2;
    const LEAST_WRITES: usize = 16;
    // The lengths of two successive writes, and the distance between them, survive a shift.
    let unique_pairs = |writes: &[Span]| {
        let mut pairs: HashMap<_, Option<u64>> = HashMap::default();
        for pair in writes.windows(2) {
            let (a, b) = (pair[0].request, pair[1].request);
            let shape = (a.length, b.length, b.offset.wrapping_sub(a.offset));
            pairs.entry(shape).and_modify(|offset| *offset = None).or_insert(Some(a.offset));
        }
        pairs
    };
    let mut votes: HashMap<i64, u32> = HashMap::default();
    let lower = unique_pairs(below);
    for (shape, offset) in unique_pairs(above) {
        if let (Some(from), Some(Some(to))) = (offset, lower.get(&shape)) {
            *votes.entry(to.wrapping_sub(from) as i64).or_default() += 1;
        }
    }
    let mut votes: Vec<_> = votes.into_iter().filter(|&(_, votes)| votes >= LEAST_VOTES).collect();
    votes.sort_unstable_by_key(|&(shift, votes)| (Reverse(votes), shift));
    let lowest = |writes: &[Span]| writes.iter().map(|write| write.request.offset).min();
    // Sequential writes all look alike.
    let by_lowest = lowest(below).zip(lowest(above)).filter(|_| above.len() >= LEAST_WRITES);
    let by_lowest = by_lowest.map(|(to, from)| to.wrapping_sub(from) as i64);
    let mut shifts = Vec::new();
    for shift in votes.iter().take(2).map(|vote| vote.0).chain([0]).chain(by_lowest) {
        shifts.extend((!shifts.contains(&shift)).then_some(shift));
    }
    shifts
}

/// One write below, on one segment. A later write there does as well, so `acked` and `durable`
/// are the earliest of it and all later ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    pub invoked: Instant,
    pub acked: Instant,
    pub durable: Instant,
}

/// The disk below, cut into segments at both ends of every write, so that merges and splits do
/// not matter.
pub(super) struct Segments {
    /// For each write above.
    of_write: Vec<Range<usize>>,
    /// Where each segment's pieces start. They are in order of invocation.
    starts: Vec<usize>,
    pieces: Vec<Piece>,
}

pub(super) struct TooLarge;

impl Segments {
    /// `None` if the shift would move a write off the disk.
    pub fn new(above: &[Span], below: &Timeline, shift: i64) -> Result<Option<Self>, TooLarge> {
        let shifted = |write: &Span| {
            let ends = [write.request.offset, write.request.end()];
            Some([ends[0].checked_add_signed(shift)?, ends[1].checked_add_signed(shift)?])
        };
        let Some(upper) = above.iter().map(shifted).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let lower: Vec<_> =
            below.writes.iter().map(|w| [w.request.offset, w.request.end()]).collect();
        let mut cuts = [upper.as_flattened(), lower.as_flattened()].concat();
        cuts.sort_unstable();
        cuts.dedup();
        let segments = |ends: [u64; 2]| {
            let [first, end] = ends.map(|byte| cuts.partition_point(|&cut| cut < byte));
            first..end
        };
        let of_write: Vec<_> = upper.into_iter().map(segments).collect();
        let of_lower: Vec<_> = lower.into_iter().map(segments).collect();
        let total = |all: &[Range<usize>]| all.iter().map(Range::len).sum::<usize>();
        if total(&of_write).max(total(&of_lower)) > MOST_PIECES {
            return Err(TooLarge);
        }

        // A counting sort, filled from the back.
        let mut starts = vec![0; cuts.len() + 1];
        of_lower.iter().cloned().flatten().for_each(|segment| starts[segment] += 1);
        (1..starts.len()).for_each(|segment| starts[segment] += starts[segment - 1]);
        let ends = starts.clone();
        let mut pieces = vec![Piece::default(); total(&of_lower)];
        for ((write, segments), durable) in
            below.writes.iter().zip(of_lower).zip(below.durable()).rev()
        {
            for segment in segments {
                let mut piece = Piece { invoked: write.invoked, acked: write.acked, durable };
                if let Some(later) = pieces[starts[segment]..ends[segment]].first() {
                    piece.acked = piece.acked.min(later.acked);
                    piece.durable = piece.durable.min(later.durable);
                }
                starts[segment] -= 1;
                pieces[starts[segment]] = piece;
            }
        }
        Ok(Some(Segments { of_write, starts, pieces }))
    }

    fn pieces_of(&self, write: usize) -> impl Iterator<Item = &[Piece]> {
        self.of_write[write].clone().map(|at| &self.pieces[self.starts[at]..self.starts[at + 1]])
    }

    /// The earliest that a write above can have been carried out, if not begun before `floor`.
    /// Each field is the latest over its segments.
    pub fn earliest(&self, write: usize, floor: Instant) -> Option<Piece> {
        self.pieces_of(write).try_fold(Piece::default(), |all, pieces| {
            let piece = pieces.get(pieces.partition_point(|piece| piece.invoked < floor))?;
            Some(Piece {
                invoked: all.invoked.max(piece.invoked),
                acked: all.acked.max(piece.acked),
                durable: all.durable.max(piece.durable),
            })
        })
    }

    /// The latest that it can have begun to arrive, if all of it began before `ceiling`.
    pub fn latest(&self, write: usize, ceiling: Instant) -> Option<Instant> {
        self.pieces_of(write).try_fold(ceiling, |first, pieces| {
            let before = pieces.partition_point(|piece| piece.invoked < ceiling);
            Some(first.min(pieces[before.checked_sub(1)?].invoked))
        })
    }
}
