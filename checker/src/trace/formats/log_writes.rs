//! The entries of dm-log-writes and blklogwrites, as requests.

use crate::ReadError;
use crate::read::decode::Stream;
use crate::trace::output::{Output, invalid};
use crate::trace::{At, Format, Op, Request, What};
use crate::write_log::{Entry, WriteLog};

/// dm-log-writes adds it when the target is removed.
const LAST_MARK: &[u8] = b"dm-log-writes-end";

pub(in crate::trace) fn read(plain: Stream, output: &mut Output) -> Result<(), ReadError> {
    let mut log = WriteLog::open(plain).map_err(invalid)?;
    output.summary.block_size = log.sector_size();
    let device = output.device(b"").map_err(invalid)?;
    let (mut is_dm, mut is_closed) = (false, false);
    for entry in log.by_ref() {
        match entry {
            Ok(entry) => {
                is_dm |= entry.has(Entry::FUA | Entry::MARK | Entry::METADATA);
                is_closed = entry.mark.as_deref() == Some(LAST_MARK);
                output.summary.events += 1;
                emit(&entry, device, output);
            }
            Err(truncated) => output.summary.cut_short(truncated.to_string()),
        }
    }
    let summary = &mut output.summary;
    // dm-log-writes counts its entries only at a FUA write or a mark, and QEMU logs neither.
    summary.format = match (is_dm, summary.truncated) {
        (true, _) => Format::DmLogWrites,
        (false, false) => Format::Blklogwrites,
        (false, true) => Format::LogWrites,
    };
    summary.origin = summary.format;
    if is_dm && !is_closed && !summary.truncated {
        summary.cut_short(
            "the log was never closed, so it lacks what came after its last FUA write or mark"
                .into(),
        );
    }
    if !is_closed && log.has_uncounted_entries() {
        summary.cut_short(format!(
            "more follows the {} entries that the superblock counts, and is left out: it is \
             either newer than the superblock, or from an earlier log",
            summary.events
        ));
    }
    Ok(())
}

fn emit(entry: &Entry, device: usize, output: &mut Output) {
    let at = At { place: entry.number, time: None };
    let request = Request {
        op: if entry.has(Entry::DISCARD) { Op::Discard } else { Op::Write },
        offset: entry.offset,
        length: entry.length,
        fua: entry.has(Entry::FUA),
        preflush: entry.has(Entry::FLUSH),
    };
    match &entry.mark {
        Some(mark) => output.emit(device, at, What::Mark(&String::from_utf8_lossy(mark))),
        None if request.length > 0 => output.instant(device, at, request),
        None if request.preflush => output.instant(device, at, Request::FLUSH),
        None => {}
    }
}
