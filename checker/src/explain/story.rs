//! Names what a minimal case shows, and tells it line by line.

use super::case::Case;
use super::sources::Sources;
use super::witness;
use crate::history::{Flush, Verb};
use crate::op::{Line, NEVER, Op, flag};
use crate::options::Budget;
use crate::values::{Value, quote};
use crate::{History, Kind, Step, Violation};

pub(super) fn tell(case: &Case, history: &History, budget: Budget) -> Violation {
    let teller = Teller { case, history, budget };
    let reads = case.ops().filter(|(_, op)| op.is_read());
    let mut reads: Vec<(u64, &Op)> = reads.collect();
    reads.sort_by_key(|(_, read)| read.answered);
    let (kind, block, summary) = teller.diagnose(&reads);
    let (witness, lines) = witness::write(case, history);
    Violation {
        kind,
        block,
        lines,
        summary,
        story: teller.steps(),
        hint: hint(kind).into(),
        witness,
    }
}

fn hint(kind: Kind) -> &'static str {
    match kind {
        Kind::NeverWritten => {
            "Look for a torn or misdirected write, or a wrong \"initial\" in the header."
        }
        Kind::ReadFromTheFuture => {
            "Check that the recorder logs a write before it passes it on, and the header's \"initial\"."
        }
        Kind::StaleRead => "Look for a stale cache, or an older write that landed late.",
        Kind::LostFuaWrite => {
            "Check that every layer passes FUA on for the whole request, and that no older cached copy is written back over it."
        }
        Kind::LostFlushedWrite => {
            "Check that every layer passes the flush on, and that it waits for all writes acknowledged before it."
        }
        Kind::LostPreflushWrite => {
            "Linux promises a PREFLUSH write's own data only with FUA; for such a disk, check with the model linux."
        }
        Kind::PayloadBeforeFlush => {
            "The flush of a PREFLUSH write must finish before its data is written."
        }
        Kind::ConflictingReads => {
            "Look for reads served from two copies, or overlapping writes applied in two orders."
        }
        Kind::ChangedAcrossCrash => {
            "Look for a recovery that serves a state before it is durable, or a cache and a disk that order writes differently."
        }
    }
}

struct Teller<'a> {
    case: &'a Case,
    history: &'a History,
    budget: Budget<'a>,
}

impl Teller<'_> {
    fn value(&self, value: Value) -> String {
        quote(self.history.values.text(value))
    }

    /// `reads` are in order of response. The last is the one that can no longer be explained.
    fn diagnose(&self, reads: &[(u64, &Op)]) -> (Kind, u64, String) {
        let &(block, read) = reads.last().expect("only a read can be wrong");
        let payload = self.case.ops().find(|(_, op)| op.has(flag::PREFLUSH) && !op.is_complete());
        if let Some((_, payload)) = payload {
            let block = self.victim(payload).unwrap_or(block);
            let summary = format!(
                "the PREFLUSH write on line {} took effect, but a write acknowledged before it was lost",
                payload.invoked
            );
            return (Kind::PayloadBeforeFlush, block, summary);
        }
        let (kind, summary) = match reads {
            [_] => self.diagnose_one(block, read),
            _ => self.diagnose_several(reads[0].1, read),
        };
        (kind, block, summary)
    }

    /// The block that would violate by itself, had the flush of `payload` been acknowledged.
    fn victim(&self, payload: &Op) -> Option<u64> {
        let flush = Flush { invoked: payload.invoked, answered: NEVER };
        let violates = |block: &&(u64, Vec<Op>)| {
            let mut alone = self.case.with_blocks(vec![(*block).clone()]);
            alone.flushes.insert(payload.era(), flush);
            alone.violates(self.budget) == Some(true)
        };
        self.case.blocks.iter().find(violates).map(|&(block, _)| block)
    }

    fn diagnose_one(&self, block: u64, read: &Op) -> (Kind, String) {
        let ops =
            &self.case.blocks.iter().find(|(other, _)| *other == block).expect("it has a read").1;
        let flushed = self.case.flushed();
        let sources = Sources::new(ops, self.case.model, &flushed, [read].into_iter());
        let source = sources.likeliest(read, self.case.initial).map(|at| &ops[at]);
        let got = self.value(read.value);
        let Some(cover) = sources.cover(read) else {
            return match source {
                Some(write) => {
                    let summary = format!(
                        "a read returned {got} before the write on line {} began",
                        write.invoked
                    );
                    (Kind::ReadFromTheFuture, summary)
                }
                None => (
                    Kind::NeverWritten,
                    format!("a read returned {got}, which was never written there"),
                ),
            };
        };
        let line = cover.invoked;
        if cover.era() == read.era() {
            return (
                Kind::StaleRead,
                format!("a read returned {got} after the write on line {line} had replaced it"),
            );
        }
        let (kind, write) = if cover.has(flag::FUA) {
            (Kind::LostFuaWrite, "FUA")
        } else if flushed.get(&cover.era()).is_some_and(|&flush| cover.answered < flush) {
            (Kind::LostFlushedWrite, "flushed")
        } else {
            (Kind::LostPreflushWrite, "PREFLUSH")
        };
        (
            kind,
            format!(
                "the {write} write on line {line} was lost: after a crash, a read returned {got}"
            ),
        )
    }

    fn diagnose_several(&self, first: &Op, last: &Op) -> (Kind, String) {
        let (before, after) = (self.value(first.value), self.value(last.value));
        if first.era() == last.era() {
            let summary = format!(
                "no order of the writes explains all these reads, from {before} to {after}"
            );
            return (Kind::ConflictingReads, summary);
        }
        let summary = format!(
            "reads returned {before} before a crash and {after} after it, and no surviving state explains both"
        );
        (Kind::ChangedAcrossCrash, summary)
    }

    fn steps(&self) -> Vec<Step> {
        let ops = self
            .case
            .ops()
            .map(|(block, op)| Step { line: op.invoked, text: self.describe(block, op) });
        let flushes = self.case.flushes.values().map(|flush| {
            let is_bare = self.history.request(flush.invoked).verb == Verb::Flush;
            let what = if is_bare { "flush" } else { "flush, as the PREFLUSH of a write" };
            Step { line: flush.invoked, text: format!("{what}, {}", self.ending(flush.invoked)) }
        });
        let crashes = self.case.crashes(&self.history.crashes).into_iter();
        let crashes = crashes.map(|line| Step { line, text: "crash".into() });
        let mut steps: Vec<Step> = ops.chain(flushes).chain(crashes).collect();
        steps.sort_by_key(|step| step.line);
        steps
    }

    fn describe(&self, block: u64, op: &Op) -> String {
        let request = self.history.request(op.invoked);
        if op.is_read() {
            let note =
                if Some(op.value) == self.case.initial { " (the initial value)" } else { "" };
            return format!(
                "read block {block}, returned {}{note} on line {}",
                self.value(op.value),
                op.answered
            );
        }
        let what = match request.verb {
            Verb::Discard => format!("discard block {block}"),
            _ if op.value == Value::ANY => format!("write unknown data to block {block}"),
            _ => format!("write {} to block {block}", self.value(op.value)),
        };
        let flags = match (request.flags & flag::PREFLUSH != 0, request.flags & flag::FUA != 0) {
            (true, true) => " with PREFLUSH and FUA",
            (true, false) => " with PREFLUSH",
            (false, true) => " with FUA",
            (false, false) => "",
        };
        let part = match request.count {
            1 => String::new(),
            count => format!(" (of blocks {} to {})", request.block, request.block + (count - 1)),
        };
        format!("{what}{part}{flags}, {}", self.ending(op.invoked))
    }

    fn ending(&self, invoked: Line) -> String {
        let request = self.history.request(invoked);
        match request.ended {
            NEVER => "never answered".into(),
            line if request.failed => format!("failed on line {line}"),
            line => format!("acknowledged on line {line}"),
        }
    }
}
