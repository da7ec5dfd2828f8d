//! The rules that hold between lines: the header comes first, and each response has its request.

use foldhash::HashMap;

use super::ReadError;
use super::batch::Batch;
use super::event::{Event, Id, Payload, Text};
use crate::history::{Data, Request, Verb};
use crate::op::{Line, MAX_LINES, NEVER};
use crate::values::{Value, Values, quote};
use crate::{History, Options};

pub(super) struct Assembler<'a> {
    options: &'a Options,
    history: History,
    lines: Line,
    has_events: bool,
    /// The requests in flight, as positions in the history.
    by_number: HashMap<u64, usize>,
    by_name: HashMap<Box<[u8]>, usize>,
}

impl<'a> Assembler<'a> {
    pub fn new(options: &'a Options) -> Self {
        Assembler {
            options,
            history: History::default(),
            lines: 0,
            has_events: false,
            by_number: HashMap::default(),
            by_name: HashMap::default(),
        }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<(), ReadError> {
        self.history.values.prepare(&batch.strings.hashes);
        for (line, event) in &batch.events {
            let line = self.lines + line;
            self.apply(event, line, batch).map_err(|cause| ReadError::Invalid { line, cause })?;
            self.has_events = true;
        }
        self.lines += batch.lines;
        let line = self.lines + 1;
        if let Some(cause) = &batch.error {
            return Err(ReadError::Invalid { line, cause: cause.clone() });
        }
        if batch.cut_off {
            self.history.warnings.push(format!("line {line} is cut off, and was dropped"));
        }
        if self.lines > MAX_LINES {
            let cause = format!("the history is longer than the limit of {MAX_LINES} lines");
            return Err(ReadError::Invalid { line, cause });
        }
        let values = self.history.values.footprint() + size_of_val(&self.history.lists[..]);
        if values as u64 > Values::MAX_BYTES {
            let cause = format!("the values outgrew the limit of {} GiB", Values::MAX_BYTES >> 30);
            return Err(ReadError::Invalid { line, cause });
        }
        if self.history.footprint() > self.options.memory {
            return Err(ReadError::TooLarge { line: self.lines });
        }
        if self.options.monitor.is_cancelled() { Err(ReadError::Cancelled) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<History, ReadError> {
        if !self.has_events {
            let cause = match self.history.warnings.is_empty() {
                true => "the file is empty",
                false => "the file is empty but for a line that is cut off",
            };
            return Err(ReadError::Invalid { line: 1, cause: cause.into() });
        }
        self.history.values.seal();
        Ok(self.history)
    }

    #[inline(always)]
    fn apply(&mut self, event: &Event, line: Line, batch: &Batch) -> Result<(), String> {
        match *event {
            Event::Invoke { id, verb, flags, block, count, payload } => {
                let position = self.history.requests.len();
                let earlier = match id {
                    Id::Number(number) => self.by_number.insert(number, position),
                    Id::Name(name) => self.by_name.insert(batch.bytes(name).into(), position),
                };
                if let Some(earlier) = earlier {
                    let since = self.history.requests[earlier].invoked;
                    return Err(format!(
                        "id {} is still in flight from line {since}",
                        show(id, batch)
                    ));
                }
                let data = self.data(payload, batch);
                let (invoked, ended, failed) = (line, NEVER, false);
                let request = Request { block, count, invoked, ended, data, verb, flags, failed };
                self.history.requests.push(request);
            }
            Event::Ok { id, payload } => {
                let position = self.respond(id, line, batch)?;
                let Request { verb, count, invoked, .. } = self.history.requests[position];
                if verb == Verb::Read {
                    if let Payload::Each { len, .. } = payload
                        && u64::from(len) != count
                    {
                        return Err(format!(
                            "\"values\" has length {len}, but the read on line {invoked} has count {count}"
                        ));
                    }
                    self.history.requests[position].data = self.data(payload, batch);
                }
            }
            Event::Fail { id } => {
                let position = self.respond(id, line, batch)?;
                self.history.requests[position].failed = true;
            }
            Event::Crash => {
                self.history.crashes.push(line);
                self.by_number = HashMap::default();
                self.by_name = HashMap::default();
            }
            Event::Header { block_size, initial, model, imported } => {
                if self.has_events {
                    return Err("a header may only be the first line".into());
                }
                self.history.block_size = block_size;
                self.history.initial = initial.map(|text| self.value(text, batch));
                self.history.model = model;
                self.history.imported = imported;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn respond(&mut self, id: Id, line: Line, batch: &Batch) -> Result<usize, String> {
        let position = match id {
            Id::Number(number) => self.by_number.remove(&number),
            Id::Name(name) => self.by_name.remove(batch.bytes(name)),
        };
        let position = position.ok_or_else(|| {
            let since =
                self.history.crashes.last().map(|line| format!(" since the crash on line {line}"));
            let id = show(id, batch);
            format!("a response to id {id}, which is not in flight{}", since.unwrap_or_default())
        })?;
        self.history.requests[position].ended = line;
        Ok(position)
    }

    #[inline(always)]
    fn value(&mut self, text: Text, batch: &Batch) -> Value {
        self.history.values.intern(batch.bytes(text), text.hash)
    }

    #[inline(always)]
    fn data(&mut self, payload: Payload, batch: &Batch) -> Data {
        match payload {
            Payload::Absent => Data::Same(Value::ANY),
            Payload::Same(text) => Data::Same(self.value(text, batch)),
            Payload::Each { start, len } => {
                let position = self.history.lists.len();
                for text in &batch.strings.lists[start as usize..][..len as usize] {
                    let value = text.map_or(Value::ANY, |text| self.value(text, batch));
                    self.history.lists.push(value);
                }
                Data::Each(position as u32)
            }
        }
    }
}

fn show(id: Id, batch: &Batch) -> String {
    match id {
        Id::Number(number) => number.to_string(),
        Id::Name(name) => quote(&String::from_utf8_lossy(batch.bytes(name))),
    }
}
