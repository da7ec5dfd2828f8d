//! A history as a stream of requests, without their values, for what `trace` does with any format.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::ReadError;
use super::batch::Batch;
use super::decode::{self, Stream};
use super::event::{Event, Id};
use super::lines::Lines;
use crate::Monitor;
use crate::history::Verb;
use crate::op::flag;
use crate::trace::output::{Output, invalid};
use crate::trace::{At, Format, Op, Outcome, Request, What};

/// The fields that the checker ignores. Another recorder may mean something else by them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    time: Value,
    offset: Value,
    bytes: Value,
    zeroes: Value,
    requeued: Value,
    marks: Value,
    imported: Value,
}

pub(crate) fn read(plain: Stream, output: &mut Output) -> Result<(), ReadError> {
    let unwatched = Monitor::default();
    let mut lines = Lines::new(decode::text(plain, &unwatched).map_err(invalid)?);
    let mut batch = Batch::new(Default::default());
    let mut reader = Reader::default();
    let mut before = 0u32;
    while lines.fill(&mut batch).is_some() {
        batch.parse();
        let (mut texts, mut passed) = (batch.text.split(|&byte| byte == b'\n'), 0);
        for &(within, event) in &batch.events {
            let text = texts.nth((within - passed - 1) as usize).unwrap_or_default();
            passed = within;
            let line = before.saturating_add(within);
            let extras = serde_json::from_slice(text).unwrap_or_default();
            (reader.event(event, extras, line, &batch, output))
                .map_err(|cause| ReadError::Invalid { line, cause })?;
            output.summary.events += 1;
        }
        before = before.saturating_add(batch.lines);
        let line = before.saturating_add(1);
        if let Some(cause) = batch.error.take() {
            return Err(ReadError::Invalid { line, cause });
        }
        if batch.cut_off {
            output.summary.cut_short(format!("line {line} is cut off, and was dropped"));
        }
    }
    let last = At { place: before.into(), time: None };
    for mark in reader.last_marks.as_array().into_iter().flatten().filter_map(Value::as_str) {
        let device = output.device(b"").map_err(invalid)?;
        output.emit(device, last, What::Mark(mark));
    }
    Ok(())
}

#[derive(PartialEq, Eq, Hash)]
enum Name {
    Number(u64),
    Text(Box<[u8]>),
}

#[derive(Default)]
struct Reader {
    in_flight: HashMap<Name, (u64, Request)>,
    last_marks: Value,
}

impl Reader {
    fn event(
        &mut self,
        event: Event,
        extras: Extras,
        line: u32,
        batch: &Batch,
        output: &mut Output,
    ) -> Result<(), String> {
        let at = At { place: line.into(), time: extras.time.as_u64() };
        let name = |id| match id {
            Id::Number(number) => Name::Number(number),
            Id::Name(text) => Name::Text(batch.bytes(text).into()),
        };
        let device = output.device(b"")?;
        let (id, outcome) = match event {
            Event::Header { .. } if output.summary.events > 0 => {
                return Err("a header may only be the first line".into());
            }
            Event::Header { block_size, .. } => {
                self.header(block_size, extras.imported, output);
                return Ok(());
            }
            Event::Crash => {
                self.in_flight.clear();
                output.emit(device, at, What::Crash);
                return Ok(());
            }
            Event::Invoke { id, verb, flags, block, count, .. } => {
                if output.summary.events == 0 {
                    self.header(None, Value::Null, output);
                }
                let marks = extras.marks.as_array().into_iter().flatten().filter_map(Value::as_str);
                marks.for_each(|mark| output.emit(device, at, What::Mark(mark)));
                let whole =
                    Request::new(op(verb, &extras), block, count, output.summary.block_size);
                let request = match (extras.offset.as_u64(), extras.bytes.as_u64()) {
                    (Some(offset), Some(bytes)) if output.summary.origin != Format::History => {
                        Request::new(op(verb, &extras), offset, bytes, 1)?
                    }
                    _ => whole?,
                };
                let (fua, preflush) = (flags & flag::FUA != 0, flags & flag::PREFLUSH != 0);
                let request = Request { fua, preflush, ..request };
                let started = (output.start(device, at, request), request);
                return match self.in_flight.insert(name(id), started) {
                    Some(_) => Err("the id is still in flight".into()),
                    None => Ok(()),
                };
            }
            Event::Ok { id, .. } => (id, Outcome::Ok),
            Event::Fail { id } if extras.requeued == true => (id, Outcome::Requeued),
            Event::Fail { id } => (id, Outcome::Failed),
        };
        let started = self.in_flight.remove(&name(id));
        let (id, request) = started.ok_or("a response to an id that is not in flight")?;
        output.emit(device, at, What::End(id, request, outcome));
        Ok(())
    }

    fn header(&mut self, block_size: Option<u64>, imported: Value, output: &mut Output) {
        let summary = &mut output.summary;
        match block_size.filter(|&size| size > 0) {
            Some(size) => summary.block_size = size,
            None => summary.warnings.push("no header gives a block_size; 512 is assumed".into()),
        }
        summary.origin = Format::deserialize(&imported["format"]).unwrap_or(Format::History);
        summary.lossy = imported["lossy"] == true;
        summary.truncated = imported["truncated"] == true;
        summary
            .warnings
            .extend(Vec::<String>::deserialize(&imported["warnings"]).unwrap_or_default());
        // Its times count from the trace's first event.
        summary.start = imported["start"].as_u64().map(|_| 0);
        summary.subtracted = imported["start"].as_u64().unwrap_or(0);
        summary.to_wall_clock = imported["to_wall_clock"].as_i64();
        self.last_marks = imported["last_marks"].clone();
    }
}

fn op(verb: Verb, extras: &Extras) -> Op {
    match verb {
        Verb::Read => Op::Read,
        Verb::Write if extras.zeroes == true => Op::Zero,
        Verb::Write => Op::Write,
        Verb::Discard => Op::Discard,
        Verb::Flush => Op::Flush,
    }
}
