//! The disk in runs of blocks that the same operations touch.
//!
//! Unlike `Lanes`, this leaves nothing out: the validator lays out every request in the same way.

use std::collections::BTreeMap;

use crate::History;
use crate::history::{Data, Verb};
use crate::op::Op;

/// Calls `visit` with the first block of each run, and its operations in order of invocation.
pub(super) fn for_each<E>(
    history: &History,
    mut visit: impl FnMut(u128, &[Op]) -> Result<(), E>,
) -> Result<(), E> {
    // Where each operation starts to apply, and where it stops.
    let mut edges: Vec<(u128, bool, Op)> = Vec::new();
    for (era, request) in history.requests_by_era().filter(|(_, it)| it.verb != Verb::Flush) {
        let mut span = |offset: u64, count: u64, value| {
            let op = Op::new(request.invoked, request.answered(), value, era, request.flags);
            let first = u128::from(request.block + offset);
            edges.extend([(first, true, op), (first + u128::from(count), false, op)]);
        };
        match request.data {
            Data::Same(value) => span(0, request.count, value),
            Data::Each(start) => {
                let values = &history.lists[start as usize..];
                (0..request.count).zip(values).for_each(|(offset, &value)| span(offset, 1, value));
            }
        }
    }
    edges.sort_unstable_by_key(|&(block, starts, _)| (block, starts));
    if edges.first().is_none_or(|&(block, ..)| block > 0) {
        visit(0, &[])?;
    }
    let mut covering = BTreeMap::new();
    for edges in edges.chunk_by(|a, b| a.0 == b.0) {
        for &(_, starts, op) in edges {
            if starts {
                covering.insert(op.invoked, op);
            } else {
                covering.remove(&op.invoked);
            }
        }
        visit(edges[0].0, &covering.values().copied().collect::<Vec<_>>())?;
    }
    Ok(())
}
