//! Jepsen's histories, in any of its three formats.

mod edn;
mod json;
mod log;
mod pairing;

use std::ops::Range;

use super::Datum;
use crate::{Options, ReadError};
use pairing::Pairing;

/// Deep enough for an exception's causes, and shallow enough for the stack.
const MAX_DEPTH: usize = 128;

/// An invocation and what came of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    pub process: Datum,
    /// The name of the function, such as `read`.
    pub f: Box<str>,
    /// The `:key` field.
    pub key: Option<Datum>,
    /// The invocation's `:value`.
    pub input: Datum,
    pub ending: Ending,
    pub invoked: Place,
    pub ended: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// With the response's `:value`.
    Ok(Datum),
    /// It did not happen.
    Failed,
    /// It may have: `:info`, or no response at all.
    Unknown,
}

/// Where an entry is.
#[derive(Clone, Debug)]
pub struct Place {
    /// Counts entries from 1. They are in real-time order, so this is the clock.
    pub time: u32,
    pub line: u32,
    span: Range<usize>,
}

/// A well-formed Jepsen history, ready to be checked.
pub struct History {
    text: String,
    /// In order of invocation.
    pub(crate) calls: Vec<Call>,
    /// What the nemesis did.
    pub(crate) faults: Vec<(Place, Box<str>)>,
    pub(crate) entries: u32,
    pub(crate) warnings: Vec<String>,
    pub(crate) footprint: usize,
    /// Does any client's entry have a `:value`, even nil?
    pub(super) has_values: bool,
    /// The lines of a response and of a later invocation, whose `:time`s say that they overlap.
    pub(super) out_of_order: Option<(u32, u32)>,
}

impl History {
    /// Reads EDN, JSON or a log, whichever `text` is.
    pub fn parse(text: String, options: &Options) -> Result<History, ReadError> {
        let mut pairing = Pairing::new(&text, options);
        let sink = &mut |entry| pairing.add(entry);
        let outcome = match Format::of(&text) {
            Format::Edn => edn::entries(&text, sink),
            Format::Json => json::entries(&text, sink),
            Format::Log => log::entries(&text, sink),
        };
        let history = pairing.finish(outcome)?;
        Ok(History { text, ..history })
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// Reads a value in JSON or EDN, with numbers that compare as this history's do.
    pub fn value(&self, text: &str) -> Result<Datum, String> {
        let is_json = matches!(Format::of(&self.text), Format::Json);
        value(text, if is_json { Numbers::OneKind } else { Numbers::AsInClojure })
    }

    /// An entry as it was written.
    pub(crate) fn source(&self, place: &Place) -> &str {
        &self.text[place.span.clone()]
    }
}

/// Whether 7.0 is 7.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Numbers {
    OneKind,
    AsInClojure,
}

enum Format {
    Edn,
    Json,
    Log,
}

impl Format {
    fn of(text: &str) -> Format {
        let text = text.trim_start();
        let inner = text.strip_prefix('[').unwrap_or(text).trim_start();
        match inner.as_bytes() {
            [b'{', ..] if inner[1..].trim_start().starts_with('"') => Format::Json,
            [b'{' | b'(' | b';' | b']', ..] | [b'#', b'_' | b'a'..=b'z', ..] => Format::Edn,
            _ => Format::Log,
        }
    }
}

/// Is this the start of a Jepsen history, or of a block history? `None` if it does not tell.
pub(crate) fn is_jepsen(head: &str) -> Option<bool> {
    match Format::of(head) {
        _ if matches!(head.trim(), "[]" | "()") => Some(true),
        Format::Edn => (head.contains(":process") || head.contains(":type")).then_some(true),
        Format::Log => head.split(['\n', '\r']).find_map(log::operation).map(|_| true),
        Format::Json => {
            type Object = std::collections::HashMap<String, serde::de::IgnoredAny>;
            let first = head.trim_start().trim_start_matches('[');
            let mut objects = serde_json::Deserializer::from_str(first).into_iter::<Object>();
            let object = objects.next()?.ok()?;
            let has = |name| object.keys().any(|key| key.eq_ignore_ascii_case(name));
            if has("op") || has("durcut") { Some(false) } else { has("f").then_some(true) }
        }
    }
}

pub(super) fn value(text: &str, numbers: Numbers) -> Result<Datum, String> {
    if let Ok(raw) = serde_json::from_str(text) {
        return json::datum(raw, numbers, 0);
    }
    if text.is_empty() {
        return Ok(Datum::Text(text.into()));
    }
    let mut parser = edn::Parser::new(text);
    let value = parser.value(0).map_err(|fault| fault.cause)?;
    match (parser.peek(0).map_err(|fault| fault.cause)?, value) {
        (Some(_), _) => Err("it is more than one value; quote a string".into()),
        // The shell has taken the quotes.
        (None, Datum::Symbol(word)) => Ok(Datum::Text(word)),
        (None, value) => Ok(value),
    }
}

/// One map, object or line. Other fields are ignored.
#[derive(Default)]
struct Entry {
    process: Option<Datum>,
    kind: Option<Datum>,
    f: Option<Datum>,
    key: Option<Datum>,
    value: Option<Datum>,
    time: Option<Datum>,
    span: Range<usize>,
}

impl Entry {
    fn field(&mut self, name: &str) -> Option<&mut Option<Datum>> {
        let Entry { process, kind, f, key, value, time, .. } = self;
        let fields = [
            ("process", process),
            ("type", kind),
            ("f", f),
            ("key", key),
            ("value", value),
            ("time", time),
        ];
        fields.into_iter().find(|field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1)
    }

    fn set(&mut self, name: &str, value: Datum) -> Result<(), String> {
        match self.field(name).and_then(|field| field.replace(value)) {
            Some(_) => Err(format!("the entry has :{name} twice")),
            None => Ok(()),
        }
    }
}

type Sink<'a> = &'a mut dyn FnMut(Entry) -> Result<(), Fault>;

/// Why reading stopped, and at which byte.
struct Fault {
    at: usize,
    cause: String,
    ends_early: bool,
    /// Where the entry began, if it stands alone, so that all before it is a history.
    entry: Option<usize>,
}

impl Fault {
    fn new(at: usize, cause: impl Into<String>) -> Fault {
        Fault { at, cause: cause.into(), ends_early: false, entry: None }
    }

    fn ends_early(at: usize, cause: impl Into<String>) -> Fault {
        Fault { ends_early: true, ..Fault::new(at, cause) }
    }

    fn in_entry_at(self, start: usize) -> Fault {
        Fault { entry: Some(start), ..self }
    }
}
