//! An open file, and the format that its content shows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::formats::{blkparse, blktrace, fio, nbdkit, per_cpu};
use super::summary::Format;
use crate::Monitor;
use crate::read::decode::{self, Stream};
use crate::write_log::is_write_log;

/// Leaves room for comments before the first event.
const SNIFFED: u64 = 64 << 10;
const LONGEST_HEADER: u64 = 17 << 20;

pub struct Input<'a> {
    pub(super) path: Option<PathBuf>,
    pub(super) stream: Stream<'a>,
    pub(super) format: Option<Format>,
    imported: bool,
}

impl<'a> Input<'a> {
    /// As for blkparse, `sda` stands for `sda.blktrace.0` and its fellows.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, path) = match File::open(path) {
            Ok(file) => (file, path.to_owned()),
            Err(error) => {
                let first = per_cpu::first_of(path).ok_or(error)?;
                (File::open(&first)?, first)
            }
        };
        Ok(Self::sniff(Box::new(file), Some(path)))
    }

    pub fn of(stream: impl Read + Send + 'a) -> Self {
        Self::sniff(Box::new(stream), None)
    }

    /// Is it a trace of another tool, or a history that was imported from one?
    pub fn is_trace(&self) -> bool {
        self.imported || self.is_foreign()
    }

    pub fn is_foreign(&self) -> bool {
        self.format.is_some_and(|format| format != Format::History)
    }

    /// The file's bytes as they are, from the first.
    pub fn into_bytes(self) -> Box<dyn Read + Send + 'a> {
        self.stream
    }

    fn sniff(stream: Stream<'a>, path: Option<PathBuf>) -> Self {
        let mut tee = Tee(stream, Vec::new());
        let mut head = Vec::new();
        // An error comes again when the file is read in earnest.
        _ = read_head(&mut tee, &mut head);
        // A processor that saw no request leaves an empty file.
        let is_idle_cpu = head.is_empty() && path.as_deref().is_some_and(per_cpu::is_one);
        let format = if is_idle_cpu { Some(Format::Blktrace) } else { recognise(&head) };
        let imported = format == Some(Format::History) && is_imported(&head);
        Input { path, stream: Box::new(Cursor::new(tee.1).chain(tee.0)), format, imported }
    }
}

fn read_head(stream: &mut (impl Read + Send), head: &mut Vec<u8>) -> io::Result<()> {
    let mut plain = decode::decompress(Box::new(stream))?;
    plain.by_ref().take(8).read_to_end(head)?;
    if is_write_log(head) || blktrace::recognise(head) {
        return Ok(());
    }
    let whole = Cursor::new(std::mem::take(head)).chain(plain);
    let mut text = BufReader::new(decode::transcode(Box::new(whole))?).take(SNIFFED);
    while head.trim_ascii().is_empty() && text.read_until(b'\n', head)? > 0 {}
    if !head.trim_ascii_start().starts_with(b"{") {
        text.read_to_end(head)?;
    } else if !head.ends_with(b"\n") {
        text.set_limit(LONGEST_HEADER);
        text.read_until(b'\n', head)?;
    }
    Ok(())
}

fn recognise(head: &[u8]) -> Option<Format> {
    if is_write_log(head) {
        return Some(Format::LogWrites);
    }
    if blktrace::recognise(head) {
        return Some(Format::Blktrace);
    }
    if head.trim_ascii_start().starts_with(b"{") {
        return Some(Format::History);
    }
    head.split(|byte| b"\r\n".contains(byte)).find_map(|line| match line.trim_ascii() {
        line if fio::recognise(line) => Some(Format::FioIolog),
        line if blkparse::recognise(line) => Some(Format::Blkparse),
        line if nbdkit::recognise(line) => Some(Format::NbdkitLog),
        _ => None,
    })
}

fn is_imported(head: &[u8]) -> bool {
    type Object = serde_json::Map<String, serde_json::Value>;
    let first = serde_json::Deserializer::from_slice(head).into_iter::<Object>().next();
    first.and_then(Result::ok).is_some_and(|header| {
        let has = |name| header.iter().any(|(k, v)| k.eq_ignore_ascii_case(name) && !v.is_null());
        has("durcut") && has("imported")
    })
}

struct Tee<'a>(Stream<'a>, Vec<u8>);

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1.extend_from_slice(&buffer[..len]))
    }
}

/// Decompresses, tells the monitor how far it is, and stops when that is cancelled.
pub(super) fn plain<'a>(stream: Stream<'a>, monitor: &Arc<Monitor>) -> io::Result<Stream<'a>> {
    decode::decompress(Box::new(Watched(stream, Arc::clone(monitor))))
}

struct Watched<'a>(Stream<'a>, Arc<Monitor>);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        self.0.read(buffer).inspect(|&len| self.1.advance(len))
    }
}
