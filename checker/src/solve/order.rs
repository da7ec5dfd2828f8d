//! From the order of a block's writes to that of all its operations.

use std::collections::BTreeMap;

use crate::op::{Line, NEVER, Op};
use crate::values::Value;

/// Puts each read of `ops` as early among the `writes` as it can go, which never hurts another.
/// The unanswered writes that `writes` does not name come last.
pub(super) fn with_reads(ops: &[Op], writes: &[Line], start: Option<Value>) -> Vec<Op> {
    let mut by_response: Vec<usize> = (0..ops.len()).collect();
    by_response.sort_unstable_by_key(|&at| ops[at].answered);
    let mut by_response = by_response.into_iter().peekable();
    let mut by_invocation = ops.iter().enumerate().peekable();
    let mut writes = writes.iter().map(|&line| ops.partition_point(|op| op.invoked < line));

    let (mut order, mut is_placed) = (Vec::with_capacity(ops.len()), vec![false; ops.len()]);
    // The reads that real time allows next, by the value that they wait for.
    let mut waiting: BTreeMap<Value, Vec<usize>> = BTreeMap::new();
    let (mut holds, mut due) = (start, Vec::new());
    loop {
        for at in due.drain(..) {
            is_placed[at] = true;
            order.push(ops[at]);
        }
        while by_response.next_if(|&at| is_placed[at]).is_some() {}
        let horizon = by_response.peek().map_or(NEVER, |&at| ops[at].answered);
        if let Some((at, op)) = by_invocation.next_if(|(_, op)| op.invoked < horizon) {
            if op.is_write() {
                continue;
            }
            if op.value == Value::ANY || holds.is_some_and(|held| held.explains(op.value)) {
                due.push(at);
            } else {
                waiting.entry(op.value).or_default().push(at);
            }
        } else if let Some(write) = writes.next() {
            holds = Some(ops[write].value);
            due.push(write);
            match ops[write].value {
                Value::ANY => due.extend(std::mem::take(&mut waiting).into_values().flatten()),
                value => due.extend(waiting.remove(&value).into_iter().flatten()),
            }
        } else {
            order.extend(ops.iter().zip(is_placed).filter(|(_, placed)| !placed).map(|(op, _)| op));
            return order;
        }
    }
}
