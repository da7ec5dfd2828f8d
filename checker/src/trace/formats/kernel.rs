//! Makes requests of the block layer's events, for both forms of a blktrace.
//!
//! On a disk, a request lasts from its dispatch to its completion, after all merging and splitting.
//! A stacked device (dm, md) dispatches nothing, so there it starts when it is queued.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::trace::output::{MAX_IN_FLIGHT, Output};
use crate::trace::{At, Op, Outcome, Request, Tally, What};

const SECTOR: u64 = 512;

/// Within this many events, a disk shows that it is one, and the requests that were in flight when
/// tracing began have ended. The kernel's buffers, which must fill before it drops an event, hold
/// ten times as many.
const OPENING: u64 = 4096;
const OPENING_NANOSECONDS: u64 = 500_000_000;

/// A request that is unanswered for longer has lost its completion. It is the kernel's time-out.
const OVERDUE: u64 = 30_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Queue,
    /// Something that only happens on the way to a dispatch.
    Prepare,
    Dispatch,
    Requeue,
    Complete,
    Passthrough,
}

/// One event. A flush has no sectors, and the dispatch of one counts as a read.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub time: u64,
    pub sector: u64,
    pub sectors: u32,
    /// The major number, then 20 bits of the minor.
    pub device: u32,
    pub action: Action,
    pub op: Op,
    pub flush: bool,
    pub fua: bool,
    pub failed: bool,
}

impl Record {
    fn request(&self) -> Result<Option<Request>, &'static str> {
        if self.sectors == 0 {
            return Ok(self.flush.then_some(Request::FLUSH));
        }
        let request = Request::new(self.op, self.sector, self.sectors.into(), SECTOR)?;
        let modifies = self.op != Op::Read;
        Ok(Some(Request { fua: self.fua && modifies, preflush: self.flush && modifies, ..request }))
    }
}

#[derive(Default)]
pub(super) struct Kernel {
    by_number: HashMap<u32, usize>,
    devices: Vec<Device>,
    /// How many events wait in the devices' `undecided`.
    held: usize,
    flights: Flights,
    now: u64,
    backwards: Tally,
    passthrough: Tally,
}

#[derive(Default)]
struct Device {
    dispatches: Option<bool>,
    undecided: Vec<(Record, At)>,
    events: u64,
    queued: bool,
    queued_flush: bool,
    started: bool,
    started_flush: bool,
    /// A stacked device, or an old kernel, starts a flush as an empty write, and may end it as one.
    flushes_as_writes: bool,
}

impl Kernel {
    pub fn add(&mut self, record: Record, place: u64, output: &mut Output) -> Result<(), String> {
        self.backwards.add((record.time < self.now).into(), place);
        self.now = self.now.max(record.time);
        if record.action == Action::Passthrough {
            self.passthrough.add(1, place);
            return Ok(());
        }
        record.request()?;
        let at = At { place, time: Some(self.now) };
        let index = self.index(record.device, output)?;
        let device = &mut self.devices[index];
        if device.dispatches.is_some() {
            self.apply(index, record, at, output);
            return Ok(());
        }
        device.undecided.push((record, at));
        self.held += 1;
        let dispatches = !matches!(record.action, Action::Queue | Action::Complete);
        if dispatches || device.undecided.len() as u64 == OPENING || self.held > MAX_IN_FLIGHT {
            self.decide(index, dispatches, output);
        }
        Ok(())
    }

    fn index(&mut self, number: u32, output: &mut Output) -> Result<usize, String> {
        if let Some(&index) = self.by_number.get(&number) {
            return Ok(index);
        }
        let index = output.device(format!("{},{}", number >> 20, number & 0xf_ffff).as_bytes())?;
        self.by_number.insert(number, index);
        self.devices.push(Device::default());
        Ok(index)
    }

    fn decide(&mut self, index: usize, dispatches: bool, output: &mut Output) {
        self.devices[index].dispatches.get_or_insert(dispatches);
        for (record, at) in std::mem::take(&mut self.devices[index].undecided) {
            self.held -= 1;
            self.apply(index, record, at, output);
        }
    }

    fn apply(&mut self, index: usize, record: Record, at: At, output: &mut Output) {
        let device = &mut self.devices[index];
        let dispatches = device.dispatches == Some(true);
        device.events += 1;
        device.queued |= record.action == Action::Queue;
        device.queued_flush |= record.action == Action::Queue && record.flush;
        let mut request = record.request().expect("`add` has tried it");
        let outcome = match record.action {
            Action::Requeue => Outcome::Requeued,
            Action::Complete if record.failed => Outcome::Failed,
            Action::Complete => Outcome::Ok,
            action => {
                let start = if dispatches { Action::Dispatch } else { Action::Queue };
                if let Some(request) = request.filter(|_| action == start) {
                    device.started = true;
                    device.started_flush |= request.preflush;
                    device.flushes_as_writes |= request.op == Op::Flush && record.op == Op::Write;
                    self.flights.start(key(index, request, dispatches), request, at, output);
                }
                return;
            }
        };
        // Otherwise an empty completion ends a flush sequence, whose parts have completed already.
        let is_empty_write = record.sectors == 0 && record.op == Op::Write;
        if is_empty_write {
            request = device.flushes_as_writes.then_some(Request::FLUSH);
        }
        let Some(request) = request else { return };
        let key = key(index, request, dispatches);
        if !self.flights.end(key, request, dispatches, outcome, at, output) && !is_empty_write {
            let since = at.time.unwrap_or(0).saturating_sub(output.summary.start.unwrap_or(0));
            let is_early = device.events <= OPENING && since < OPENING_NANOSECONDS;
            let tally = if is_early { &mut self.flights.early } else { &mut self.flights.orphans };
            tally.add(1, at.place);
        }
    }

    pub fn finish(mut self, output: &mut Output) {
        (0..self.devices.len()).for_each(|index| self.decide(index, false, output));
        let Flights { by_key, early, orphans, mut overdue, .. } = self.flights;
        for flight in by_key.values().flatten() {
            let is_overdue = flight.at.time.is_some_and(|since| self.now - since > OVERDUE);
            overdue.add(is_overdue.into(), flight.at.place);
        }
        let summary = &mut output.summary;
        let format = summary.format;
        for (tally, what) in [
            (orphans, "events were lost; completions without a request"),
            (overdue, "events were lost; requests without a completion"),
            (self.backwards, "events out of order, moved to the time of the one before"),
        ] {
            tally.tell(what, format).into_iter().for_each(|warning| summary.lost(warning));
        }
        let unseen = "completions without a request, which began before the trace or was lost";
        summary.warnings.extend(early.tell(unseen, format));
        summary.warnings.extend(self.passthrough.tell("passthrough commands, left out", format));
        for (index, device) in self.devices.iter().enumerate() {
            let missing = match device {
                Device { queued: true, started: false, .. } => "requests",
                Device { queued_flush: true, started_flush: false, .. } => "flushes",
                _ => continue,
            };
            summary.lost(format!(
                "{missing} were queued on {}, but none was dispatched; record without a filter (-a)",
                summary.devices[index]
            ));
        }
    }
}

/// A device, a byte of it, and whether the request is a read, a write, a discard or a flush.
type Key = (usize, u64, Op);

/// A disk may complete the front of a request first. A stacked device that has split a request
/// reports only its last part.
fn key(device: usize, request: Request, dispatches: bool) -> Key {
    let op = if request.op == Op::Zero { Op::Write } else { request.op };
    (device, if dispatches { request.offset } else { request.end() }, op)
}

#[derive(Clone, Copy)]
struct Flight {
    id: u64,
    request: Request,
    at: At,
    /// How many bytes have yet to complete, and whether the others failed.
    left: u64,
    failed: bool,
    resumes: bool,
}

#[derive(Default)]
struct Flights {
    by_key: HashMap<Key, SmallVec<[Flight; 1]>>,
    count: usize,
    early: Tally,
    orphans: Tally,
    overdue: Tally,
}

impl Flights {
    /// No queue is deeper, and finding a request among its twins takes time.
    const MOST_TWINS: usize = 1024;

    fn start(&mut self, key: Key, request: Request, at: At, output: &mut Output) {
        if self.count == MAX_IN_FLIGHT {
            self.give_up_older_half(at, output);
        }
        let twins = self.by_key.entry(key).or_default();
        if let Some(rest) = twins.iter_mut().find(|twin| twin.resumes) {
            rest.resumes = false;
            return;
        }
        if twins.len() >= Self::MOST_TWINS {
            let oldest = twins.remove(0);
            self.count -= 1;
            self.overdue.add(1, oldest.at.place);
            output.emit(key.0, at, What::End(oldest.id, oldest.request, Outcome::Unknown));
        }
        let id = output.start(key.0, at, request);
        twins.push(Flight { id, request, at, left: request.length, failed: false, resumes: false });
        self.count += 1;
    }

    /// Events do not name their request, so it is taken to be the oldest that fits best.
    fn end(
        &mut self,
        key: Key,
        done: Request,
        by_parts: bool,
        outcome: Outcome,
        at: At,
        output: &mut Output,
    ) -> bool {
        let Some(twins) = self.by_key.get_mut(&key) else { return false };
        let fits = |flight: &Flight| flight.left == done.length;
        let best = (twins.iter().position(|twin| fits(twin) && twin.request.fua == done.fua))
            .or_else(|| twins.iter().position(fits));
        let mut flight = twins.remove(best.unwrap_or(0));
        if twins.is_empty() {
            self.by_key.remove(&key);
        }
        flight.failed |= outcome == Outcome::Failed;
        if by_parts && done.length < flight.left && outcome != Outcome::Requeued {
            flight.left -= done.length;
            self.by_key.entry((key.0, done.end(), key.2)).or_default().push(flight);
        } else if outcome == Outcome::Requeued && flight.left < flight.request.length {
            // The front is done, so the request goes on, and the rest's dispatch is not a new one.
            self.by_key.entry(key).or_default().push(Flight { resumes: true, ..flight });
        } else {
            self.count -= 1;
            let outcome = if flight.failed { Outcome::Failed } else { outcome };
            output.emit(key.0, at, What::End(flight.id, flight.request, outcome));
        }
        true
    }

    fn give_up_older_half(&mut self, at: At, output: &mut Output) {
        let mut all: Vec<_> = (self.by_key.drain())
            .flat_map(|(key, twins)| twins.into_iter().map(move |flight| (key, flight)))
            .collect();
        all.sort_unstable_by_key(|(_, flight)| flight.id);
        let (older, newer) = all.split_at(all.len() / 2);
        for (key, flight) in older {
            self.overdue.add(1, flight.at.place);
            output.emit(key.0, at, What::End(flight.id, flight.request, Outcome::Unknown));
        }
        newer.iter().for_each(|&(key, flight)| self.by_key.entry(key).or_default().push(flight));
        self.count = newer.len();
    }
}
