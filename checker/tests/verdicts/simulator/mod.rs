//! A seeded client and disk. Requests overlap, take effect block by block at random points of
//! their intervals, and are in flight at crashes.

mod disk;
mod fault;
mod workload;

use std::ops::Range;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::event::{Event, Flags, Op, Request, Value};
use disk::{Disk, Tally};
pub use fault::{Fault, Planted};
pub use workload::{Promise, Workload};

/// The chance, at each step, that one block of a failed write takes effect after all.
const STRAGGLER_LANDS: f64 = 0.1;

/// What the simulator knows, and a checker has to infer.
pub struct Truth {
    pub planted: Option<Planted>,
    pub tally: Tally,
}

/// Hands each line of the history to `emit`.
pub fn simulate(workload: &Workload, emit: &mut dyn FnMut(Event)) -> Truth {
    let mut simulator = Simulator::new(workload, emit);
    simulator.run_until(workload.requests / 2);
    let planted = workload.fault.map(|fault| simulator.plant(fault));
    simulator.run_until(workload.requests);
    while !simulator.in_flight.is_empty() {
        simulator.advance_a_request();
    }
    Truth { planted, tally: simulator.disk.tally }
}

struct Simulator<'a> {
    workload: &'a Workload,
    emit: &'a mut dyn FnMut(Event),
    rng: Xoshiro256PlusPlus,
    disk: Disk,
    in_flight: Vec<Pending>,
    /// Failed writes that may still take effect.
    stragglers: Vec<Pending>,
    /// After how many requests each coming crash falls, the soonest last.
    crashes: Vec<u64>,
    /// The blocks that the fault needs; empty once it is planted.
    victims: Range<u64>,
    planting: bool,
    lines: usize,
    requests: u64,
    fresh_values: u64,
}

struct Pending {
    id: u64,
    request: Request,
    invoked_at: usize,
    /// The blocks on which it has yet to take effect, the next one last.
    remaining: Vec<u64>,
    /// What a read has seen, by block. Empty if it is logged without data.
    seen: Vec<Value>,
    fails: bool,
}

impl<'a> Simulator<'a> {
    fn new(workload: &'a Workload, emit: &'a mut dyn FnMut(Event)) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(workload.seed);
        let mut crashes: Vec<u64> =
            (0..workload.crashes).map(|_| rng.random_range(0..workload.requests.max(1))).collect();
        crashes.sort_unstable_by(|a, b| b.cmp(a));
        let victim_count = workload.fault.map_or(0, Fault::blocks_needed);
        let first_victim = rng.random_range(0..=workload.blocks - victim_count);
        let mut simulator = Self {
            workload,
            emit,
            rng,
            disk: Disk::new(Vec::new()),
            in_flight: Vec::new(),
            stragglers: Vec::new(),
            crashes,
            victims: first_victim..first_victim + victim_count,
            planting: false,
            lines: 0,
            requests: 0,
            fresh_values: 0,
        };
        let initial = (!workload.unknown_initial).then(|| Value::from("0"));
        let medium =
            (0..workload.blocks).map(|_| initial.clone().or_else(|| Some(simulator.value())));
        simulator.disk = Disk::new(medium.collect());
        simulator.log(Event::Header { initial });
        simulator
    }

    fn run_until(&mut self, requests: u64) {
        while self.requests < requests {
            if self.crashes.pop_if(|after| *after <= self.requests).is_some() {
                // Otherwise the newest request would never be answered before a crash.
                for _ in 0..self.rng.random_range(0..4) {
                    self.advance_a_request();
                }
                self.crash(None);
            } else {
                self.step();
            }
        }
    }

    fn step(&mut self) {
        let has_room = (self.in_flight.len() as u64) < self.workload.depth;
        if self.in_flight.is_empty() || (has_room && self.rng.random_bool(self.workload.load)) {
            let request = self.random_request();
            if !self.would_disturb_the_fault(&request) {
                let fails = self.rng.random_bool(self.workload.fail)
                    && !self.could_excuse_the_fault(&request);
                let has_data = !self.rng.random_bool(self.workload.valueless);
                self.invoke(request, fails, has_data);
                return;
            }
        }
        self.advance_a_request();
    }

    fn random_request(&mut self) -> Request {
        let workload = self.workload;
        if self.rng.random_bool(workload.flush) {
            return Request::flush();
        }
        let count = self.rng.random_range(1..=workload.max_count.min(workload.blocks));
        let first = self.rng.random_range(0..=workload.blocks - count);
        let blocks = first..first + count;
        if self.rng.random_bool(workload.read) {
            return Request::new(Op::Read, blocks);
        }
        let flags = Flags {
            fua: self.rng.random_bool(workload.fua),
            preflush: self.rng.random_bool(workload.preflush),
        };
        let (op, values) = if self.rng.random_bool(workload.discard) {
            (Op::Discard, Vec::new())
        } else if self.rng.random_bool(workload.valueless) {
            (Op::Write, Vec::new())
        } else {
            (Op::Write, blocks.clone().map(|_| self.value()).collect())
        };
        Request { op, blocks, values, flags }
    }

    fn value(&mut self) -> Value {
        match self.workload.values {
            Some(values) => self.rng.random_range(0..values).to_string(),
            None => self.fresh_value(),
        }
    }

    /// Looks like a digest, and never repeats: multiplying by an odd number permutes `u64`.
    fn fresh_value(&mut self) -> Value {
        self.fresh_values += 1;
        format!("{:016x}", self.fresh_values.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    fn invoke(&mut self, request: Request, fails: bool, has_data: bool) -> u64 {
        self.requests += 1;
        let id = self.requests;
        let mut remaining: Vec<u64> = request.blocks.clone().collect();
        remaining.shuffle(&mut self.rng);
        let seen = match request.op {
            Op::Read if has_data => vec![Value::new(); remaining.len()],
            _ => Vec::new(),
        };
        let invoked_at = self.log(Event::Invoke { id, request: request.clone() });
        self.in_flight.push(Pending { id, request, invoked_at, remaining, seen, fails });
        id
    }

    fn advance_a_request(&mut self) {
        if !self.stragglers.is_empty() && self.rng.random_bool(STRAGGLER_LANDS) {
            let index = self.rng.random_range(0..self.stragglers.len());
            let mut straggler = self.stragglers.swap_remove(index);
            self.take_effect(&mut straggler);
            self.linger(straggler);
        }
        if self.in_flight.is_empty() {
            return;
        }
        let index = self.rng.random_range(0..self.in_flight.len());
        let mut pending = self.in_flight.swap_remove(index);
        if pending.fails && (pending.remaining.is_empty() || self.rng.random_bool(0.5)) {
            self.log(Event::Fail { id: pending.id });
            self.linger(pending);
        } else if pending.remaining.is_empty() {
            self.respond(pending);
        } else {
            self.take_effect(&mut pending);
            self.in_flight.push(pending);
        }
    }

    /// What is left of a failed write takes effect later, or never.
    fn linger(&mut self, failed: Pending) {
        if failed.request.writes() && !failed.remaining.is_empty() && self.rng.random_bool(0.7) {
            self.stragglers.push(failed);
        }
    }

    fn take_effect(&mut self, pending: &mut Pending) {
        let block = pending.remaining.pop().expect("a block remains");
        let offset = (block - pending.request.blocks.start) as usize;
        if pending.request.writes() {
            if pending.request.flags.preflush {
                self.disk.flush(pending.invoked_at);
            }
            self.disk.write(pending.id, block, pending.request.values.get(offset).cloned());
        } else if let Some(seen) = pending.seen.get_mut(offset) {
            *seen = self.disk.read(block).clone().unwrap_or_else(|| self.value());
        }
    }

    fn respond(&mut self, pending: Pending) {
        let Pending { id, request, invoked_at, seen, .. } = pending;
        let line = self.log(Event::Ok { id, values: seen });
        if request.op == Op::Flush {
            self.disk.flush(invoked_at);
        } else if request.writes() {
            let strict = self.workload.promise == Promise::Strict;
            let forced = request.flags.fua || (strict && request.flags.preflush);
            for block in request.blocks {
                self.disk.acknowledge(id, block, line, forced);
            }
        }
    }

    fn crash(&mut self, lucky: Option<u64>) -> usize {
        self.in_flight.clear();
        self.stragglers.clear();
        self.disk.crash(lucky, &mut self.rng);
        self.log(Event::Crash)
    }

    /// Returns the event's line number.
    fn log(&mut self, event: Event) -> usize {
        (self.emit)(event);
        self.lines += 1;
        self.lines
    }
}
