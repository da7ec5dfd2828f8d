//! Random histories, small enough for the oracle.
//!
//! Each history draws its own mix of features, and leaves most of them out. With all features
//! always on, some wildcard or repeated value would excuse nearly every read.

use std::ops::RangeInclusive;

use durcut::Model;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::event::{Event, Flags, Op, Request, Value};
use crate::history::History;
use crate::oracle;
use crate::simulator::{Promise, Truth, Workload, simulate};

pub use crate::seeds::Rng;

/// Any mix of requests, whose reads return any value of their block.
pub fn uniform(rng: &mut Rng) -> History {
    let mut history = Shape::any(rng).requests(rng);
    for read in reads(&history) {
        let values = read.blocks.map(|block| any_value(&history, block, rng));
        *history.returned_mut(read.answered) = values.collect();
    }
    history
}

/// A run of the honest disk, with one value of one read changed.
pub fn mutated(rng: &mut Rng) -> History {
    let (mut history, _) = simulated(&small_workload(rng));
    mutate_a_read(&mut history, rng);
    history
}

/// Any mix of requests, with reads at the edge of what a model allows.
pub fn borderline(rng: &mut Rng) -> History {
    answer_at_the_edge(Shape::any(rng).requests(rng), rng)
}

/// Many overlapping operations on one block.
pub fn crowded(rng: &mut Rng) -> History {
    let crashes = rng.random_range(0..=2);
    let shape = Shape {
        blocks: 1,
        crashes,
        operations_per_era: [7..=11, 5..=9, 3..=7][crashes].clone(),
        fua: sometimes(0.6, rng),
        overlap: *[0.6, 0.75, 0.95].choose(rng).unwrap(),
        ..Shape::any(rng)
    };
    answer_at_the_edge(shape.requests(rng), rng)
}

/// Unanswered preflush writes on several blocks and in several eras: all that ties blocks together.
pub fn entangled(rng: &mut Rng) -> History {
    let shape = Shape {
        blocks: rng.random_range(2..=3),
        crashes: rng.random_range(1..=4),
        operations_per_era: 1..=5,
        overlap: 0.2,
        flush: 0.0,
        fua: sometimes(0.2, rng),
        preflush: 0.5,
        hung_preflush: 0.9,
        read_back: 0.5,
        ..Shape::any(rng)
    };
    answer_at_the_edge(shape.requests(rng), rng)
}

/// Unanswered preflush writes of one value in several eras. A final read of that value needs one
/// of them kept, and which one decides what else had to survive.
pub fn rivals(rng: &mut Rng) -> History {
    let blocks = rng.random_range(2..=3);
    let shape = Shape {
        overlap: 0.0,
        valueless: 0.0,
        fail: 0.0,
        hung: 0.0,
        hung_preflush: 1.0,
        ..Shape::any(rng)
    };
    let mut events = vec![Event::Header { initial: Some(Value::from("0")) }];
    for era in 0..rng.random_range(2..=3) {
        let write = |nth| {
            let (block, preflush) = (rng.random_range(0..blocks), nth > 0);
            let value = if preflush { Value::from("p") } else { format!("w{era}") };
            let flags = Flags { fua: false, preflush };
            Request { op: Op::Write, blocks: block..block + 1, values: vec![value], flags }
        };
        shape.interleave((0..2).map(write).collect(), &mut events, rng);
        events.push(Event::Crash);
    }
    shape.interleave(vec![Request::new(Op::Read, 0..blocks)], &mut events, rng);
    let mut history = History { events };
    let answered = history.events.len() - 1;
    let value = |block| any_value(&history, block, rng);
    *history.returned_mut(answered) = (0..blocks).map(value).collect();
    history
}

/// A few requests over several blocks, so that some block is where one ends and none begins.
pub fn spanning(rng: &mut Rng) -> History {
    let shape = Shape {
        blocks: 3,
        max_count: 3,
        crashes: rng.random_range(0..=1),
        operations_per_era: 3..=6,
        values: Some(2),
        read: 0.5,
        discard: 0.3,
        read_back: 0.0,
        ..Shape::any(rng)
    };
    let mut history = shape.requests(rng);
    for read in reads(&history) {
        let value = any_value(&history, read.blocks.start, rng);
        history.returned_mut(read.answered).fill(value);
    }
    history
}

/// Values that are carried, unread, through many short eras.
pub fn many_eras(rng: &mut Rng) -> History {
    let shape = Shape {
        blocks: rng.random_range(1..=2),
        crashes: rng.random_range(5..=10),
        operations_per_era: 0..=3,
        read_back: 0.3,
        ..Shape::any(rng)
    };
    answer_at_the_edge(shape.requests(rng), rng)
}

pub fn small_workload(rng: &mut Rng) -> Workload {
    let crashes = rng.random_range(0..=4);
    Workload {
        requests: rng.random_range(5..=10 + 2 * crashes),
        blocks: rng.random_range(1..=3),
        depth: rng.random_range(1..=4),
        crashes,
        max_count: if rng.random_bool(0.2) { 2 } else { 1 },
        values: rng.random_bool(0.4).then(|| rng.random_range(2..=3)),
        flush: sometimes(0.25, rng),
        fua: sometimes(0.5, rng),
        preflush: sometimes(0.5, rng),
        discard: rarely(0.25, rng),
        valueless: rarely(0.2, rng),
        fail: rarely(0.3, rng),
        unknown_initial: rng.random_bool(0.25),
        load: *[0.2, 0.5, 1.0].choose(rng).unwrap(),
        promise: *[Promise::Strict, Promise::Linux].choose(rng).unwrap(),
        seed: rng.random(),
        read: 0.5,
        fault: None,
    }
}

pub fn simulated(workload: &Workload) -> (History, Truth) {
    let mut history = History::default();
    let truth = simulate(workload, &mut |event| history.events.push(event));
    (history, truth)
}

/// Makes a read return something else that its block held at about that time.
pub fn mutate_a_read(history: &mut History, rng: &mut Rng) {
    let calls = history.calls();
    let reads = calls.iter().filter(|call| !call.returned.is_empty()).collect_vec();
    let Some(read) = reads.choose(rng) else {
        return;
    };
    let answered = read.answered.expect("it returned");
    let block = rng.random_range(read.request.blocks.clone());
    let earlier = calls.iter().rev().filter(|call| call.invoked < answered);
    let others = earlier.filter_map(|call| call.value(block)).chain(history.initial());
    let others = others.filter(|&value| Some(value) != read.value(block)).unique().take(6);
    let Some(&value) = others.collect_vec().choose(rng) else {
        return;
    };
    let (offset, value) = ((block - read.request.blocks.start) as usize, value.clone());
    history.returned_mut(answered)[offset] = value;
}

pub fn sometimes(chance: f64, rng: &mut Rng) -> f64 {
    if rng.random_bool(0.6) { chance } else { 0.0 }
}

pub fn rarely(chance: f64, rng: &mut Rng) -> f64 {
    if rng.random_bool(0.2) { chance } else { 0.0 }
}

/// The fractions are chances.
struct Shape {
    blocks: u64,
    max_count: u64,
    crashes: usize,
    /// A request counts once for each of its blocks.
    operations_per_era: RangeInclusive<u64>,
    /// Draw from this many values; with `None`, no value is written twice.
    values: Option<u64>,
    known_initial: bool,
    /// That a request is invoked when one could be answered instead.
    overlap: f64,
    flush: f64,
    read: f64,
    fua: f64,
    preflush: f64,
    discard: f64,
    valueless: f64,
    fail: f64,
    /// That a request is never answered.
    hung: f64,
    hung_preflush: f64,
    /// That a block is read first thing after a crash.
    read_back: f64,
}

impl Shape {
    fn any(rng: &mut Rng) -> Self {
        let crashes = *[0, 1, 1, 1, 2, 2, 2, 3, 3, 4].choose(rng).unwrap();
        let hung = sometimes(0.25, rng);
        Self {
            blocks: rng.random_range(1..=3),
            max_count: *[1, 1, 2, 3].choose(rng).unwrap(),
            crashes,
            operations_per_era: [3..=9, 2..=7, 0..=6, 0..=5, 0..=4][crashes].clone(),
            values: rng.random_bool(0.45).then(|| rng.random_range(2..=4)),
            known_initial: rng.random_bool(0.75),
            overlap: *[0.1, 0.4, 0.7].choose(rng).unwrap(),
            flush: sometimes(0.2, rng),
            read: *[0.2, 0.4].choose(rng).unwrap(),
            fua: sometimes(0.5, rng),
            preflush: sometimes(0.4, rng),
            discard: rarely(0.25, rng),
            valueless: rarely(0.2, rng),
            fail: rarely(0.3, rng),
            hung,
            hung_preflush: hung,
            read_back: *[0.0, 0.4, 0.9].choose(rng).unwrap(),
        }
    }

    /// A history whose reads return placeholders, for the caller to replace.
    fn requests(&self, rng: &mut Rng) -> History {
        let initial = self.known_initial.then(|| Value::from("0"));
        let mut events = vec![Event::Header { initial }];
        for era in 0..=self.crashes {
            if era > 0 {
                events.push(Event::Crash);
            }
            let mut requests = Vec::new();
            for block in 0..self.blocks {
                if era > 0 && rng.random_bool(self.read_back) {
                    requests.push(Request::new(Op::Read, block..block + 1));
                }
            }
            let only_reads = era > 0 && era == self.crashes && rng.random_bool(0.7);
            let mut budget = rng.random_range(self.operations_per_era.clone());
            if only_reads {
                budget = budget.min(self.blocks);
            }
            while budget > 0 {
                let name = (events.len() + requests.len()) * 10;
                let request = self.request(only_reads, budget, name, rng);
                budget -= (request.blocks.end - request.blocks.start).max(1);
                requests.push(request);
            }
            self.interleave(requests, &mut events, rng);
        }
        History { events }
    }

    /// Unique values count up from `name`.
    fn request(&self, only_reads: bool, budget: u64, name: usize, rng: &mut Rng) -> Request {
        if !only_reads && rng.random_bool(self.flush) {
            return Request::flush();
        }
        let count = rng.random_range(1..=self.max_count.min(self.blocks).min(budget));
        let first = rng.random_range(0..=self.blocks - count);
        let mut request = Request::new(Op::Read, first..first + count);
        if only_reads || rng.random_bool(self.read) {
            return request;
        }
        request.op = if rng.random_bool(self.discard) { Op::Discard } else { Op::Write };
        request.flags =
            Flags { fua: rng.random_bool(self.fua), preflush: rng.random_bool(self.preflush) };
        if request.op == Op::Write && !rng.random_bool(self.valueless) {
            let stride = rng.random_range(0..=1);
            let value = |offset| match self.values {
                Some(values) => rng.random_range(0..values).to_string(),
                None => format!("w{}", name as u64 + stride * offset),
            };
            request.values = (0..count).map(value).collect();
        }
        request
    }

    fn interleave(&self, requests: Vec<Request>, events: &mut Vec<Event>, rng: &mut Rng) {
        let mut answers: Vec<Event> = Vec::new();
        for request in requests {
            while !answers.is_empty() && !rng.random_bool(self.overlap) {
                events.push(answers.swap_remove(rng.random_range(0..answers.len())));
            }
            let id = events.len() as u64;
            let hung = match request.op {
                Op::Read => self.hung / 4.0,
                _ if request.flags.preflush => self.hung_preflush,
                _ => self.hung,
            };
            if rng.random_bool(self.fail) {
                answers.push(Event::Fail { id });
            } else if !rng.random_bool(hung) {
                let has_data = request.op == Op::Read && !rng.random_bool(self.valueless);
                let blocks = request.blocks.clone().filter(|_| has_data);
                answers.push(Event::Ok { id, values: blocks.map(|_| Value::new()).collect() });
            }
            events.push(Event::Invoke { id, request });
        }
        answers.shuffle(rng);
        events.extend(answers);
    }
}

struct Read {
    blocks: std::ops::Range<u64>,
    answered: usize,
}

/// The reads that return data.
fn reads(history: &History) -> Vec<Read> {
    let calls = history.calls().into_iter().filter(|call| !call.returned.is_empty());
    calls
        .map(|call| Read { blocks: call.request.blocks.clone(), answered: call.answered.unwrap() })
        .collect()
}

/// A value written to `block` at any time, the usual initial one, or now and then garbage.
fn any_value(history: &History, block: u64, rng: &mut Rng) -> Value {
    if rng.random_bool(0.04) {
        return format!("x{}", rng.random_range(0..2));
    }
    let calls = history.calls();
    let written =
        calls.iter().filter(|call| call.request.writes()).filter_map(|call| call.value(block));
    let values = written.cloned().chain([Value::from("0")]).collect_vec();
    values.choose(rng).unwrap().clone()
}

/// Gives each read a value that one model allows, given the reads so far, and if it can, one that
/// `strict` does not. Then, half the time, spoils one. Reads drawn blindly nearly always break
/// something easy to see, which would hide how the checker treats the rest of the history.
fn answer_at_the_edge(mut history: History, rng: &mut Rng) -> History {
    const TRIES: usize = 6;
    let model = *[Model::DurableCut, Model::Linux].choose(rng).unwrap();
    let mut reads = reads(&history);
    for read in &reads {
        history.returned_mut(read.answered).clear();
    }
    // Late reads first, at times: then they get the surprising values.
    if rng.random() {
        reads.reverse();
    }
    let seeks_a_difference = rng.random_bool(0.7);
    for read in reads {
        let answer = |_| {
            let mut answered = history.clone();
            let values = read.blocks.clone().map(|block| any_value(&history, block, rng));
            *answered.returned_mut(read.answered) = values.collect();
            answered
        };
        let allowed = (0..TRIES).map(answer).filter(|tried| oracle::consistent(tried, model));
        let differs =
            |tried: &History| !seeks_a_difference || !oracle::consistent(tried, Model::Strict);
        history = allowed.find_or_first(differs).unwrap_or(history);
    }
    if rng.random() {
        let spoil = |_| {
            let mut spoilt = history.clone();
            mutate_a_read(&mut spoilt, rng);
            spoilt
        };
        return (0..TRIES)
            .map(spoil)
            .find_or_first(|tried| !oracle::consistent(tried, model))
            .unwrap();
    }
    history
}

/// The same requests, with some neighbouring events swapped.
pub fn jostled(history: &History, rng: &mut Rng) -> History {
    let id = |event: &Event| match *event {
        Event::Invoke { id, .. } | Event::Ok { id, .. } | Event::Fail { id } => Some(id),
        Event::Header { .. } | Event::Crash => None,
    };
    let mut events = history.events.clone();
    for _ in 0..rng.random_range(1..20) {
        let at = rng.random_range(1..events.len());
        if id(&events[at - 1]).zip(id(&events[at])).is_some_and(|(a, b)| a != b) {
            events.swap(at - 1, at);
        }
    }
    History { events }
}
