//! The parser that defines which lines are valid, and says what is wrong with the rest.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::batch::Strings;
use super::event::{Event, Fields, Id, Payload, Text, Type, canonical_number};
use crate::history::Verb;
use crate::op::flag;
use crate::values::quote;

const VERSION: u64 = 1;
const MAX_NESTING: usize = 64;

const TYPES: &[(&str, Type)] =
    &[("invoke", Type::Invoke), ("ok", Type::Ok), ("fail", Type::Fail), ("crash", Type::Crash)];
const VERBS: &[(&str, Verb)] = &[
    ("read", Verb::Read),
    ("write", Verb::Write),
    ("flush", Verb::Flush),
    ("discard", Verb::Discard),
];
const FLAGS: &[(&str, u8)] = &[("fua", flag::FUA), ("preflush", flag::PREFLUSH)];

/// The event on a line, or `None` if it is blank.
pub(super) fn parse(line: &[u8], strings: &mut Strings) -> Result<Option<Event>, String> {
    let line = str::from_utf8(line).map_err(|error| {
        format!("byte {} of the line is not UTF-8 text", error.valid_up_to() + 1)
    })?;
    let line = line.trim_end_matches(is_padding);
    if line.is_empty() {
        return Ok(None);
    }
    let object = Object::parse(line)?;
    if object.get("type")?.is_none() && object.get("durcut")?.is_some() {
        return header(&object, strings).map(Some);
    }
    Ok(Some(fields(&object, strings)?.event()?))
}

/// A last line that has no line end, unless it stops before its object does.
pub(super) fn unless_cut_off(line: &[u8]) -> Option<&[u8]> {
    // A crash can leave zeros where data never arrived, and half of a character before them.
    let written = &line[..line.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let valid = match str::from_utf8(written) {
        Ok(text) => text,
        Err(error) if error.error_len().is_some() => return Some(line),
        Err(error) => str::from_utf8(&line[..error.valid_up_to()]).ok()?,
    };
    let text = valid.trim_end_matches(['\0', char::REPLACEMENT_CHARACTER]);
    let stops_early = || serde_json::from_str::<IgnoredAny>(text).is_err_and(|e| e.is_eof());
    // A number cut after its sign, point or exponent is reported as invalid, not as unfinished.
    let stops_in_number =
        || serde_json::from_str::<IgnoredAny>(&format!("{text}0")).is_err_and(|e| e.is_eof());
    let is_cut = if text.trim().is_empty() {
        text.len() < line.len()
    } else {
        text.trim_start().starts_with('{')
            && nesting(text) <= MAX_NESTING
            && (stops_early() || stops_in_number())
    };
    (!is_cut).then_some(text.as_bytes())
}

/// White space, a byte order mark, or the Ctrl-Z that ends a DOS file.
fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}')
}

fn header(object: &Object, strings: &mut Strings) -> Result<Event, String> {
    match object.number("durcut")? {
        Some(VERSION) => {}
        Some(later) if later > VERSION => {
            return Err(format!(
                "format version {later} is later than the version {VERSION} that this durcut reads; upgrade durcut"
            ));
        }
        _ => return Err(format!("unknown format version 0; expected {VERSION}")),
    }
    let model = object.get("model")?.map(|name| string("model", name)?.parse()).transpose()?;
    let initial = object.get("initial")?.map(|raw| value("initial", raw, strings)).transpose()?;
    let imported = object.get("imported")?.is_some();
    Ok(Event::Header { block_size: object.number("block_size")?, initial, model, imported })
}

fn fields(object: &Object, strings: &mut Strings) -> Result<Fields, String> {
    let mut fields = Fields {
        kind: object.get("type")?.map(|raw| keyword("type", raw, TYPES)).transpose()?,
        ..Fields::default()
    };
    if matches!(fields.kind, None | Some(Type::Crash)) {
        return Ok(fields);
    }
    if let Some(raw) = object.get("id")? {
        let name = string_or_integer("id", raw)?;
        let number = canonical_number(name.as_bytes());
        fields.id =
            Some(number.map_or_else(|| Id::Name(strings.copy(name.as_bytes())), Id::Number));
    }
    if fields.kind == Some(Type::Invoke) {
        fields.verb = object.get("op")?.map(|raw| keyword("op", raw, VERBS)).transpose()?;
        fields.block = object.number("block")?;
        fields.count = object.number("count")?;
        for raw in object.list("flags")?.unwrap_or_default() {
            fields.flags |= keyword("flag", raw, FLAGS)?;
        }
    }
    if fields.kind == Some(Type::Ok) || fields.verb == Some(Verb::Write) {
        fields.payload = payload(object, strings)?;
    }
    Ok(fields)
}

fn payload(object: &Object, strings: &mut Strings) -> Result<Payload, String> {
    match (object.get("value")?, object.list("values")?) {
        (None, None) => Ok(Payload::Absent),
        (Some(raw), None) => Ok(Payload::Same(value("value", raw, strings)?)),
        (None, Some(list)) => {
            let start = strings.lists.len();
            for raw in list {
                let text =
                    (raw.get() != "null").then(|| value("values", raw, strings)).transpose()?;
                strings.lists.push(text);
            }
            Ok(strings.list_since(start))
        }
        (Some(_), Some(_)) => Err(r#"the line has both "value" and "values""#.into()),
    }
}

fn value(key: &str, raw: &RawValue, strings: &mut Strings) -> Result<Text, String> {
    Ok(strings.copy(string_or_integer(key, raw)?.as_bytes()))
}

fn string_or_integer(key: &str, raw: &RawValue) -> Result<String, String> {
    match integer(raw) {
        Some(digits) => Ok(digits.into()),
        None => serde_json::from_str(raw.get())
            .map_err(|_| wrong_type(key, "a string or an integer", raw)),
    }
}

/// The decimal form of a whole number of any size, which a data frame may have saved as `7.0`.
fn integer(raw: &RawValue) -> Option<&str> {
    let (whole, fraction) = raw.get().split_once('.').unwrap_or((raw.get(), ""));
    let is_whole = whole.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
        && fraction.bytes().all(|byte| byte == b'0');
    is_whole.then_some(if whole == "-0" { "0" } else { whole })
}

fn string(key: &str, raw: &RawValue) -> Result<String, String> {
    serde_json::from_str(raw.get()).map_err(|_| wrong_type(key, "a string", raw))
}

fn keyword<T: Copy>(key: &str, raw: &RawValue, known: &[(&str, T)]) -> Result<T, String> {
    let word = string(key, raw)?;
    let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|&(name, _)| name).collect();
        format!("unknown {key} {}; expected one of {}", quote(&word), names.join(", "))
    })
}

fn wrong_type(key: &str, expected: &str, raw: &RawValue) -> String {
    let found = match raw.get().as_bytes()[0] {
        b'[' => "a list".into(),
        b'{' => "an object".into(),
        b'"' => match serde_json::from_str::<String>(raw.get()) {
            Ok(text) => format!("the string {}", quote(&text)),
            Err(_) => "a string with a broken escape".into(),
        },
        _ => quote(raw.get()).replace('"', ""),
    };
    format!("\"{key}\" must be {expected}, not {found}")
}

/// A line's fields, unparsed. Keeps repeated keys, which a map would silently merge.
struct Object<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Object<'a> {
    fn parse(line: &'a str) -> Result<Self, String> {
        let json = line.trim_start_matches(is_padding);
        if nesting(json) > MAX_NESTING {
            return Err(format!(
                "the line is nested deeper than the limit of {MAX_NESTING} levels"
            ));
        }
        if !json.starts_with('{') {
            let advice =
                if json.starts_with('[') { "; `jq -c '.[]'` converts an array" } else { "" };
            return Err(format!(
                "expected one JSON object on each line, found {}{advice}",
                quote(json)
            ));
        }
        serde_json::from_str(json).map_err(|error| {
            if error.is_eof() {
                return "the JSON object does not end on this line; each event takes one line"
                    .into();
            }
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause);
            format!("invalid JSON at column {}: {cause}", line.len() - json.len() + error.column())
        })
    }

    /// A null counts as absent.
    fn get(&self, key: &str) -> Result<Option<&'a RawValue>, String> {
        let mut found = self.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key));
        let first = found.next().map(|&(_, raw)| raw).filter(|raw| raw.get() != "null");
        if found.next().is_some() {
            return Err(format!("the line has \"{key}\" twice"));
        }
        Ok(first)
    }

    fn number(&self, key: &str) -> Result<Option<u64>, String> {
        let parse = |raw: &RawValue| {
            // JavaScript writes large integers as strings.
            let number =
                string_or_integer(key, raw).ok().and_then(|text| canonical_number(text.as_bytes()));
            number.ok_or_else(|| wrong_type(key, "an integer from 0 to 2^64 - 1", raw))
        };
        self.get(key)?.map(parse).transpose()
    }

    fn list(&self, key: &str) -> Result<Option<Vec<&'a RawValue>>, String> {
        let parse = |raw: &'a RawValue| {
            serde_json::from_str(raw.get()).map_err(|_| wrong_type(key, "a list", raw))
        };
        self.get(key)?.map(parse).transpose()
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

fn nesting(json: &str) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0usize, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
