//! fio's iolog: `[MICROSECONDS] FILE ACTION [OFFSET LENGTH]`, where version 3 has the time.

use super::text::{Words, decimal, each_line, expected};
use crate::ReadError;
use crate::read::decode::Stream;
use crate::trace::output::Output;
use crate::trace::{At, Format, Op, Request, Tally};

pub(in crate::trace) fn recognise(line: &[u8]) -> bool {
    version(line).is_some()
}

fn version(line: &[u8]) -> Option<u64> {
    decimal(line.strip_prefix(b"fio version ")?.strip_suffix(b" iolog")?)
}

pub(in crate::trace) fn read(text: Stream, output: &mut Output) -> Result<(), ReadError> {
    let mut log = Log::default();
    each_line(text, output, |line, number, output| log.line(line, number, output))?;
    let summary = &mut output.summary;
    let appended = "further runs appended to the log, and taken to follow at once";
    summary.warnings.extend(log.later_runs.tell(appended, Format::FioIolog));
    let ranges = "calls of sync_file_range, which flushes no cache and is left out";
    summary.warnings.extend(log.range_syncs.tell(ranges, Format::FioIolog));
    if log.open_files > 0 && !summary.truncated {
        summary.cut_short("a file is never closed, so the log may be cut short".into());
    }
    Ok(())
}

#[derive(Default)]
struct Log {
    version: Option<u64>,
    /// When this run began, and the latest time, in nanoseconds.
    base: u64,
    now: u64,
    open_files: u64,
    later_runs: Tally,
    range_syncs: Tally,
}

impl Log {
    fn line(&mut self, line: &[u8], place: u64, output: &mut Output) -> Result<(), String> {
        if let Some(version) = version(line) {
            if !(2..=3).contains(&version) {
                return Err(format!("the iolog has version {version}; only 2 and 3 are known"));
            }
            self.later_runs.add(self.version.is_some().into(), place);
            (self.version, self.base) = (Some(version), self.now);
            return Ok(());
        }
        // What precedes the first line of a log is not fio's.
        let Some(version) = self.version else { return Ok(()) };
        let mut words = Words(line);
        let mut time = None;
        if version == 3 {
            let since = words.number("a time in microseconds")?.saturating_mul(1000);
            self.now = self.now.max(self.base.saturating_add(since));
            time = Some(self.now);
        }
        output.summary.start = output.summary.start.or(time);
        // From the right, since a file's name may have spaces.
        let last = words.last();
        let Some(length) = decimal(last) else {
            match last {
                b"add" => {}
                b"open" => self.open_files += 1,
                b"close" => self.open_files = self.open_files.saturating_sub(1),
                _ => return Err(expected("add, open, close or a length", last)),
            }
            output.summary.events += 1;
            return Ok(());
        };
        let (offset, action, file) = (words.last(), words.last(), words.0.trim_ascii());
        let offset = decimal(offset).ok_or_else(|| expected("an offset", offset))?;
        let request = match action {
            b"read" => Some(Request::new(Op::Read, offset, length, 1)?),
            b"write" => Some(Request::new(Op::Write, offset, length, 1)?),
            b"trim" => Some(Request::new(Op::Discard, offset, length, 1)?),
            b"sync" | b"datasync" => Some(Request::FLUSH),
            b"wait" => None,
            b"sync_file_range" => {
                self.range_syncs.add(1, place);
                None
            }
            _ => return Err(expected("read, write, trim, sync, datasync or wait", action)),
        };
        if file.is_empty() {
            return Err("the line names no file".into());
        }
        output.summary.events += 1;
        if let Some(request) = request.filter(|r| r.length > 0 || r.op == Op::Flush) {
            let device = output.device(file)?;
            output.instant(device, At { place, time }, request);
        }
        Ok(())
    }
}
