//! Traces of other tools, read as streams of requests: to count them, to convert them, and to
//! compare two. `docs/traces.md` says what each format can show.

mod compare;
mod event;
mod export;
mod formats;
mod input;
pub(crate) mod output;
mod selection;
mod stats;
mod summary;
mod verdict;

pub use compare::{Comparison, Layer, Side, compare};
pub use event::{At, Event, Op, Outcome, Request, What};
pub use export::{Exported, export};
pub use input::Input;
pub use stats::{DeviceStats, Stats, stats};
pub use summary::{Format, Summary, Tally};
pub use verdict::undecidable;

use std::sync::Arc;

use crate::read::decode;
use crate::{Monitor, Phase, ReadError};
use formats::{blkparse, blktrace, fio, log_writes, nbdkit};
use output::{Output, invalid};

/// Hands each event to `sink`, with what is known of the trace so far.
pub fn read(
    input: Input,
    monitor: &Arc<Monitor>,
    sink: &mut dyn FnMut(&Event, &Summary),
) -> Result<Summary, ReadError> {
    monitor.begin(Phase::Reading, 0);
    let plain = input::plain(input.stream, monitor).map_err(invalid)?;
    let text = |plain| decode::transcode(plain).map_err(invalid);
    let Some(format) = input.format else { return Err(unrecognised(text(plain)?)) };
    let mut output = Output::new(format, sink);
    match format {
        Format::Blktrace => blktrace::read(plain, input.path.as_deref(), monitor, &mut output),
        Format::Blkparse => blkparse::read(text(plain)?, &mut output),
        Format::NbdkitLog => nbdkit::read(text(plain)?, &mut output),
        Format::FioIolog => fio::read(text(plain)?, &mut output),
        Format::History => crate::read::requests::read(plain, &mut output),
        _ => log_writes::read(plain, &mut output),
    }?;
    Ok(output.summary)
}

fn unrecognised(text: decode::Stream) -> ReadError {
    use std::io::Read;
    let mut head = Vec::new();
    match text.take(512).read_to_end(&mut head) {
        Err(error) => invalid(error),
        Ok(0) => invalid("the file is empty"),
        Ok(_) if head.iter().all(|&byte| byte == 0) => invalid(
            "the file starts with zeroes. A log of writes has no superblock until QEMU has seen a \
             flush, or dm-log-writes a FUA write or a mark",
        ),
        Ok(_) => invalid(
            "this is none of the formats that durcut reads: blktrace, blkparse's default output, \
             dm-log-writes, blklogwrites, nbdkit's log filter, a fio iolog, or a block history",
        ),
    }
}
