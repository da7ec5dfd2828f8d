//! The definitions of `docs/histories.md`, decided by trying everything. It was written from that
//! page alone, shares no code with the checker, and is meant to be read beside the page.
//!
//! It takes one shortcut. Eras follow each other in real time, so all that the earlier eras pass
//! on is what each block may then hold, and choices that pass on the same are followed only once.
//! `literal.rs` does without that, and a test compares the two.

mod durable_cut;
mod linearization;
pub mod literal;
mod operation;
mod write_cache;

use std::collections::{BTreeMap, BTreeSet};

use durcut::Model;
use itertools::Itertools;

use crate::history::History;
use linearization::linearizable;
use operation::{Action, Content, Operation, eras, kept_sets};

/// What each block may hold.
type Disk = BTreeMap<u64, BTreeSet<Content>>;

pub fn consistent(history: &History, model: Model) -> bool {
    let eras = eras(history);
    let (last, crashed) = eras.split_last().expect("a history has an era");
    initial_disks(history, &eras).into_iter().any(|initial| {
        let mut disks = BTreeSet::from([initial]);
        for era in crashed {
            let mut next = BTreeSet::new();
            for (kept, disk) in kept_sets(era).cartesian_product(&disks) {
                if linearizable(&kept, disk) {
                    match model {
                        Model::DurableCut => next.extend(durable_cut::after_crash(&kept, disk)),
                        Model::Linux | Model::Strict => {
                            next.extend([write_cache::after_crash(&kept, disk, model)])
                        }
                        _ => panic!("the oracle does not know {model:?}"),
                    }
                }
            }
            disks = next;
        }
        kept_sets(last).any(|kept| disks.iter().any(|disk| linearizable(&kept, disk)))
    })
}

/// "Each block holds some fixed, unknown value": one that a read of it returns, or another.
fn initial_disks(history: &History, eras: &[Vec<Operation>]) -> Vec<Disk> {
    let mut candidates = Disk::new();
    for operation in eras.iter().flatten() {
        let Some(block) = operation.block else {
            continue;
        };
        let values = candidates.entry(block).or_insert_with(|| BTreeSet::from([Content::INITIAL]));
        if let (None, Action::Read(Some(value))) = (history.initial(), operation.action) {
            values.insert(value);
        }
    }
    candidates
        .iter()
        .map(|(&block, values)| values.iter().map(move |&value| (block, BTreeSet::from([value]))))
        .multi_cartesian_product()
        .map(Disk::from_iter)
        .collect()
}
