//! Where a format's reader puts what it finds.

use std::str::Utf8Chunk;

use foldhash::HashMap;

use super::event::{At, Event, Outcome, Request, What};
use super::summary::{Format, Summary};
use crate::ReadError;

const MAX_DEVICES: usize = 1 << 16;

/// Far more than any queue holds. Beyond it, the oldest are taken to have lost their ends.
pub(crate) const MAX_IN_FLIGHT: usize = 1 << 17;

pub(crate) struct Output<'a> {
    pub summary: Summary,
    sink: &'a mut dyn FnMut(&Event, &Summary),
    by_name: HashMap<Box<[u8]>, usize>,
    requests: u64,
}

impl<'a> Output<'a> {
    pub fn new(format: Format, sink: &'a mut dyn FnMut(&Event, &Summary)) -> Self {
        Output { summary: Summary::new(format), sink, by_name: HashMap::default(), requests: 0 }
    }

    pub fn device(&mut self, name: &[u8]) -> Result<usize, String> {
        if let Some(&device) = self.by_name.get(name) {
            return Ok(device);
        }
        let device = self.summary.devices.len();
        if device == MAX_DEVICES {
            return Err(format!("the trace has more than the limit of {MAX_DEVICES} devices"));
        }
        self.by_name.insert(name.into(), device);
        // Names that differ only in bytes that are no UTF-8 must stay apart.
        let spell =
            |chunk: Utf8Chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        self.summary.devices.push(name.utf8_chunks().map(spell).collect());
        Ok(device)
    }

    pub fn emit(&mut self, device: usize, at: At, what: What) {
        self.summary.start = self.summary.start.or(at.time);
        (self.sink)(&Event { device, at, what }, &self.summary);
    }

    /// Returns the request's id.
    pub fn start(&mut self, device: usize, at: At, request: Request) -> u64 {
        self.requests += 1;
        self.emit(device, at, What::Start(self.requests, request));
        self.requests
    }

    /// A request of which the trace knows just one moment.
    pub fn instant(&mut self, device: usize, at: At, request: Request) {
        let id = self.start(device, at, request);
        self.emit(device, at, What::End(id, request, Outcome::Ok));
    }
}

/// An error in a file that has no lines.
pub(crate) fn invalid(cause: impl ToString) -> ReadError {
    ReadError::Invalid { line: 0, cause: cause.to_string() }
}
