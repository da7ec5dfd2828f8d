//! Ways to make a small history large that keep its verdict under every model. They let the
//! oracle judge sizes at which a checker changes its data structures.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::event::{Event, Op, Value};
use crate::generators::Rng;
use crate::history::History;

/// Replaces each block by a run of copies, far up the disk. A read may miss some copies, but never
/// the middle one. So the middle ones are the old history, and the rest can do as they do.
pub fn widened(history: &History, rng: &mut Rng) -> History {
    let calls = history.calls();
    let blocks = calls.iter().map(|call| call.request.blocks.end).max().unwrap_or(0);
    let mut starts: Vec<u64> = vec![*[0, u64::from(u32::MAX) - 4, 1 << 60].choose(rng).unwrap()];
    for block in 0..blocks as usize {
        starts.push(starts[block] + [1, 3, 9, 40].choose(rng).unwrap());
    }
    let start = |block: u64| starts[block as usize];
    let middle = |block: u64| start(block).midpoint(start(block + 1));
    let original = |copy: u64| starts.partition_point(|&start| start <= copy) as u64 - 1;

    let mut wide = history.clone();
    for call in calls.iter().filter(|call| call.request.op != Op::Flush) {
        let old = &call.request.blocks;
        let mut copies = start(old.start)..start(old.end);
        if call.request.op == Op::Read && rng.random() {
            copies.start = rng.random_range(copies.start..=middle(old.start));
            copies.end = rng.random_range(middle(old.end - 1) + 1..=copies.end);
        }
        let values = copies.clone().filter_map(|copy| call.value(original(copy)));
        let values: Vec<Value> = values.cloned().collect();
        wide.set_range(call, copies, values);
    }
    wide
}

/// Issues each read `copies` times, side by side, so that hundreds of requests are in flight.
pub fn with_echoed_reads(history: &History, copies: u64) -> History {
    let mut echoes = vec![1; history.events.len()];
    for read in history.calls().iter().filter(|call| call.request.op == Op::Read) {
        for at in read.answered.into_iter().chain([read.invoked]) {
            echoes[at] = copies;
        }
    }
    let mut events = Vec::new();
    for (event, echoes) in history.events.iter().zip(echoes) {
        for echo in 0..echoes {
            let mut event = event.clone();
            if let Event::Invoke { id, .. } | Event::Ok { id, .. } | Event::Fail { id } = &mut event
            {
                *id = *id * copies + echo;
            }
            events.push(event);
        }
    }
    History { events }
}
