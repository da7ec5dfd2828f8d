//! Jepsen's text: `jepsen.log` and `history.txt`. An operation is its process, type, function,
//! value and perhaps an error, after any prefix of the logger's. Other lines are passed over.

use super::edn::Parser;
use super::{Entry, Fault, Sink};
use crate::general::Datum;

pub(super) fn entries(text: &str, sink: Sink) -> Result<(), Fault> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(operation) = operation(line) {
            let entry = entry(operation).map_err(|fault| Fault { at: start, ..fault });
            let entry = entry.map_err(|fault| fault.in_entry_at(start))?;
            sink(Entry { span: start..start + line.trim_end().len(), ..entry })?;
        }
        start += line.len();
    }
    Ok(())
}

/// The line from its process on.
pub(super) fn operation(line: &str) -> Option<&str> {
    let mut before = "";
    // The analysis at the end of a log quotes operations, as maps.
    for word in line.split_ascii_whitespace().take_while(|word| !word.contains("{:")) {
        let is_number = !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit());
        if matches!(word, ":invoke" | ":ok" | ":fail" | ":info")
            && (is_number || before == ":nemesis")
        {
            return Some(&line[before.as_ptr().addr() - line.as_ptr().addr()..]);
        }
        before = word;
    }
    None
}

fn entry(text: &str) -> Result<Entry, Fault> {
    let mut parser = Parser::new(text);
    let (process, kind, f) = (parser.value(0)?, parser.value(0)?, parser.value(0)?);
    // Only these values are used, and the others are often free text.
    let matters = matches!((&process, kind.name()), (Datum::Int(_), Some("invoke" | "ok")));
    let value = if matters { parser.value(0)? } else { parser.value(0).unwrap_or(Datum::Nil) };
    let [process, kind, f, value] = [process, kind, f, value].map(Some);
    Ok(Entry { process, kind, f, value, ..Entry::default() })
}
