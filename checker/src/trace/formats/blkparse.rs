//! blkparse's default output: `MAJOR,MINOR CPU SEQUENCE SECONDS PID ACTION RWBS SECTOR + COUNT [..]`.

use super::kernel::{Action, Kernel, Record};
use super::sequence::{Sequences, Stamp};
use super::text::{Words, decimal, each_line, expected, nanoseconds, split};
use crate::ReadError;
use crate::read::decode::Stream;
use crate::trace::output::Output;
use crate::trace::{Format, Op, Summary, Tally};

pub(in crate::trace) fn recognise(line: &[u8]) -> bool {
    let mut words = Words(line);
    device(words.next()).is_some_and(|device| stamp(device, &mut words).is_ok())
}

pub(in crate::trace) fn read(text: Stream, output: &mut Output) -> Result<(), ReadError> {
    let mut log = Log::default();
    each_line(text, output, |line, number, output| log.line(line, number, output))?;
    log.sequences.finish(&mut output.summary);
    log.kernel.finish(output);
    let summary = &mut output.summary;
    summary.warnings.extend(log.foreign.tell("lines that are no events", Format::Blkparse));
    let skipped = log.skipped.tell("events that the summary says were lost", Format::Blkparse);
    skipped.into_iter().for_each(|warning| summary.lost(warning));
    if log.stated > summary.events && !summary.lossy {
        let (stated, found) = (log.stated, summary.events);
        summary.lost(format!("the summary counts {stated} events, but the file has {found}"));
    }
    Ok(())
}

#[derive(Default)]
struct Log {
    kernel: Kernel,
    sequences: Sequences,
    in_summary: bool,
    /// How many events the summaries count.
    stated: u64,
    skipped: Tally,
    foreign: Tally,
}

impl Log {
    fn line(&mut self, line: &[u8], place: u64, output: &mut Output) -> Result<(), String> {
        let mut words = Words(line);
        let Some(device) = device(words.next()) else {
            self.remark(line, place, &output.summary);
            return Ok(());
        };
        let stamp = stamp(device, &mut words)?;
        let (letters, rwbs) = (words.next(), words.next());
        let action = match letters {
            b"Q" => Some(Action::Queue),
            b"G" | b"I" | b"M" | b"F" | b"S" => Some(Action::Prepare),
            b"D" => Some(Action::Dispatch),
            b"R" => Some(Action::Requeue),
            b"C" => Some(Action::Complete),
            b"m" => return Ok(()),
            [b'A'..=b'Z'] | [b'A'..=b'Z', b'A'..=b'Z'] => None,
            _ => return Err(expected("an action, such as Q, D or C", letters)),
        };
        let record = action.map(|action| record(stamp, action, rwbs, words)).transpose()?;
        self.in_summary = false;
        output.summary.events += 1;
        output.summary.start.get_or_insert(stamp.time);
        if letters == b"A" {
            return self.sequences.remap(stamp, place);
        }
        match (self.sequences.is_new(stamp, place)?, record.flatten()) {
            (true, Some(record)) => self.kernel.add(record, place, output),
            _ => Ok(()),
        }
    }

    /// A title, or the summary of blkparse or of blktrace.
    fn remark(&mut self, line: &[u8], place: u64, summary: &Summary) {
        // Numbers are grouped as the locale has it.
        let number_after = |label: &[u8]| {
            let rest = &line[memchr::memmem::find(line, label)? + label.len()..];
            let word = Words(rest).next();
            decimal(&word.iter().copied().filter(u8::is_ascii_digit).collect::<Vec<_>>())
        };
        if line.starts_with(b"Skips:") {
            self.skipped.add(number_after(b"(").unwrap_or(0), place);
        } else if line.starts_with(b"Total:") {
            self.skipped.add(number_after(b"(dropped").unwrap_or(0), place);
        } else if line.starts_with(b"Events (") {
            self.stated = self.stated.saturating_add(number_after(b"):").unwrap_or(0));
        }
        self.in_summary |=
            line.ends_with(b"):") || line.ends_with(b")") || line.starts_with(b"===");
        let is_known = line.starts_with(b"Input file ") || line.starts_with(b"Throughput");
        self.foreign.add((summary.events > 0 && !self.in_summary && !is_known).into(), place);
    }
}

fn device(word: &[u8]) -> Option<u32> {
    let (major, minor) = split(word, b',')?;
    let (major, minor) = (decimal(major)?, decimal(minor)?);
    (major < 1 << 12 && minor < 1 << 20).then_some((major << 20 | minor) as u32)
}

/// Takes the words up to the action.
fn stamp(device: u32, words: &mut Words) -> Result<Stamp, String> {
    let cpu = words.number("a processor")? as u32;
    // It is printed as a signed number.
    let number = match words.next() {
        [b'-', digits @ ..] => decimal(digits).map(|number| (number as u32).wrapping_neg()),
        digits => decimal(digits).map(|number| number as u32),
    };
    let number = number.ok_or("expected a sequence number as the third word")?;
    let seconds = words.next();
    let time = nanoseconds(seconds).ok_or_else(|| expected("a time in seconds", seconds))?;
    words.number("a process id")?;
    Ok(Stamp { device, cpu, number, time })
}

/// `None` for the other events of a passthrough command than its dispatch.
fn record(
    stamp: Stamp,
    mut action: Action,
    rwbs: &[u8],
    mut words: Words,
) -> Result<Option<Record>, String> {
    if rwbs.is_empty() || !rwbs.iter().all(u8::is_ascii_uppercase) {
        return Err(expected("flags, such as WS", rwbs));
    }
    if !words.0.ends_with(b"]") {
        return Err("the event does not end with a name or a status in [brackets]".into());
    }
    let ends = matches!(action, Action::Complete | Action::Requeue);
    let failed = ends && words.last() != b"[0]";
    let (first, second) = (words.next(), words.next());
    let (sector, sectors) = match (decimal(first), second) {
        (Some(sector), b"+") => {
            let count = words.number("a count of sectors")?;
            (sector, u32::try_from(count).map_err(|_| "the request is longer than any can be")?)
        }
        (None, _) if !matches!(first, [] | [b'[' | b'(', ..]) => {
            return Err(expected("a sector", first));
        }
        (Some(_), _) if ends => (0, 0),
        (None, _) if !ends => (0, 0),
        // A passthrough command starts with its length in bytes, and ends with no number.
        _ if action == Action::Dispatch => {
            action = Action::Passthrough;
            (0, 0)
        }
        _ => return Ok(None),
    };
    let (flush, rwbs) = rwbs.strip_prefix(b"F").map_or((false, rwbs), |rest| (true, rest));
    let op = match rwbs {
        [b'W', b'Z', ..] => Op::Zero,
        [b'W', ..] => Op::Write,
        [b'D', ..] => Op::Discard,
        [b'R', ..] => Op::Read,
        _ if sectors == 0 => Op::Read,
        _ => return Err(expected("flags that start with R, W or D", rwbs)),
    };
    let (Stamp { time, device, .. }, fua) = (stamp, rwbs.contains(&b'F'));
    Ok(Some(Record { time, sector, sectors, device, action, op, flush, fua, failed }))
}
