//! The `durable-cut` model.

use std::collections::BTreeSet;

use super::Disk;
use super::linearization::for_each_linearization;
use super::operation::{Action, Operation};

/// For each cut Di, how D0 ... Di can end, given how D0 ... Di-1 can. All the endings stay open,
/// because "the linearization is chosen afresh". A block with none rules the cut out.
pub fn after_crash(kept: &[Operation], disk: &Disk) -> impl Iterator<Item = Disk> {
    durable_cuts(kept).map(move |cut| {
        let mut after = Disk::new();
        for (&block, starts) in disk {
            let mut endings = BTreeSet::new();
            for &start in starts {
                for_each_linearization(&cut, block, start, |_, end| endings.extend([end]));
            }
            after.insert(block, endings);
        }
        after
    })
}

/// Each set "that holds every complete flush and every complete `fua` or `preflush` write, and
/// with each operation all that happen before it". To be closed under one step of that relation
/// is to be closed under many.
pub fn durable_cuts(kept: &[Operation]) -> impl Iterator<Item = Vec<Operation>> {
    let select = move |set: u32, inside: bool| {
        let members = kept.iter().enumerate().filter(move |(i, _)| (set >> i & 1 == 1) == inside);
        members.map(|(_, operation)| operation)
    };
    let subsets = 0..1_u32.checked_shl(kept.len() as u32).expect("a small era");
    subsets
        .filter(move |&set| !select(set, false).any(|a| a.complete && (a.fua || a.preflush)))
        .filter(move |&set| {
            !select(set, false).any(|a| select(set, true).any(|b| happens_before(a, b)))
        })
        .map(move |set| select(set, true).copied().collect())
}

fn happens_before(a: &Operation, b: &Operation) -> bool {
    let on_one_block = a.block.is_some() && a.block == b.block;
    let a_is_a_read = matches!(a.action, Action::Read(_));
    a.responds_before(b) && (on_one_block || (!a_is_a_read && b.preflush))
}
