//! blktrace's own files: records of `struct blk_io_trace` (version 7) or `blk_io_trace2` (version
//! 8), as in Linux's `blktrace_api.h`, in the byte order of the machine that was traced.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::binary::Bytes;
use super::kernel::{Action, Kernel, Record};
use super::per_cpu;
use super::sequence::{Sequences, Stamp};
use crate::read::decode::Stream;
use crate::trace::output::{Output, invalid};
use crate::trace::{Op, Summary, input};
use crate::{Monitor, ReadError};

const MAGIC: u32 = 0x6561_7400;

const WRITE: u64 = 1 << 17;
const FLUSH: u64 = 1 << 18;
const PASSTHROUGH: u64 = 1 << 25;
const NOTIFY: u64 = 1 << 26;
const DISCARD: u64 = 1 << 29;
const FUA: u64 = 1 << 31;
const NOTE_OF_PROCESS: u8 = 0;
const NOTE_OF_TIME: u8 = 1;

/// How many events may stand between one and its place in time. `blktrace -o -` writes whole
/// buffers of one processor after another, whereas a processor's own file is all but sorted.
const DISORDER_IN_A_STREAM: usize = 1 << 18;
const DISORDER_ON_A_CPU: usize = 1 << 6;

pub(in crate::trace) fn recognise(head: &[u8]) -> bool {
    head.first_chunk().is_some_and(|&magic| layout(magic).is_some())
}

/// Whether it is big-endian, and the version.
fn layout(magic: [u8; 4]) -> Option<(bool, u8)> {
    match (u32::from_le_bytes(magic) & !0xff, u32::from_be_bytes(magic) & !0xff) {
        (MAGIC, _) => Some((false, magic[0])),
        (_, MAGIC) => Some((true, magic[3])),
        _ => None,
    }
}

pub(in crate::trace) fn read(
    plain: Stream,
    path: Option<&Path>,
    monitor: &Arc<Monitor>,
    output: &mut Output,
) -> Result<(), ReadError> {
    let mut files = open(plain, path, monitor, &mut output.summary)?;
    let mut earliest = BinaryHeap::new();
    for (index, file) in files.iter_mut().enumerate() {
        earliest.extend(file.peek(&mut output.summary)?.map(|time| Reverse((time, index))));
    }
    let (mut kernel, mut sequences) = (Kernel::default(), Sequences::default());
    while let Some(Reverse((_, index))) = earliest.pop() {
        let (stamp, record) = files[index].sorted.pop_front().expect("it was peeked at");
        earliest.extend(files[index].peek(&mut output.summary)?.map(|time| Reverse((time, index))));
        output.summary.events += 1;
        output.summary.start.get_or_insert(stamp.time);
        let place = output.summary.events;
        let error = |cause| invalid(format!("event {place}: {cause}"));
        if let (true, Some(record)) = (sequences.is_new(stamp, place).map_err(error)?, record) {
            kernel.add(record, place, output).map_err(error)?;
        }
    }
    // The other processors went on after one file's end.
    output.summary.lossy |= output.summary.truncated && files.len() > 1;
    let is_from_kernel = files.iter().any(|file| file.names_processes);
    if is_from_kernel && output.summary.to_wall_clock.is_none() {
        let warning = "the kernel's note of the start is missing, so a processor's file is too";
        output.summary.lost(warning.into());
    }
    sequences.finish(&mut output.summary);
    kernel.finish(output);
    if output.summary.events == 0 && !output.summary.truncated {
        output.summary.warnings.push("the trace has no event".into());
    }
    Ok(())
}

fn open<'a>(
    plain: Stream<'a>,
    path: Option<&Path>,
    monitor: &Arc<Monitor>,
    summary: &mut Summary,
) -> Result<Vec<Records<'a>>, ReadError> {
    let fellows = path.map(per_cpu::fellows).transpose();
    let unlisted = |error| invalid(format!("cannot look for other processors' files: {error}"));
    let fellows = fellows.map_err(unlisted)?.unwrap_or_default();
    if let Some(cpu) = (0..fellows.len() as u64).find(|cpu| !fellows.contains_key(cpu)) {
        summary.lost(format!(
            "there is no file for processor {cpu}; unless it was offline, its events are lost"
        ));
    }
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let Some(own) = path.filter(|_| fellows.len() > 1) else {
        return Ok(vec![Records::new("the trace".into(), plain, DISORDER_IN_A_STREAM)]);
    };
    let mut plain = Some(plain);
    let open_one = |path: &std::path::PathBuf| {
        let stream = match plain.take_if(|_| path == own) {
            Some(plain) => plain,
            None => {
                summary.other_files.push(path.to_string_lossy().into_owned());
                File::open(path)
                    .and_then(|file| input::plain(Box::new(file), monitor))
                    .map_err(|error| invalid(format!("{:?}: {error}", name(path))))?
            }
        };
        Ok(Records::new(format!("{:?}", name(path)), stream, DISORDER_ON_A_CPU))
    };
    fellows.values().map(open_one).collect()
}

/// One file's events, in order of time.
struct Records<'a> {
    name: String,
    bytes: Bytes<'a>,
    disorder: usize,
    sorted: VecDeque<(Stamp, Option<Record>)>,
    has_ended: bool,
    /// The kernel does, and a tool that makes up a trace need not.
    names_processes: bool,
}

impl<'a> Records<'a> {
    fn new(name: String, stream: Stream<'a>, disorder: usize) -> Self {
        Records {
            name,
            bytes: Bytes::new(stream),
            disorder,
            sorted: VecDeque::new(),
            has_ended: false,
            names_processes: false,
        }
    }

    /// The time of the next event, which is then at the front of `sorted`.
    fn peek(&mut self, summary: &mut Summary) -> Result<Option<u64>, ReadError> {
        if self.sorted.len() <= self.disorder && !self.has_ended {
            while self.sorted.len() < 2 * self.disorder && !self.has_ended {
                let start = self.bytes.position;
                self.has_ended = !self.read_record(summary).map_err(|cause| {
                    invalid(format!("{} is damaged at byte {start}: {cause}", self.name))
                })?;
                if self.has_ended && self.bytes.position > start {
                    let name = &self.name;
                    summary.cut_short(format!("{name} is cut short in the event at byte {start}"));
                }
            }
            self.sorted.make_contiguous().sort_by_key(|(stamp, _)| stamp.time);
        }
        Ok(self.sorted.front().map(|(stamp, _)| stamp.time))
    }

    /// False if no whole record is left.
    fn read_record(&mut self, summary: &mut Summary) -> Result<bool, String> {
        let mut raw = [0; 64];
        if !self.bytes.fill(&mut raw[..48])? {
            return Ok(false);
        }
        let (is_big, version) = match layout([raw[0], raw[1], raw[2], raw[3]]) {
            Some((_, version @ (..7 | 9..))) => {
                return Err(format!("it has version {version}; only 7 and 8 are known"));
            }
            Some(layout) => layout,
            // blktrace grows its files ahead of their data, and trims them only if it ends well.
            None if raw == [0; 64] && self.bytes.rest_is_zero()? => return Ok(false),
            None => return Err("no event starts there".into()),
        };
        if version == 8 && !self.bytes.fill(&mut raw[48..])? {
            return Ok(false);
        }
        let number = |bytes: &[u8]| {
            let add = |sum, &byte| sum << 8 | u64::from(byte);
            if is_big { bytes.iter().fold(0, add) } else { bytes.iter().rev().fold(0, add) }
        };
        let (bits, tail) = match version {
            7 => (number(&raw[28..32]), &raw[36..48]),
            _ => (number(&raw[32..40]), &raw[40..52]),
        };
        let (device, cpu) = (number(&tail[..4]) as u32, number(&tail[4..8]) as u32);
        let (time, payload) = (number(&raw[8..16]), number(&tail[10..12]));
        if bits & NOTIFY != 0 && bits as u8 == NOTE_OF_TIME && payload == 8 {
            let mut wall = [0; 8];
            let is_whole = self.bytes.fill(&mut wall)?;
            let wall = number(&wall[..4]) * 1_000_000_000 + number(&wall[4..]);
            summary.to_wall_clock = is_whole.then_some(wall.wrapping_sub(time) as i64);
            summary.was_recording(time);
            return Ok(is_whole);
        }
        self.names_processes |= bits & NOTIFY != 0 && bits as u8 == NOTE_OF_PROCESS;
        if !self.bytes.skip(payload)? {
            return Ok(false);
        }
        if bits & NOTIFY == 0 {
            let record = action(bits).map(|action| Record {
                time,
                sector: number(&raw[16..24]),
                sectors: number(&raw[24..28]) as u32 / 512,
                device,
                action,
                op: op(bits),
                flush: bits & FLUSH != 0,
                fua: bits & FUA != 0,
                failed: tail[8..10] != [0, 0],
            });
            let stamp = Stamp { device, cpu, number: number(&raw[4..8]) as u32, time };
            self.sorted.push_back((stamp, record));
        }
        Ok(true)
    }
}

fn action(bits: u64) -> Option<Action> {
    // The next bit says that the payload starts with a cgroup.
    Some(match bits as u8 {
        7 if bits & PASSTHROUGH != 0 => Action::Passthrough,
        _ if bits & PASSTHROUGH != 0 => return None,
        1 => Action::Queue,
        2..=5 | 12 => Action::Prepare,
        6 => Action::Requeue,
        7 => Action::Dispatch,
        8 => Action::Complete,
        _ => return None,
    })
}

fn op(bits: u64) -> Op {
    match (bits & DISCARD, bits & WRITE) {
        (0, 0) => Op::Read,
        (0, _) => Op::Write,
        _ => Op::Discard,
    }
}
