//! `durable-cut` word for word, with no shortcut, and too slow for all but the smallest histories.

use super::durable_cut::durable_cuts;
use super::linearization::linearizable;
use super::operation::{Operation, eras, kept_sets};
use super::{Disk, initial_disks};
use crate::history::History;

/// "There is one cut Di for each era but the last, such that for every i the sequence
/// D0 ... Di-1 Ei is linearizable."
pub fn consistent(history: &History) -> bool {
    let eras = eras(history);
    initial_disks(history, &eras).iter().any(|initial| cuts_exist(initial, &[], &eras))
}

fn cuts_exist(initial: &Disk, earlier_cuts: &[Operation], eras: &[Vec<Operation>]) -> bool {
    let (era, later) = eras.split_first().expect("a history has an era");
    kept_sets(era).any(|kept| {
        linearizable(&[earlier_cuts, &kept].concat(), initial)
            && (later.is_empty()
                || durable_cuts(&kept)
                    .any(|cut| cuts_exist(initial, &[earlier_cuts, &cut].concat(), later)))
    })
}
