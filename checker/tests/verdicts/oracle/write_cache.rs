//! The `linux` and `strict` models.

use std::collections::BTreeSet;

use durcut::Model;

use super::Disk;
use super::linearization::for_each_linearization;
use super::operation::{Action, Operation};

/// "The next era starts, block by block, from any write at or after the last required one in that
/// linearization. If none is required, it may also start from what this era started from."
pub fn after_crash(kept: &[Operation], disk: &Disk, model: Model) -> Disk {
    let mut after = Disk::new();
    for (&block, starts) in disk {
        let mut survivors = BTreeSet::new();
        for &start in starts {
            for_each_linearization(kept, block, start, |order, _| {
                let last_required = order.iter().rposition(|write| required(write, kept, model));
                for operation in &order[last_required.unwrap_or(0)..] {
                    if let Action::Write(content) = operation.action {
                        survivors.insert(content);
                    }
                }
                if last_required.is_none() {
                    survivors.insert(start);
                }
            });
        }
        after.insert(block, survivors);
    }
    after
}

fn required(write: &Operation, kept: &[Operation], model: Model) -> bool {
    // `kept` holds just the flushes that are complete, and the preflush writes complete or kept.
    let mut effective_flushes = kept.iter().filter(|operation| operation.preflush);
    matches!(write.action, Action::Write(_))
        && ((write.complete && write.fua)
            || (write.complete && write.preflush && model == Model::Strict)
            || effective_flushes.any(|flush| write.responds_before(flush)))
}
