//! Which writes a read can have seen, judged by real time alone.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::Model;
use crate::op::{Line, Op};
use crate::values::Value;

/// One block's writes, as positions in its operations.
pub(super) struct Sources<'a> {
    ops: &'a [Op],
    complete: Vec<usize>,
    required: Vec<usize>,
    /// For each value of interest, its writes; each with the one so far that ends last.
    by_value: HashMap<Value, Vec<(usize, usize)>>,
}

impl<'a> Sources<'a> {
    /// Indexes `ops` for questions about `reads`.
    pub fn new<'r>(
        ops: &'a [Op],
        model: Model,
        flushed: &BTreeMap<usize, Line>,
        reads: impl Iterator<Item = &'r Op>,
    ) -> Self {
        let by_value =
            reads.map(|read| read.value).chain([Value::ANY]).map(|value| (value, Vec::new()));
        let mut sources = Sources {
            ops,
            complete: Vec::new(),
            required: Vec::new(),
            by_value: by_value.collect(),
        };
        let mut era = (usize::MAX, 0);
        for (at, write) in ops.iter().enumerate().filter(|(_, op)| op.is_write()) {
            if era.0 != write.era() {
                era = (write.era(), flushed.get(&write.era()).copied().unwrap_or(0));
            }
            sources.complete.extend(write.is_complete().then_some(at));
            sources.required.extend(write.is_required(model, era.1).then_some(at));
            if let Some(writes) = sources.by_value.get_mut(&write.value) {
                let end = |at: usize| (ops[at].era(), ops[at].answered);
                let latest =
                    writes.last().map(|&(_, latest)| latest).filter(|&other| end(other) > end(at));
                writes.push((at, latest.unwrap_or(at)));
            }
        }
        sources
    }

    /// The last write that has certainly taken effect before `read`: one that precedes it in its
    /// own era, or else one that an earlier era had to keep. It hides all that precedes it.
    pub fn cover(&self, read: &Op) -> Option<&'a Op> {
        let ops = self.ops;
        let invoked =
            &self.complete[..self.complete.partition_point(|&at| ops[at].invoked < read.invoked)];
        let mut this_era =
            invoked.iter().rev().map(|&at| &ops[at]).take_while(|op| op.era() == read.era());
        this_era.find(|write| write.precedes(read)).or_else(|| {
            let earlier = self.required.partition_point(|&at| ops[at].era() < read.era());
            self.required[..earlier].last().map(|&at| &ops[at])
        })
    }

    fn invoked_before(&self, value: Value, read: &Op) -> &[(usize, usize)] {
        let writes = &self.by_value[&value];
        &writes[..writes.partition_point(|&(at, _)| self.ops[at].invoked < read.answered)]
    }

    /// The writes that `read` may have seen, latest first.
    pub fn visible(&self, read: &Op) -> impl Iterator<Item = usize> {
        let cover = self.cover(read);
        let is_visible = move |at: usize| cover.is_none_or(|cover| !self.ops[at].precedes(cover));
        let writes = [read.value, Value::ANY].map(|value| self.invoked_before(value, read));
        writes.into_iter().flat_map(move |writes| {
            let candidates =
                writes.iter().rev().take_while(move |&&(_, latest)| is_visible(latest));
            candidates.map(|&(at, _)| at).filter(move |&at| is_visible(at))
        })
    }

    /// For a read that can have seen no write, the one that it most likely did see.
    pub fn likeliest(&self, read: &Op, initial: Option<Value>) -> Option<usize> {
        let latest = |value| self.invoked_before(value, read).last().map(|&(_, latest)| latest);
        latest(read.value).or_else(|| {
            let future = || self.by_value[&read.value].first().map(|&(at, _)| at);
            let is_unexplained = initial.is_some_and(|initial| initial != read.value);
            is_unexplained.then(|| latest(Value::ANY).or_else(future)).flatten()
        })
    }
}
