//! nbdkit's log filter: `DATE TIME connection=N Write id=N offset=0x0 count=0x200 fua=0 ...` when a
//! request arrives, and `DATE TIME connection=N ...Write id=N return=0` before its reply leaves.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::text::{Words, decimal, each_line, expected, in_base, nanoseconds, split};
use crate::ReadError;
use crate::read::decode::Stream;
use crate::trace::output::{MAX_IN_FLIGHT, Output};
use crate::trace::{At, Format, Op, Outcome, Request, Tally, What};

pub(in crate::trace) fn recognise(line: &[u8]) -> bool {
    let mut words = Words(line);
    time(words.next(), words.next()).is_some()
        && match (words.next(), words.next()) {
            (b"Ready", next) => next.starts_with(b"thread_model="),
            (first, [b'A'..=b'Z' | b'.', ..]) => first.starts_with(b"connection="),
            _ => false,
        }
}

pub(in crate::trace) fn read(text: Stream, output: &mut Output) -> Result<(), ReadError> {
    output.summary.to_wall_clock = Some(0);
    let mut log = Log::default();
    each_line(text, output, |line, number, output| log.line(line, number, output))?;
    for connection in log.connections.values() {
        let missing = connection.greatest_id.saturating_sub(connection.requests);
        log.skipped.add(missing, connection.place);
    }
    let (summary, format) = (&mut output.summary, Format::NbdkitLog);
    for (tally, what) in [
        (log.orphans, "replies whose requests are missing"),
        (log.skipped, "requests missing from a connection"),
        (log.abandoned, "requests whose replies are missing"),
    ] {
        tally.tell(what, format).into_iter().for_each(|warning| summary.lost(warning));
    }
    let shared = "flushes while another connection was writing, which cover its writes only if \
                  the server has multi-conn";
    summary.warnings.extend(log.shared_flushes.tell(shared, format));
    summary.warnings.extend(log.restarts.tell("restarts of the server, taken as crashes", format));
    if !log.connections.is_empty() && !summary.truncated {
        summary.cut_short(
            "the log ends with a client connected: the server still ran or was killed, or the \
             log is cut short"
                .into(),
        );
    }
    Ok(())
}

#[derive(Default)]
struct Log {
    connections: HashMap<u64, Connection>,
    /// By connection and nbdkit's id: our id and the request, unless it is of no interest.
    in_flight: BTreeMap<(u64, u64), Started>,
    /// For each device, how many of the open connections have written to it.
    writers: HashMap<usize, u64>,
    orphans: Tally,
    skipped: Tally,
    abandoned: Tally,
    shared_flushes: Tally,
    restarts: Tally,
}

#[derive(Default)]
struct Connection {
    export: Box<[u8]>,
    device: Option<usize>,
    has_written: bool,
    requests: u64,
    /// Ids count from 1. Threads log them out of order, but leave none out.
    greatest_id: u64,
    place: u64,
}

impl Log {
    fn line(&mut self, line: &[u8], place: u64, output: &mut Output) -> Result<(), String> {
        let mut words = Words(line);
        let (date, clock) = (words.next(), words.next());
        let at = At { place, time: time(date, clock) };
        if at.time.is_none() && (date, clock) != (b"Time", b"unknown") {
            // The log may go to a terminal, or have a title.
            let is_title = output.summary.events == 0;
            return if is_title { Ok(()) } else { Err(expected("a date and a time", line)) };
        }
        at.time.into_iter().for_each(|time| output.summary.was_recording(time));
        let first = words.next();
        let Some(connection) = first.strip_prefix(b"connection=") else {
            if !matches!(first, [b'A'..=b'Z' | b'.', ..]) {
                return Err(expected("a connection or an action", first));
            }
            if first == b"Ready" && output.summary.events > 0 {
                self.restart(at, output);
            }
            output.summary.events += 1;
            return Ok(());
        };
        let number = decimal(connection).ok_or_else(|| expected("a number", connection))?;
        match words.next() {
            b"Connect" => self.connect(number, words, place)?,
            b"Disconnect" => {
                self.disconnect(number, field(words, "transactions=").ok(), at, output)
            }
            [b'.', b'.', b'.', ..] => self.reply(number, words, at, output)?,
            action => self.request(number, action, words, at, output)?,
        }
        output.summary.events += 1;
        Ok(())
    }

    fn connect(&mut self, number: u64, words: Words, place: u64) -> Result<(), String> {
        let named = words.0.trim_ascii().strip_prefix(b"export=");
        let name = named.and_then(|rest| Some(&rest[..memchr::memmem::rfind(rest, b" tls=")?]));
        let name = name.unwrap_or_default();
        let export = name.strip_prefix(b"\"").and_then(|n| n.strip_suffix(b"\"")).unwrap_or(name);
        self.connection(number, place)?.export = export.into();
        Ok(())
    }

    fn connection(&mut self, number: u64, place: u64) -> Result<&mut Connection, String> {
        if self.connections.len() > MAX_IN_FLIGHT {
            return Err(format!("more than the limit of {MAX_IN_FLIGHT} clients are connected"));
        }
        Ok(self
            .connections
            .entry(number)
            .or_insert_with(|| Connection { place, ..Default::default() }))
    }

    fn request(
        &mut self,
        number: u64,
        action: &[u8],
        mut words: Words,
        at: At,
        output: &mut Output,
    ) -> Result<(), String> {
        let last = words.last();
        if last != b"..." {
            return Err(expected("a request that ends in \"...\"", last));
        }
        let id = field(words, "id=")?;
        let ranged = |op| -> Result<_, String> {
            let request = Request::new(op, field(words, "offset=")?, field(words, "count=")?, 1)?;
            let fua = matches!(op, Op::Write | Op::Zero | Op::Discard) && flag(words, "fua=1");
            Ok((request.length > 0).then_some(Request { fua, ..request }))
        };
        let request = match action {
            b"Read" => ranged(Op::Read)?,
            b"Write" => ranged(Op::Write)?,
            b"Zero" => ranged(Op::Zero)?,
            b"Trim" => ranged(Op::Discard)?,
            b"Flush" => Some(Request::FLUSH),
            b"Extents" | b"Cache" => None,
            _ => return Err(expected("Read, Write, Zero, Trim, Flush, Extents or Cache", action)),
        };
        let connection = self.connection(number, at.place)?;
        connection.requests += 1;
        connection.greatest_id = connection.greatest_id.max(id);
        let mut started = None;
        if let Some(request) = request {
            let device = connection.device.map_or_else(|| output.device(&connection.export), Ok)?;
            connection.device = Some(device);
            let is_new_writer = request.stores() && !connection.has_written;
            connection.has_written |= request.stores();
            let own = u64::from(connection.has_written);
            if is_new_writer {
                *self.writers.entry(device).or_default() += 1;
            }
            if request.op == Op::Flush && self.writers.get(&device).is_some_and(|&all| all > own) {
                self.shared_flushes.add(1, at.place);
            }
            started = Some((output.start(device, at, request), request));
        }
        if let Some(earlier) = self.in_flight.insert((number, id), started) {
            self.abandon(number, earlier, at, output);
        }
        if self.in_flight.len() > MAX_IN_FLIGHT
            && let Some(((number, _), oldest)) = self.in_flight.pop_first()
        {
            self.abandon(number, oldest, at, output);
        }
        Ok(())
    }

    fn reply(&mut self, number: u64, words: Words, at: At, out: &mut Output) -> Result<(), String> {
        let id = field(words, "id=")?;
        let outcome = match (flag(words, "return=0"), flag(words, "return=-1")) {
            (true, _) => Outcome::Ok,
            (_, true) => Outcome::Failed,
            _ => return Err("the reply has neither return=0 nor return=-1".into()),
        };
        match self.in_flight.remove(&(number, id)) {
            Some(started) => self.end(number, started, outcome, at, out),
            None => self.orphans.add(1, at.place),
        }
        Ok(())
    }

    fn end(&self, number: u64, started: Started, outcome: Outcome, at: At, output: &mut Output) {
        let device = self.connections.get(&number).and_then(|connection| connection.device);
        if let (Some(device), Some((id, request))) = (device, started) {
            output.emit(device, at, What::End(id, request, outcome));
        }
    }

    fn abandon(&mut self, number: u64, started: Started, at: At, output: &mut Output) {
        self.abandoned.add(1, at.place);
        self.end(number, started, Outcome::Unknown, at, output);
    }

    fn disconnect(&mut self, number: u64, total: Option<u64>, at: At, output: &mut Output) {
        while let Some((&key, &started)) = self.in_flight.range((number, 0)..).next()
            && key.0 == number
        {
            self.in_flight.remove(&key);
            self.abandon(number, started, at, output);
        }
        let Some(connection) = self.connections.remove(&number) else { return };
        let total = total.unwrap_or(0).max(connection.greatest_id);
        self.skipped.add(total.saturating_sub(connection.requests), connection.place);
        if let (Some(device), true) = (connection.device, connection.has_written) {
            self.writers.entry(device).and_modify(|writers| *writers -= 1);
        }
    }

    fn restart(&mut self, at: At, output: &mut Output) {
        self.restarts.add(1, at.place);
        self.connections.clear();
        self.in_flight.clear();
        self.writers.clear();
        (0..output.summary.devices.len()).for_each(|device| output.emit(device, at, What::Crash));
    }
}

type Started = Option<(u64, Request)>;

#[inline]
fn field(mut words: Words, key: &str) -> Result<u64, String> {
    loop {
        let word = words.next();
        if let Some(value) = word.strip_prefix(key.as_bytes()) {
            let number = value.strip_prefix(b"0x").map_or(decimal(value), |hex| in_base(hex, 16));
            return number.ok_or_else(|| expected(&format!("a number after {key}"), word));
        }
        if word.is_empty() {
            return Err(format!("the line has no {key}"));
        }
    }
}

fn flag(words: Words, wanted: &str) -> bool {
    words.0.rsplit(u8::is_ascii_whitespace).any(|word| word == wanted.as_bytes())
}

/// Nanoseconds since 1970. nbdkit writes UTC.
fn time(date: &[u8], clock: &[u8]) -> Option<u64> {
    let ((year, rest), (hour, more)) = (split(date, b'-')?, split(clock, b':')?);
    let ((month, day), (minute, second)) = (split(rest, b'-')?, split(more, b':')?);
    let within = |digits, least, most| decimal(digits).filter(|n| (least..=most).contains(n));
    let (year, month, day) =
        (within(year, 1970, 2200)?, within(month, 1, 12)?, within(day, 1, 31)?);
    // In years that start with March, the leap day comes last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    let minutes = ((days - 719_469) * 24 + within(hour, 0, 23)?) * 60 + within(minute, 0, 59)?;
    (minutes * 60_000_000_000).checked_add(nanoseconds(second)?)
}
