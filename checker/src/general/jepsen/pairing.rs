//! Pairs each invocation with the next entry of its process.

use foldhash::HashMap;

use super::{Call, Ending, Entry, Fault, History, Place};
use crate::general::Datum;
use crate::op::MAX_LINES;
use crate::{Options, ReadError};

pub(super) struct Pairing<'a> {
    text: &'a str,
    options: &'a Options,
    history: History,
    running: HashMap<Datum, usize>,
    /// The last entry's first byte and line.
    cursor: (usize, u32),
    /// The greatest `:time` of an `:ok` so far, and its line.
    latest_ok: Option<(f64, u32)>,
    limit_met: Option<ReadError>,
}

impl<'a> Pairing<'a> {
    pub fn new(text: &'a str, options: &'a Options) -> Self {
        let history = History {
            text: String::new(),
            calls: Vec::new(),
            faults: Vec::new(),
            entries: 0,
            warnings: Vec::new(),
            footprint: text.len(),
            has_values: false,
            out_of_order: None,
        };
        let running = HashMap::default();
        Pairing {
            text,
            options,
            history,
            running,
            cursor: (0, 1),
            latest_ok: None,
            limit_met: None,
        }
    }

    fn line(&self, at: usize) -> u32 {
        let (from, line) = if at < self.cursor.0 { (0, 1) } else { self.cursor };
        let passed = memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..at]).count();
        line.saturating_add(u32::try_from(passed).unwrap_or(u32::MAX))
    }

    pub fn add(&mut self, entry: Entry) -> Result<(), Fault> {
        let (at, line) = (entry.span.start, self.line(entry.span.start));
        self.cursor = (at, line);
        self.history.entries += 1;
        let data = [&entry.process, &entry.key, &entry.value].into_iter().flatten();
        self.history.footprint += size_of::<Call>() + data.map(Datum::heap_bytes).sum::<usize>();
        if self.options.monitor.is_cancelled() {
            self.limit_met = Some(ReadError::Cancelled);
        } else if self.history.footprint > self.options.memory || self.history.entries > MAX_LINES {
            self.limit_met = Some(ReadError::TooLarge { line });
        }
        if self.limit_met.is_some() {
            return Err(Fault::new(at, ""));
        }
        let place = Place { time: self.history.entries, line, span: entry.span.clone() };
        self.pair(entry, place).map_err(|cause| Fault::new(at, cause))
    }

    fn pair(&mut self, entry: Entry, place: Place) -> Result<(), String> {
        let present = |field: Option<Datum>| field.filter(|datum| *datum != Datum::Nil);
        let process = present(entry.process).ok_or("the entry has no :process")?;
        let f = present(entry.f).map(|f| f.name().map_or_else(|| f.brief().into(), Box::from));
        if process.name().is_some_and(|name| name.eq_ignore_ascii_case("nemesis")) {
            self.history.faults.push((place, f.unwrap_or_default()));
            return Ok(());
        }
        let kind = present(entry.kind).ok_or("the entry has no :type")?;
        let is = |name: &str| kind.name().is_some_and(|kind| kind.eq_ignore_ascii_case(name));
        self.history.has_values |= entry.value.is_some();
        if let Some(time) = entry.time.as_ref().and_then(Datum::as_float) {
            match self.latest_ok.filter(|&(latest, _)| time < latest) {
                Some((_, line)) if is("invoke") => {
                    self.history.out_of_order.get_or_insert((line, place.line));
                }
                None if is("ok") => self.latest_ok = Some((time, place.line)),
                _ => {}
            }
        }
        let (key, value) = (present(entry.key), entry.value.unwrap_or(Datum::Nil));
        let calls = &mut self.history.calls;
        if is("invoke") {
            if let Some(earlier) = self.running.insert(process.clone(), calls.len()) {
                return Err(format!(
                    "process {} invokes again, but its operation on line {} has no response",
                    process.brief(),
                    calls[earlier].invoked.line
                ));
            }
            let (f, ending) = (f.ok_or("the invocation has no :f")?, Ending::Unknown);
            calls.push(Call { process, f, key, input: value, ending, invoked: place, ended: None });
            return Ok(());
        }
        let ending = match () {
            () if is("ok") => Ending::Ok(value),
            () if is("fail") => Ending::Failed,
            () if is("info") => Ending::Unknown,
            () => {
                let kind = kind.brief();
                return Err(format!("the :type is {kind}, not :invoke, :ok, :fail or :info"));
            }
        };
        let call = self.running.get(&process).map(|&at| &mut calls[at]);
        let answers = |call: &Call| {
            f.as_ref().is_none_or(|f| *f == call.f)
                && (key.is_none() || call.key.is_none() || key == call.key)
        };
        match call {
            Some(call) if answers(call) => {
                (call.ending, call.ended) = (ending, Some(place));
                call.key = call.key.take().or(key);
                self.running.remove(&process);
                Ok(())
            }
            // A process may log a remark at any time.
            _ if ending == Ending::Unknown => Ok(()),
            Some(call) => Err(format!(
                "the response has another :f or :key than its invocation on line {}",
                call.invoked.line
            )),
            None => Err(format!("process {} has no operation to respond to", process.brief())),
        }
    }

    /// The history, less its text.
    pub fn finish(mut self, outcome: Result<(), Fault>) -> Result<History, ReadError> {
        if let Some(limit) = self.limit_met {
            return Err(limit);
        }
        match outcome {
            Ok(()) if self.history.entries == 0 => {
                let cause = "there is no operation in Jepsen's EDN, JSON or log format".into();
                return Err(ReadError::Invalid { line: 1, cause });
            }
            Ok(()) => {}
            // A writer that was killed leaves this.
            Err(Fault { ends_early: true, entry: Some(start), .. })
                if self.history.entries > 0 && !self.text[start..].contains('\n') =>
            {
                let warning = format!("line {} is cut off, and was dropped", self.line(start));
                self.history.warnings.push(warning);
            }
            Err(Fault { at, cause, .. }) => {
                return Err(ReadError::Invalid { line: self.line(at), cause });
            }
        }
        Ok(self.history)
    }
}
