//! Writes a case out as a history of its own.

use serde::Serialize;

use super::case::Case;
use crate::History;
use crate::history::Verb;
use crate::op::{Line, NEVER, flag};
use crate::values::Value;

#[derive(Serialize)]
struct Header<'a> {
    durcut: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    initial: Option<&'a str>,
    model: &'a str,
}

#[derive(Default, Serialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    op: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<&'a str>,
    /// Where the event is in the original. Readers ignore it.
    line: Line,
}

/// The witness, and the lines of the history that it was made from.
pub(super) fn write(case: &Case, history: &History) -> (String, Vec<Line>) {
    let text = |value: Value| (value != Value::ANY).then(|| history.values.text(value));
    let ops = case.ops().map(|(block, op)| (op.invoked, op.answered, Some((block, op))));
    let flushes = case.flushes.values().map(|flush| (flush.invoked, flush.answered, None));
    let mut requests: Vec<_> = ops.chain(flushes).collect();
    requests.sort_by_key(|&(invoked, ..)| invoked);

    let crashes = case.crashes(&history.crashes).into_iter();
    let mut events: Vec<Event> =
        crashes.map(|line| Event { r#type: "crash", line, ..Event::default() }).collect();
    for (index, (invoked, answered, target)) in requests.into_iter().enumerate() {
        let (id, request) = (Some(index + 1), history.request(invoked));
        let mut invoke =
            Event { r#type: "invoke", id, op: Some("flush"), line: invoked, ..Event::default() };
        let r#type = if answered == NEVER { "fail" } else { "ok" };
        let mut response = Event { r#type, id, line: request.ended, ..Event::default() };
        if let Some((block, op)) = target {
            invoke.block = Some(block);
            invoke.op = Some(match request.verb {
                Verb::Read => "read",
                Verb::Discard => "discard",
                Verb::Write | Verb::Flush => "write",
            });
            let flags = [(flag::FUA, "fua"), (flag::PREFLUSH, "preflush")].into_iter();
            invoke.flags = flags.filter(|&(flag, _)| op.has(flag)).map(|(_, name)| name).collect();
            *(if op.is_read() { &mut response.value } else { &mut invoke.value }) = text(op.value);
        }
        events.push(invoke);
        events.extend((request.ended != NEVER).then_some(response));
    }
    events.sort_by_key(|event| event.line);

    let (block_size, initial) = (history.block_size, case.initial.and_then(text));
    let mut witness =
        json_line(&Header { durcut: 1, block_size, initial, model: case.model.name() });
    witness.extend(events.iter().map(json_line));
    let mut lines: Vec<Line> = events.iter().map(|event| event.line).collect();
    lines.dedup();
    (witness, lines)
}

fn json_line(object: &impl Serialize) -> String {
    serde_json::to_string(object).expect("strings and integers always serialise") + "\n"
}
