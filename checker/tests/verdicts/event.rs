//! The lines of a history, and how they are written. The checker's own types are not used, so
//! that a mistake in them cannot hide in the tests too.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

/// Written without escapes, so only letters and digits.
pub type Value = String;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub fua: bool,
    pub preflush: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Read,
    Write,
    Discard,
    Flush,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub op: Op,
    /// Empty for a flush.
    pub blocks: Range<u64>,
    /// One for each block of a write that has data; otherwise empty.
    pub values: Vec<Value>,
    pub flags: Flags,
}

impl Request {
    pub fn new(op: Op, blocks: Range<u64>) -> Self {
        Self { op, blocks, values: Vec::new(), flags: Flags::default() }
    }

    pub fn flush() -> Self {
        Self::new(Op::Flush, 0..0)
    }

    pub fn writes(&self) -> bool {
        matches!(self.op, Op::Write | Op::Discard)
    }

    pub fn flushes(&self) -> bool {
        self.op == Op::Flush || self.flags.preflush
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Header { initial: Option<Value> },
    Invoke { id: u64, request: Request },
    Ok { id: u64, values: Vec<Value> },
    Fail { id: u64 },
    Crash,
}

impl Display for Event {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Header { initial: None } => f.write_str(r#"{"durcut":1"#)?,
            Self::Header { initial: Some(value) } => {
                write!(f, r#"{{"durcut":1,"initial":"{value}""#)?
            }
            Self::Invoke { id, request } => {
                write!(f, r#"{{"type":"invoke","id":{id}"#)?;
                write_request(f, request)?;
            }
            Self::Ok { id, values } => {
                write!(f, r#"{{"type":"ok","id":{id}"#)?;
                write_values(f, values)?;
            }
            Self::Fail { id } => write!(f, r#"{{"type":"fail","id":{id}"#)?,
            Self::Crash => f.write_str(r#"{"type":"crash""#)?,
        }
        f.write_str("}")
    }
}

fn write_request(f: &mut Formatter, request: &Request) -> fmt::Result {
    let op = match request.op {
        Op::Read => "read",
        Op::Write => "write",
        Op::Discard => "discard",
        Op::Flush => return f.write_str(r#","op":"flush""#),
    };
    let Range { start, end } = request.blocks;
    write!(f, r#","op":"{op}","block":{start}"#)?;
    if end - start != 1 && !differ(&request.values) {
        write!(f, r#","count":{}"#, end - start)?;
    }
    write_values(f, &request.values)?;
    f.write_str(match (request.flags.fua, request.flags.preflush) {
        (false, false) => "",
        (true, false) => r#","flags":["fua"]"#,
        (false, true) => r#","flags":["preflush"]"#,
        (true, true) => r#","flags":["fua","preflush"]"#,
    })
}

/// Uses the short form wherever the format allows it, so that both forms get tested.
fn write_values(f: &mut Formatter, values: &[Value]) -> fmt::Result {
    match values.first() {
        None => Ok(()),
        Some(_) if differ(values) => write!(f, r#","values":["{}"]"#, values.join(r#"",""#)),
        Some(value) => write!(f, r#","value":"{value}""#),
    }
}

fn differ(values: &[Value]) -> bool {
    values.windows(2).any(|pair| pair[0] != pair[1])
}
