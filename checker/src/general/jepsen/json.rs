//! Jepsen's JSON: an array of objects, or one object after another.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Entry, Fault, MAX_DEPTH, Numbers, Sink, edn};
use crate::general::Datum;

pub(super) fn entries(text: &str, sink: Sink) -> Result<(), Fault> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        let whole = match stream.next() {
            None => return Ok(()),
            Some(Ok(whole)) => whole,
            Some(Err(error)) if text[start..].starts_with('[') => return Err(fault(text, &error)),
            Some(Err(error)) => return Err(fault(text, &error).in_entry_at(start)),
        };
        let objects = serde_json::from_str(whole.get()).unwrap_or_else(|_| vec![whole]);
        for object in objects {
            let start = object.get().as_ptr().addr() - text.as_ptr().addr();
            let entry = entry(object).map_err(|cause| Fault::new(start, cause))?;
            sink(Entry { span: start..start + object.get().len(), ..entry })?;
        }
    }
}

fn fault(text: &str, error: &serde_json::Error) -> Fault {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines_before.map(str::len).sum();
    let cause = format!("this is not JSON: {}", without_place(error));
    if error.is_eof() { Fault::ends_early(at, cause) } else { Fault::new(at, cause) }
}

fn without_place(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}

fn parse<'a, T: serde::Deserialize<'a>>(raw: &'a RawValue) -> Result<T, String> {
    serde_json::from_str(raw.get()).map_err(|error| without_place(&error))
}

fn entry(object: &RawValue) -> Result<Entry, String> {
    if !object.get().starts_with('{') {
        let found = datum(object, Numbers::OneKind, 0)?.brief();
        return Err(format!("expected an operation's object, not {found}"));
    }
    let mut entry = Entry::default();
    for (name, value) in parse::<BTreeMap<String, &RawValue>>(object)? {
        if entry.field(&name).is_some() {
            entry.set(&name, datum(value, Numbers::OneKind, 0)?)?;
        }
    }
    Ok(entry)
}

/// From the raw text, because `serde_json::Value` would round large whole numbers into one.
pub(super) fn datum(raw: &RawValue, numbers: Numbers, depth: usize) -> Result<Datum, String> {
    if depth > MAX_DEPTH {
        return Err(format!("values nest more than {MAX_DEPTH} deep"));
    }
    Ok(match raw.get().as_bytes()[0] {
        b'n' => Datum::Nil,
        b't' | b'f' => Datum::Bool(parse(raw)?),
        b'"' => Datum::Text(parse(raw)?),
        b'[' => {
            let items = parse::<Vec<&RawValue>>(raw)?.into_iter();
            Datum::List(
                items.map(|item| datum(item, numbers, depth + 1)).collect::<Result<_, _>>()?,
            )
        }
        b'{' => {
            let entries = parse::<BTreeMap<Box<str>, &RawValue>>(raw)?.into_iter();
            let entry = |(key, value)| Ok((Datum::Text(key), datum(value, numbers, depth + 1)?));
            Datum::map(entries.map(entry).collect::<Result<_, String>>()?)
        }
        _ if numbers == Numbers::AsInClojure => edn::number(raw.get()),
        _ => edn::number(match raw.get().split_once('.') {
            Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
            _ => raw.get(),
        }),
    })
}
