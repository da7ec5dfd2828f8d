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
    // The analysis at the end of a log quotes operations, as maps.
    let mut words = line.split_ascii_whitespace().take_while(|word| !word.contains("{:"));
    let (mut prefix, mut process, mut kind) = ("-", words.next()?, words.next()?);
    loop {
        let f = words.next();
        if starts_operation(prefix, process, kind, f.unwrap_or_default()) {
            let rest = &line[process.as_ptr().addr() - line.as_ptr().addr()..];
            // A logger may end the line by resetting its colour.
            return Some(rest.trim_end().trim_end_matches("\x1b[0m").trim_end_matches("\x1b[m"));
        }
        (prefix, process, kind) = (process, kind, f?);
    }
}

/// A near miss counts too: to pass over an operation could hide a fault.
fn starts_operation(prefix: &str, process: &str, kind: &str, f: &str) -> bool {
    let is_name = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
    };
    let is_keyword = |word: &str| word.strip_prefix(':').is_some_and(is_name);
    let is_usual_kind = matches!(kind, ":invoke" | ":ok" | ":fail" | ":info");
    let is_usual_process = process == ":nemesis" || process.bytes().all(|b| b.is_ascii_digit());
    let is_in_place = prefix.ends_with(['-', ':']) && is_keyword(f);
    match (is_usual_process, is_usual_kind) {
        (true, true) => true,
        (true, false) => is_in_place && is_keyword(kind),
        (false, true) => {
            is_in_place
                && process != ":type"
                && process != "-"
                && is_name(process.trim_matches(['"', ':']))
        }
        (false, false) => false,
    }
}

fn entry(text: &str) -> Result<Entry, Fault> {
    let mut parser = Parser::new(text);
    let (process, kind, f) = (parser.value(0)?, parser.value(0)?, parser.value(0)?);
    // Only these values are used, and the others are often free text.
    let matters =
        process.name() != Some("nemesis") && !matches!(kind.name(), Some("info" | "fail"));
    let value = if matters { parser.value(0)? } else { parser.value(0).unwrap_or(Datum::Nil) };
    let [process, kind, f, value] = [process, kind, f, value].map(Some);
    Ok(Entry { process, kind, f, value, ..Entry::default() })
}
