//! The least of an era that must survive its crash, whatever was read afterwards.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::last_block;
use crate::Model;
use crate::history::{Request, Verb};
use crate::op::{Line, NEVER, Op, flag};
use crate::values::Value;

/// On how many of its blocks a request is in the cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Share {
    None,
    Part,
    All,
}

pub(super) fn last_flush(era: &[Request]) -> Line {
    let flushes = |it: &&Request| it.flags & flag::PREFLUSH != 0 && it.answered() != NEVER;
    era.iter().rfind(flushes).map_or(0, |flush| flush.invoked)
}

pub(super) fn least(era: &[Request], model: Model) -> Vec<Share> {
    let flushed = last_flush(era);
    let is_required = |request: &Request| {
        let op = Op::new(request.invoked, request.answered(), Value::ANY, 0, request.flags);
        request.verb != Verb::Flush && op.is_required(model, flushed)
    };
    let mut shares: Vec<Share> =
        era.iter().map(|it| if is_required(it) { Share::All } else { Share::None }).collect();
    if model != Model::DurableCut {
        return shares;
    }
    // A cut also holds what responded before a required write to the same block was invoked. One
    // pass closes it, since whatever precedes such a request precedes that write too.
    let mut others: Vec<usize> = (0..era.len()).filter(|&at| shares[at] == Share::None).collect();
    others.sort_unstable_by_key(|&at| Reverse(era[at].answered()));
    let mut required = era.iter().rev().filter(|it| is_required(it)).peekable();
    let mut written_later = Blocks::default();
    for at in others {
        let request = &era[at];
        while let Some(write) = required.next_if(|write| write.invoked > request.answered()) {
            written_later.insert(write.block, last_block(write));
        }
        shares[at] = match request.verb {
            Verb::Flush if request.answered() != NEVER => Share::All,
            Verb::Flush => Share::None,
            _ => written_later.share_of(request.block, last_block(request)),
        };
    }
    shares
}

/// Runs of blocks that neither overlap nor touch: the last block of each, by its first.
#[derive(Default)]
struct Blocks(BTreeMap<u64, u64>);

impl Blocks {
    fn insert(&mut self, mut first: u64, mut last: u64) {
        while let Some((&start, &end)) = self.0.range(..=last.saturating_add(1)).next_back()
            && end.saturating_add(1) >= first
        {
            if start <= first && last <= end {
                return;
            }
            self.0.remove(&start);
            (first, last) = (first.min(start), last.max(end));
        }
        self.0.insert(first, last);
    }

    fn share_of(&self, first: u64, last: u64) -> Share {
        match self.0.range(..=last).next_back() {
            Some((&start, &end)) if start <= first && last <= end => Share::All,
            Some((_, &end)) if end >= first => Share::Part,
            _ => Share::None,
        }
    }
}
