//! A whole history: reading it, pairing requests with their answers, and taking parts away.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use serde_json::Value as Json;

use crate::event::{Event, Flags, Op, Request, Value};

/// Event `i` is on line `i + 1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    pub events: Vec<Event>,
}

/// A request and what became of it. Positions are indices into `History::events`.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    pub request: &'a Request,
    pub era: usize,
    pub invoked: usize,
    /// Its `ok` or `fail`.
    pub answered: Option<usize>,
    pub complete: bool,
    /// What a read returned, by block; empty if it says nothing.
    pub returned: &'a [Value],
}

impl Call<'_> {
    /// What it wrote to `block`, or read from it.
    pub fn value(&self, block: u64) -> Option<&Value> {
        let values = if self.request.writes() { &self.request.values } else { self.returned };
        values.get(usize::try_from(block.checked_sub(self.request.blocks.start)?).ok()?)
    }
}

impl History {
    /// Reads well-formed input only, and panics on anything else.
    pub fn parse(text: &str) -> Self {
        let mut events = Vec::new();
        let mut counts = HashMap::new();
        for line in text.lines() {
            let json: Json = serde_json::from_str(line).expect("a line of JSON");
            let id = || json["id"].as_u64().expect("a numeric id");
            events.push(match json["type"].as_str() {
                None => Event::Header { initial: json["initial"].as_str().map(Value::from) },
                Some("invoke") => {
                    let request = parse_request(&json);
                    counts.insert(id(), request.blocks.end - request.blocks.start);
                    Event::Invoke { id: id(), request }
                }
                Some("ok") => Event::Ok { id: id(), values: parse_values(&json, counts[&id()]) },
                Some("fail") => Event::Fail { id: id() },
                Some("crash") => Event::Crash,
                Some(other) => panic!("unknown type {other}"),
            });
        }
        Self { events }
    }

    pub fn initial(&self) -> Option<&Value> {
        match self.events.first() {
            Some(Event::Header { initial }) => initial.as_ref(),
            _ => None,
        }
    }

    /// In the order of invocation.
    pub fn calls(&self) -> Vec<Call<'_>> {
        let mut calls: Vec<Call> = Vec::new();
        let mut in_flight = HashMap::new();
        let mut era = 0;
        for (at, event) in self.events.iter().enumerate() {
            match event {
                Event::Header { .. } => assert_eq!(at, 0, "the header comes first"),
                Event::Invoke { id, request } => {
                    assert!(in_flight.insert(id, calls.len()).is_none(), "id {id} is in use");
                    calls.push(Call {
                        request,
                        era,
                        invoked: at,
                        answered: None,
                        complete: false,
                        returned: &[],
                    });
                }
                Event::Ok { id, .. } | Event::Fail { id } => {
                    let call = &mut calls[in_flight.remove(id).expect("a request in flight")];
                    call.answered = Some(at);
                    if let Event::Ok { values, .. } = event {
                        (call.complete, call.returned) = (true, values);
                    }
                }
                Event::Crash => {
                    in_flight.clear();
                    era += 1;
                }
            }
        }
        calls
    }

    /// The same history with ids 0, 1, 2 ..., each used again as soon as it is free.
    pub fn with_recycled_ids(&self) -> Self {
        let mut history = self.clone();
        let mut slots: Vec<Option<u64>> = Vec::new();
        for event in &mut history.events {
            match event {
                Event::Invoke { id, .. } => {
                    let slot = slots.iter().position(Option::is_none).unwrap_or(slots.len());
                    slots.resize(slots.len().max(slot + 1), None);
                    slots[slot] = Some(std::mem::replace(id, slot as u64));
                }
                Event::Ok { id, .. } | Event::Fail { id } => {
                    let slot = slots.iter().position(|held| *held == Some(*id)).expect("in flight");
                    slots[slot] = None;
                    *id = slot as u64;
                }
                Event::Crash => slots.clear(),
                Event::Header { .. } => {}
            }
        }
        history
    }

    pub fn without(&self, call: &Call) -> Self {
        let mut history = self.clone();
        for at in call.answered.into_iter().chain([call.invoked]) {
            history.events.remove(at);
        }
        history
    }

    /// One history for each flag of `call`, with that flag taken off.
    pub fn without_a_flag(&self, call: &Call) -> Vec<Self> {
        let flags = call.request.flags;
        [Flags { fua: false, ..flags }, Flags { preflush: false, ..flags }]
            .into_iter()
            .filter(|fewer| *fewer != flags)
            .map(|fewer| {
                let mut history = self.clone();
                history.request_mut(call.invoked).flags = fewer;
                history
            })
            .collect()
    }

    /// With `call` cut down to some of its blocks.
    pub fn narrowed(&self, call: &Call, blocks: Range<u64>) -> Self {
        let values = blocks.clone().filter_map(|block| call.value(block)).cloned().collect();
        let mut history = self.clone();
        history.set_range(call, blocks, values);
        history
    }

    /// Moves `call` to other blocks, on which it writes or reads `values`.
    pub fn set_range(&mut self, call: &Call, blocks: Range<u64>, values: Vec<Value>) {
        self.request_mut(call.invoked).blocks = blocks;
        match call.answered {
            Some(answered) if !call.returned.is_empty() => *self.returned_mut(answered) = values,
            _ => self.request_mut(call.invoked).values = values,
        }
    }

    fn request_mut(&mut self, invoked: usize) -> &mut Request {
        match &mut self.events[invoked] {
            Event::Invoke { request, .. } => request,
            other => panic!("{other} is no request"),
        }
    }

    pub fn returned_mut(&mut self, answered: usize) -> &mut Vec<Value> {
        match &mut self.events[answered] {
            Event::Ok { values, .. } => values,
            other => panic!("{other} returns nothing"),
        }
    }
}

impl Display for History {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.events.iter().try_for_each(|event| writeln!(f, "{event}"))
    }
}

fn parse_request(json: &Json) -> Request {
    let op = match json["op"].as_str().expect("an op") {
        "read" => Op::Read,
        "write" => Op::Write,
        "discard" => Op::Discard,
        "flush" => return Request::flush(),
        other => panic!("unknown op {other}"),
    };
    let block = json["block"].as_u64().expect("a block");
    let count = match json["values"].as_array() {
        Some(values) => values.len() as u64,
        None => json["count"].as_u64().unwrap_or(1),
    };
    let has =
        |flag: &str| json["flags"].as_array().is_some_and(|flags| flags.contains(&flag.into()));
    let flags = Flags { fua: has("fua"), preflush: has("preflush") };
    Request { op, blocks: block..block + count, values: parse_values(json, count), flags }
}

fn parse_values(json: &Json, count: u64) -> Vec<Value> {
    let text = |value: &Json| Value::from(value.as_str().expect("a string"));
    match (json.get("value"), json["values"].as_array()) {
        (Some(value), _) => vec![text(value); count as usize],
        (None, Some(values)) => values.iter().map(text).collect(),
        (None, None) => Vec::new(),
    }
}
