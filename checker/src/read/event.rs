//! What one line says, and the rules that hold within a line. Both parsers end here.

use crate::Model;
use crate::history::Verb;
use crate::op::flag;

/// A string in a batch, with its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Text {
    pub start: u32,
    pub len: u32,
    pub hash: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Id {
    Number(u64),
    Name(Text),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Payload {
    #[default]
    Absent,
    Same(Text),
    /// A range of `Strings::lists`.
    Each {
        start: u32,
        len: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Header { block_size: Option<u64>, initial: Option<Text>, model: Option<Model>, imported: bool },
    Invoke { id: Id, verb: Verb, flags: u8, block: u64, count: u64, payload: Payload },
    Ok { id: Id, payload: Payload },
    Fail { id: Id },
    Crash,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Invoke,
    Ok,
    Fail,
    Crash,
}

#[derive(Default)]
pub(super) struct Fields {
    pub kind: Option<Type>,
    pub id: Option<Id>,
    pub verb: Option<Verb>,
    pub block: Option<u64>,
    pub count: Option<u64>,
    pub flags: u8,
    pub payload: Payload,
}

impl Fields {
    #[inline(always)]
    pub fn event(&self) -> Result<Event, &'static str> {
        let id = self.id.ok_or(r#"the line has no "id""#);
        match self.kind.ok_or(r#"the line has no "type", and is not a header (no "durcut")"#)? {
            Type::Invoke => self.invocation(id?),
            Type::Ok => Ok(Event::Ok { id: id?, payload: self.payload }),
            Type::Fail => Ok(Event::Fail { id: id? }),
            Type::Crash => Ok(Event::Crash),
        }
    }

    #[inline(always)]
    fn invocation(&self, id: Id) -> Result<Event, &'static str> {
        let verb = self.verb.ok_or(r#"the invocation has no "op""#)?;
        let payload = if verb == Verb::Write { self.payload } else { Payload::Absent };
        if verb == Verb::Flush {
            return Ok(Event::Invoke {
                id,
                verb,
                flags: flag::PREFLUSH,
                block: 0,
                count: 0,
                payload,
            });
        }
        let block = self.block.ok_or(r#"the invocation has no "block""#)?;
        let count = match (payload, self.count) {
            (Payload::Each { len, .. }, Some(count)) if count != u64::from(len) => {
                return Err(r#""count" differs from the length of "values""#);
            }
            (Payload::Each { len, .. }, _) => u64::from(len),
            (_, count) => count.unwrap_or(1),
        };
        if count == 0 {
            return Err(r#"the request covers no block: "count" is 0, or "values" is empty"#);
        }
        if block.checked_add(count - 1).is_none() {
            return Err(r#""block" plus "count" runs past the last block, 2^64 - 1"#);
        }
        let flags = if verb == Verb::Read { flag::READ } else { self.flags };
        Ok(Event::Invoke { id, verb, flags, block, count, payload })
    }
}

/// The number that `digits` spells, if that is how a number is written: so 7 and "7" are one id.
pub(super) fn canonical_number(digits: &[u8]) -> Option<u64> {
    match digits {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] => str::from_utf8(digits).ok()?.parse().ok(),
        _ => None,
    }
}
