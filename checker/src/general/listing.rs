//! A checked history, call by call, for those who draw it.

use serde::Serialize;

use super::{Ending, History, Report};

/// Rows cross to Python as arrays, which for a million calls is far cheaper than objects.
#[derive(Serialize)]
pub struct Listing<'a> {
    entries: u32,
    calls: Vec<Row<'a>>,
    /// Time, line, function and source.
    faults: Vec<(u32, u32, &'a str, &'a str)>,
}

/// Process, key, text and outcome; the time, line and source of each end; and the rank.
#[derive(Serialize)]
struct Row<'a>(
    String,
    Option<String>,
    String,
    &'static str,
    u32,
    u32,
    &'a str,
    Option<u32>,
    Option<u32>,
    Option<&'a str>,
    Option<usize>,
);

impl Report {
    /// `history` must be the one that was checked.
    pub fn listing<'a>(&self, history: &'a History) -> Listing<'a> {
        let rows = history.calls.iter().map(|call| {
            let in_value = call.input.pair().filter(|_| self.has_keys_in_values).map(|pair| pair.0);
            let outcome = match call.ending {
                Ending::Ok(_) => "ok",
                Ending::Failed => "fail",
                Ending::Unknown => "info",
            };
            let (start, end) = (&call.invoked, call.ended.as_ref());
            Row(
                call.client(),
                call.key.as_ref().or(in_value).map(|key| key.brief()),
                call.text(),
                outcome,
                start.time,
                start.line,
                history.source(start),
                end.map(|end| end.time),
                end.map(|end| end.line),
                end.map(|end| history.source(end)),
                None,
            )
        });
        let mut calls: Vec<Row> = rows.collect();
        for part in &self.parts {
            part.calls.iter().for_each(|&call| calls[call as usize].1.clone_from(&part.key));
            for (rank, &call) in part.order.iter().enumerate() {
                calls[call as usize].10 = Some(rank);
            }
        }
        let faults =
            history.faults.iter().map(|(at, f)| (at.time, at.line, &**f, history.source(at)));
        Listing { entries: history.entries, calls, faults: faults.collect() }
    }
}
