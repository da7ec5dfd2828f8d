//! "A total order that respects real time, in which each read returns the latest value written."

use std::ops::ControlFlow::{self, Break, Continue};

use super::Disk;
use super::operation::{Action, Content, Operation};

pub fn linearizable(operations: &[Operation], disk: &Disk) -> bool {
    disk.iter().all(|(&block, starts)| {
        let mut own = on_block(operations, block);
        starts.iter().any(|&start| permute(&mut own, 0, start, &mut |_, _| Break(())).is_break())
    })
}

/// Calls `visit` with each linearization of one block, and with what the block holds after it.
pub fn for_each_linearization(
    operations: &[Operation],
    block: u64,
    start: Content,
    mut visit: impl FnMut(&[&Operation], Content),
) {
    let _ = permute(&mut on_block(operations, block), 0, start, &mut |order, end| {
        visit(order, end);
        Continue(())
    });
}

fn on_block(operations: &[Operation], block: u64) -> Vec<&Operation> {
    operations.iter().filter(|operation| operation.block == Some(block)).collect()
}

/// Tries each way to go on from `order[..placed]`, after which the block holds `latest`.
fn permute(
    order: &mut [&Operation],
    placed: usize,
    latest: Content,
    visit: &mut impl FnMut(&[&Operation], Content) -> ControlFlow<()>,
) -> ControlFlow<()> {
    if placed == order.len() {
        return visit(order, latest);
    }
    for index in placed..order.len() {
        let next = order[index];
        if order[placed..].iter().any(|other| other.responds_before(next)) {
            continue;
        }
        let latest = match next.action {
            Action::Write(content) => content,
            Action::Read(Some(seen)) if seen != latest && latest != Content::Wildcard => continue,
            Action::Read(_) | Action::Flush => latest,
        };
        order.swap(placed, index);
        permute(order, placed + 1, latest, visit)?;
        order.swap(placed, index);
    }
    Continue(())
}
