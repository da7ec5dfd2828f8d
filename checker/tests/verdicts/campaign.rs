//! Runs a property on many seeded histories, and reports a failure with the smallest one.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::event::Event;
use crate::history::History;
pub use crate::seeds::seeds;

pub type Outcome<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use ensure;

/// Appends the history, as one JSON string, to the file `DURCUT_TEST_EXPORT` if that is set.
/// `harness/tests/certify/measure_agreement.py` puts such a file to the proved code.
pub fn export(history: &History) {
    if let Some(path) = std::env::var_os("DURCUT_TEST_EXPORT") {
        let line = format!("{}\n", serde_json::Value::from(history.to_string()));
        let file = File::options().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).expect("DURCUT_TEST_EXPORT");
    }
}

/// What `property` returns. If it fails or panics, this panics, with the history shrunk.
pub fn require<T>(seed: u64, history: &History, property: impl Fn(&History) -> Outcome<T>) -> T {
    let attempt = |history: &History| {
        catch_unwind(AssertUnwindSafe(|| property(history)))
            .unwrap_or(Err("a panic; see above".into()))
    };
    let mut complaint = match attempt(history) {
        Ok(result) => return result,
        Err(complaint) => complaint,
    };
    let mut smallest = history.clone();
    let still_fails = |smaller: History| attempt(&smaller).err().map(|why| (smaller, why));
    while let Some(smaller) = simpler(&smallest).into_iter().find_map(still_fails) {
        (smallest, complaint) = smaller;
    }
    panic!("DURCUT_TEST_SEED={seed} fails: {complaint}\nThe history, shrunk:\n{smallest}");
}

/// Every history that is one step simpler. None is without a request, which would be bad input.
fn simpler(history: &History) -> Vec<History> {
    let calls = history.calls();
    let mut simpler = Vec::new();
    for call in &calls {
        if calls.len() > 1 {
            simpler.push(history.without(call));
        }
        simpler.extend(history.without_a_flag(call));
        let Range { start, end } = call.request.blocks;
        if end - start > 1 {
            simpler
                .extend([start + 1..end, start..end - 1].map(|part| history.narrowed(call, part)));
        }
    }
    for (at, event) in history.events.iter().enumerate() {
        // The id of a request in flight might be in use again after the crash.
        let is_quiet = || calls.iter().all(|call| call.invoked > at || call.answered.is_some());
        if *event == Event::Crash && is_quiet() {
            let mut merged = history.clone();
            merged.events.remove(at);
            simpler.push(merged);
        }
    }
    simpler
}
