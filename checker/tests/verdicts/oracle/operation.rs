//! From requests to operations, each on one block.

use std::collections::HashMap;

use itertools::Itertools;

use crate::event::{Event, Op, Value};
use crate::history::History;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    /// Equal strings have equal numbers.
    Value(usize),
    Wildcard,
}

impl Content {
    /// The header's `initial`; without one, a value that the history never mentions.
    pub const INITIAL: Self = Self::Value(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Read(Option<Content>),
    Write(Content),
    Flush,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// `None` for a flush.
    pub block: Option<u64>,
    pub action: Action,
    pub fua: bool,
    /// True of a flush too, which is "a `preflush` write with no data".
    pub preflush: bool,
    pub complete: bool,
    invoked: usize,
    responded: usize,
}

impl Operation {
    pub fn responds_before(&self, other: &Self) -> bool {
        self.responded < other.invoked
    }
}

/// The operations of each era, less the unanswered reads and flushes.
pub fn eras(history: &History) -> Vec<Vec<Operation>> {
    let mut numbers: HashMap<Option<Value>, usize> =
        HashMap::from([(history.initial().cloned(), 0)]);
    let mut content = |value: &Value| {
        let next = numbers.len();
        Content::Value(*numbers.entry(Some(value.clone())).or_insert(next))
    };
    let era_ends = history.events.iter().positions(|event| *event == Event::Crash);
    let era_ends: Vec<usize> = era_ends.chain([history.events.len()]).collect();

    let mut eras = vec![Vec::new(); era_ends.len()];
    for call in history.calls().iter().filter(|call| call.complete || call.request.writes()) {
        let operation = |block, action| Operation {
            block,
            action,
            fua: call.request.flags.fua,
            preflush: call.request.flushes(),
            complete: call.complete,
            invoked: call.invoked,
            // A failed request "counts as never answered", and then "responds at the very end".
            responded: call.answered.filter(|_| call.complete).unwrap_or(era_ends[call.era]),
        };
        if call.request.op == Op::Flush {
            eras[call.era].push(operation(None, Action::Flush));
        }
        for block in call.request.blocks.clone() {
            let value = call.value(block).map(&mut content);
            let action = match call.request.op {
                Op::Read => Action::Read(value),
                _ => Action::Write(value.unwrap_or(Content::Wildcard)),
            };
            eras[call.era].push(operation(Some(block), action));
        }
    }
    eras
}

/// "An unanswered write may be dropped or kept, block by block."
pub fn kept_sets(era: &[Operation]) -> impl Iterator<Item = Vec<Operation>> {
    let (complete, unanswered): (Vec<_>, Vec<_>) =
        era.iter().partition(|operation| operation.complete);
    unanswered.into_iter().powerset().map(move |kept| [complete.clone(), kept].concat())
}
