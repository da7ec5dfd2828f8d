//! Plants one violation of all three models, with exactly one explanation.
//!
//! A short script runs on reserved blocks while other traffic goes on around it. The disk stays
//! honest, and a single read lies: it returns a value that the script has overwritten.

use clap::ValueEnum;

use super::Simulator;
use crate::event::{Event, Flags, Op, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Fault {
    /// A crash loses a write that a flush covered.
    LostFlushedWrite,
    /// A crash loses a FUA write.
    LostFuaWrite,
    /// With no crash between, a read misses a complete write.
    StaleRead,
    /// An unanswered preflush write survives a crash, and a write before it does not.
    PayloadBeforeFlush,
}

impl Fault {
    pub fn blocks_needed(self) -> u64 {
        if self == Self::PayloadBeforeFlush { 2 } else { 1 }
    }
}

/// Where the fault is. A request's line is that of its `invoke`.
#[derive(Debug)]
pub struct Planted {
    pub block: u64,
    /// The write that was lost, what made it durable, the crash, and the read that lied.
    pub lines: Vec<usize>,
}

const PLAIN: Flags = Flags { fua: false, preflush: false };
const FUA: Flags = Flags { fua: true, preflush: false };
const PREFLUSH: Flags = Flags { fua: false, preflush: true };

impl Simulator<'_> {
    pub(super) fn plant(&mut self, fault: Fault) -> Planted {
        let block = self.victims.start;
        self.planting = true;
        while self.in_flight.iter().any(|pending| self.touches_a_victim(&pending.request)) {
            self.step();
        }

        let old = self.fresh_write(block, PLAIN);
        self.perform(old.clone());
        let new = self.fresh_write(block, if fault == Fault::LostFuaWrite { FUA } else { PLAIN });
        let mut lines = vec![self.perform(new)];
        match fault {
            Fault::StaleRead => {}
            Fault::LostFuaWrite => lines.push(self.crash(None)),
            Fault::LostFlushedWrite => {
                lines.extend([self.perform(Request::flush()), self.crash(None)])
            }
            Fault::PayloadBeforeFlush => lines.extend(self.crash_during_preflush(block + 1)),
        }

        self.requests += 1;
        let (id, request) = (self.requests, Request::new(Op::Read, block..block + 1));
        lines.push(self.log(Event::Invoke { id, request }));
        self.log(Event::Ok { id, values: old.values });

        // A later read that disagreed with the lie would be a second explanation.
        for victim in self.victims.clone() {
            let repair = self.fresh_write(victim, FUA);
            self.perform(repair);
        }
        self.planting = false;
        self.victims = 0..0;
        Planted { block, lines }
    }

    /// Returns the lines of the preflush write and of the crash. A read then shows that it survived.
    fn crash_during_preflush(&mut self, block: u64) -> [usize; 2] {
        // Otherwise the payload might be what the block held from the start.
        let known = self.fresh_write(block, FUA);
        self.perform(known);

        let request = self.fresh_write(block, PREFLUSH);
        let id = self.invoke(request, false, true);
        let mut pending = self.in_flight.pop().expect("just invoked");
        self.take_effect(&mut pending);
        let lines = [pending.invoked_at, self.crash(Some(id))];
        self.perform(Request::new(Op::Read, block..block + 1));
        lines
    }

    fn fresh_write(&mut self, block: u64, flags: Flags) -> Request {
        Request { op: Op::Write, blocks: block..block + 1, values: vec![self.fresh_value()], flags }
    }

    /// Issues a request, waits for its answer, and returns its line.
    fn perform(&mut self, request: Request) -> usize {
        let id = self.invoke(request, false, true);
        let line = self.lines;
        while self.in_flight.iter().any(|pending| pending.id == id) {
            self.step();
        }
        line
    }

    /// Another flush, or another request on these blocks, could explain the fault as well.
    pub(super) fn would_disturb_the_fault(&self, request: &Request) -> bool {
        self.planting && (request.flushes() || self.touches_a_victim(request))
    }

    /// A wildcard that failed may land at any time, and would excuse any read.
    pub(super) fn could_excuse_the_fault(&self, request: &Request) -> bool {
        request.writes() && request.values.is_empty() && self.touches_a_victim(request)
    }

    fn touches_a_victim(&self, request: &Request) -> bool {
        request.blocks.clone().any(|block| self.victims.contains(&block))
    }
}
