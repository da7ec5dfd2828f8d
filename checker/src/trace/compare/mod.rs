//! Two traces, above and below a layer: was each flush and FUA write that the layer acknowledged
//! covered below by then? `docs/traces.md` has the method and its assumptions.

mod addresses;
mod one_clock;
mod timeline;
mod two_clocks;

use std::sync::Arc;

use serde::Serialize;

use super::{Format, Input, Summary};
use crate::{Monitor, ReadError, Verdict};
use addresses::{Segments, TooLarge, likely_shifts};
use one_clock::Clock;
use timeline::{Instant, NEVER, Span, Timeline};

const SWAPPED: &str = "the writes take longer below than above; are the two swapped?";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Above,
    Below,
}

/// What the user knows of the layer.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub above_device: Option<String>,
    pub below_devices: Vec<String>,
    /// What it adds to each address, in bytes. By default it is worked out.
    pub shift: Option<i64>,
    /// Both traces are in one file.
    pub same_file: bool,
    /// Both were recorded on one machine, so that their times of day agree.
    pub same_machine: bool,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// Why it is undecided.
    pub reason: Option<String>,
    pub method: Option<Method>,
    pub shift: Option<i64>,
    /// The promises above. A flush before any write promises nothing.
    pub flushes: usize,
    pub fua_writes: usize,
    pub covered: usize,
    pub uncovered: Vec<Finding>,
    /// Those that the traces neither show to be covered, nor to be uncovered.
    pub unjudged: Vec<Finding>,
    pub above: Summary,
    pub below: Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Each write is followed down, on one clock.
    AddressAndTime,
    /// The same, on two clocks that the writes align.
    AddressAndAlignedTime,
    AddressAndOrder,
    /// The addresses do not correspond.
    Time,
}

/// All places are above.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub at: u64,
    pub acknowledged_at: u64,
    /// From the start of the trace to the acknowledgement.
    pub seconds: Option<f64>,
    /// The write at risk; for a flush, the one that stayed so for longest.
    pub write_at: u64,
    pub offset: u64,
    pub length: u64,
    pub durable_later: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Flush,
    Fua,
}

struct Promise {
    span: Span,
    about: About,
}

#[derive(Clone, Copy)]
enum About {
    /// A FUA write: its position.
    Itself(usize),
    /// A flush: so many writes, in order of acknowledgement.
    Earlier(usize),
}

/// One way in which the two traces may belong together, on the clock below.
struct Reading {
    /// For each write above.
    durable: Vec<Instant>,
    /// For each promise.
    deadlines: Vec<Instant>,
}

/// A promise is broken if even the kindest says so, and kept if all the likely ones do.
struct Readings {
    kindest: Reading,
    likely: Vec<Reading>,
}

pub fn compare(
    above: Input,
    below: Input,
    layer: &Layer,
    monitor: &Arc<Monitor>,
) -> Result<Comparison, (Side, ReadError)> {
    let above = Timeline::read(above, layer.above_device.as_slice(), "--above-device", monitor)
        .map_err(|error| (Side::Above, error))?;
    let below = Timeline::read(below, &layer.below_devices, "--below-device", monitor)
        .map_err(|error| (Side::Below, error))?;
    let mut by_ack: Vec<_> = (0..above.writes.len()).collect();
    by_ack.sort_unstable_by_key(|&write| above.writes[write].acked);
    let promises = promises(&above, &by_ack);
    let fua_writes = promises.iter().filter(|each| matches!(each.about, About::Itself(_))).count();
    let mut result = Comparison {
        verdict: Verdict::Undecided,
        reason: None,
        method: None,
        shift: None,
        flushes: promises.len() - fua_writes,
        fua_writes,
        covered: 0,
        uncovered: Vec::new(),
        unjudged: Vec::new(),
        above: above.summary.clone(),
        below: below.summary.clone(),
    };
    match relate(&above, &below, &promises, layer) {
        Err(reason) => result.reason = Some(reason),
        Ok((readings, method, shift)) => {
            (result.method, result.shift) = (Some(method), shift);
            judge(&above, &below, &by_ack, &promises, &readings, &mut result);
            (result.verdict, result.reason) = verdict(&result);
        }
    }
    Ok(result)
}

fn promises(above: &Timeline, by_ack: &[usize]) -> Vec<Promise> {
    let flushes = above.flushes.iter().filter_map(|&span| {
        let earlier = by_ack.partition_point(|&write| above.writes[write].acked < span.invoked);
        (earlier > 0).then_some(Promise { span, about: About::Earlier(earlier) })
    });
    let fua_writes = above.writes.iter().enumerate().filter(|(_, write)| write.request.fua);
    let fua_writes = fua_writes.map(|(at, &span)| Promise { span, about: About::Itself(at) });
    let mut promises: Vec<_> = flushes.chain(fua_writes).collect();
    promises.sort_by_key(|promise| promise.span.acked);
    promises
}

/// The error says why the traces cannot be judged.
fn relate(
    above: &Timeline,
    below: &Timeline,
    promises: &[Promise],
    layer: &Layer,
) -> Result<(Readings, Method, Option<i64>), String> {
    refuse_unfit(above, below)?;
    if promises.is_empty() {
        return Err("the trace above has no FUA write, and no flush after a write".into());
    }
    if above.is_copy_of(below) {
        return Err("both are the same recording, which always covers itself; \
                    record the other side of the layer"
            .into());
    }
    let clock = Clock::shared(above, below, layer)?;
    let shifts = match layer.shift {
        _ if below.devices > 1 => Vec::new(),
        Some(shift) => vec![shift],
        None => likely_shifts(&above.writes, &below.writes),
    };
    let mut furthest = 0;
    for shift in shifts {
        let segments = Segments::new(&above.writes, below, shift)
            .map_err(|TooLarge| "the traces are too long to compare; record a shorter run")?;
        let Some(segments) = segments else { continue };
        if let Some(clock) = clock {
            match one_clock::by_address(above, below, promises, &segments, clock) {
                Some(readings) => return Ok((readings, Method::AddressAndTime, Some(shift))),
                None if one_clock::looks_swapped(above, below, shift, clock) => {
                    return Err(SWAPPED.into());
                }
                None if clock.is_sure() => continue,
                None => {}
            }
        }
        match two_clocks::align(above, below, promises, &segments) {
            Ok(aligned) if aligned.looks_swapped => return Err(SWAPPED.into()),
            Ok(aligned) if aligned.uses_times => {
                return Ok((aligned.readings, Method::AddressAndAlignedTime, Some(shift)));
            }
            Ok(aligned) => return Ok((aligned.readings, Method::AddressAndOrder, Some(shift))),
            Err(write) => furthest = furthest.max(write),
        }
    }
    match clock {
        Some(clock) => Ok((one_clock::by_time(above, below, promises, clock), Method::Time, None)),
        None if below.devices > 1 => Err("several devices below need one clock with above".into()),
        None => Err(format!(
            "the write at {} {} above is not found below, in its place and its turn. The trace \
             below must start before the one above, and end after it. If the layer moves data or \
             holds it back (qcow2, a cache), record both on one machine, and say --same-machine",
            above.summary.format.place(),
            above.writes[furthest].place
        )),
    }
}

fn refuse_unfit(above: &Timeline, below: &Timeline) -> Result<(), String> {
    let (upper, lower) = (above.summary.origin, below.summary.origin);
    let is_reordered = lower.is_write_log() && below.writes.iter().any(|write| write.request.fua);
    let lack = match () {
        () if !upper.has_intervals() => (upper, "does not say when a request was acknowledged"),
        () if lower == Format::FioIolog => (lower, "does not say what reached a device"),
        () if is_reordered => (lower, "puts FUA writes ahead of earlier writes"),
        () => return Ok(()),
    };
    Err(format!("{} {}; record that side with blktrace", lack.0.title(), lack.1))
}

fn judge(
    above: &Timeline,
    below: &Timeline,
    by_ack: &[usize],
    promises: &[Promise],
    readings: &Readings,
    result: &mut Comparison,
) {
    // For each promise: when its last write became durable, which that is, and the deadline.
    let outcomes = |reading: &Reading| -> Vec<(Instant, usize, Instant)> {
        let mut so_far = (0, 0);
        let slowest: Vec<_> = (by_ack.iter())
            .map(|&write| {
                so_far = so_far.max((reading.durable[write], write));
                so_far
            })
            .collect();
        let needs = promises.iter().map(|promise| match promise.about {
            About::Itself(write) => (reading.durable[write], write),
            About::Earlier(count) => slowest[count - 1],
        });
        needs
            .zip(&reading.deadlines)
            .map(|((durable, write), &due)| (durable, write, due))
            .collect()
    };
    let kindest = outcomes(&readings.kindest);
    let likely: Vec<_> = readings.likely.iter().map(outcomes).collect();
    for (index, Promise { span, about }) in promises.iter().enumerate() {
        let mut doubts = likely.iter().map(|outcomes| outcomes[index]);
        let doubt = doubts.find(|&(durable, _, due)| durable == NEVER || durable > due);
        let (list, (durable, write, _)) = match (kindest[index], doubt) {
            // A request below that has lost its completion may have been the cover.
            (broken @ (durable, _, due), _) if durable > due && below.first_unanswered > due => {
                (&mut result.uncovered, broken)
            }
            (broken @ (NEVER, ..), _) if below.is_closed => (&mut result.uncovered, broken),
            (_, Some(doubt)) => (&mut result.unjudged, doubt),
            (_, None) => {
                result.covered += 1;
                continue;
            }
        };
        let start = above.summary.start.filter(|_| above.is_timed);
        list.push(Finding {
            kind: if matches!(about, About::Itself(_)) { Kind::Fua } else { Kind::Flush },
            at: span.place,
            acknowledged_at: span.acked_place,
            seconds: start.map(|start| span.acked.saturating_sub(start) as f64 / 1e9),
            write_at: above.writes[write].place,
            offset: above.writes[write].request.offset,
            length: above.writes[write].request.length,
            durable_later: durable != NEVER,
        });
    }
}

fn verdict(result: &Comparison) -> (Verdict, Option<String>) {
    let undecided = |reason: &str| (Verdict::Undecided, Some(reason.into()));
    if result.above.lossy || result.below.lossy {
        undecided("events were lost, which can both hide a fault and feign one; record again")
    } else if !result.uncovered.is_empty() {
        (Verdict::Violation, None)
    } else if !result.unjudged.is_empty() && result.method == Some(Method::Time) {
        undecided(
            "for some promises, no write is seen to become durable below in time: the layer may \
             hold data back, or the trace below may be of another device, or be too short",
        )
    } else if !result.unjudged.is_empty() {
        undecided(
            "some promises are too near an end of the trace below, or fit it in more than one way; \
             let it hold this run alone, from before its start until after its end",
        )
    } else {
        (Verdict::Consistent, None)
    }
}
