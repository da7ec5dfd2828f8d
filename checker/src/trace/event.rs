//! What every format is read into: requests that start and end.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    Read,
    Write,
    /// A write of zeroes, which carries no data.
    Zero,
    Discard,
    Flush,
}

/// `offset` and `length` are in bytes, and their sum fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub op: Op,
    pub offset: u64,
    pub length: u64,
    pub fua: bool,
    pub preflush: bool,
}

impl Request {
    pub const FLUSH: Request =
        Request { op: Op::Flush, offset: 0, length: 0, fua: false, preflush: true };

    /// A request for `count` units from unit number `first`.
    pub fn new(op: Op, first: u64, count: u64, unit: u64) -> Result<Request, &'static str> {
        match first.checked_add(count).and_then(|end| end.checked_mul(unit)) {
            None => Err("the request ends beyond byte 2^64"),
            Some(_) => {
                let (offset, length) = (first * unit, count * unit);
                Ok(Request { op, offset, length, fua: false, preflush: false })
            }
        }
    }

    pub fn end(&self) -> u64 {
        self.offset + self.length
    }

    pub fn stores(&self) -> bool {
        matches!(self.op, Op::Write | Op::Zero)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    Failed,
    /// The driver gave it back undone. It will start again, as a new request.
    Requeued,
    /// The trace will never tell.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What<'a> {
    /// No two requests of a trace have one id.
    Start(u64, Request),
    End(u64, Request, Outcome),
    Mark(&'a str),
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At {
    /// A line, an entry or an event, as `Format::place` says.
    pub place: u64,
    /// In nanoseconds, on the trace's own clock.
    pub time: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    /// A position in `Summary::devices`. Only the events of one device are in order.
    pub device: usize,
    pub at: At,
    pub what: What<'a>,
}
