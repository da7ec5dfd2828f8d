//! The log that Linux's dm-log-writes and QEMU's blklogwrites keep: a superblock that counts the
//! entries, then each entry in a sector of its own, followed by its data.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

const MAGIC: [u8; 8] = 0x6a_7366_7773_6872_u64.to_le_bytes();
const SUPERBLOCK_BYTES: usize = 28;
const ENTRY_BYTES: usize = 32;
/// QEMU's bound. Linux's is the size of a page.
const LARGEST_SECTOR: u64 = 1 << 23;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// From 1, so that it is also the length of the log up to here.
    pub number: u64,
    /// In bytes, on the disk.
    pub offset: u64,
    pub length: u64,
    pub flags: u64,
    /// Where a write's data is in the uncompressed log.
    pub data_offset: u64,
    pub mark: Option<Vec<u8>>,
}

impl Entry {
    pub const FLUSH: u64 = 1;
    pub const FUA: u64 = 2;
    pub const DISCARD: u64 = 4;
    pub const MARK: u64 = 8;
    pub const METADATA: u64 = 16;

    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    pub fn data_length(&self) -> u64 {
        if self.has(Entry::DISCARD) { 0 } else { self.length }
    }
}

/// Why a log stops short of the entries that its superblock counts. Those before it are whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Truncated {
    pub entry: u64,
    pub declared: u64,
    pub byte: u64,
    pub cause: String,
}

impl fmt::Display for Truncated {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Truncated { entry, declared, byte, cause } = self;
        write!(out, "the log is truncated at entry {entry} of {declared} (byte {byte}): {cause}")
    }
}

impl std::error::Error for Truncated {}

/// Reads a log in one pass, in constant memory. As an iterator, it skips the data.
pub struct WriteLog<R> {
    input: BufReader<R>,
    sector: Vec<u8>,
    declared: u64,
    read: u64,
    position: u64,
    stopped: bool,
}

pub fn is_write_log(head: &[u8]) -> bool {
    head.starts_with(&MAGIC)
}

impl<R: Read> WriteLog<R> {
    /// `input` is not compressed; see `decompressed`.
    pub fn open(input: R) -> io::Result<Self> {
        let mut input = BufReader::with_capacity(1 << 16, input);
        let mut head = Vec::new();
        input.by_ref().take(SUPERBLOCK_BYTES as u64).read_to_end(&mut head)?;
        let refuse = |cause: String| Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        if !is_write_log(&head) {
            let blank = head.iter().all(|&byte| byte == 0);
            let why = "; it has no superblock, which dm-log-writes first writes at a mark or a FUA \
                       write, and blklogwrites at a flush";
            let why = if blank { why } else { "" };
            return refuse(format!("this is not a dm-log-writes or blklogwrites log{why}"));
        }
        if head.len() < SUPERBLOCK_BYTES {
            return refuse("the log is truncated within its superblock".into());
        }
        let (version, declared, size) =
            (word(&head[8..16]), word(&head[16..24]), word(&head[24..]));
        if version != 1 {
            return refuse(format!("the log has version {version}, and only version 1 is known"));
        }
        if !size.is_power_of_two() || !(512..=LARGEST_SECTOR).contains(&size) {
            return refuse(format!("the superblock gives an impossible sector size, {size}"));
        }
        let padding = size - SUPERBLOCK_BYTES as u64;
        io::copy(&mut input.by_ref().take(padding), &mut io::sink())?;
        let sector = vec![0; size as usize];
        Ok(WriteLog { input, sector, declared, read: 0, position: size, stopped: false })
    }

    pub fn sector_size(&self) -> u64 {
        self.sector.len() as u64
    }

    /// How many entries the superblock counts.
    pub fn declared(&self) -> u64 {
        self.declared
    }

    /// The next entry, after passing its data to `data` a sector at a time. An error is the last.
    pub fn next_with(&mut self, data: impl FnMut(&[u8])) -> Option<Result<Entry, Truncated>> {
        if self.stopped || self.read == self.declared {
            return None;
        }
        let (entry, declared, byte) = (self.read + 1, self.declared, self.position);
        let found = self.entry(data).map_err(|cause| Truncated { entry, declared, byte, cause });
        self.stopped = found.is_err();
        self.read += u64::from(found.is_ok());
        Some(found)
    }

    /// After the last entry: does another seem to follow? The superblock lags, so this happens
    /// when logging did not end cleanly; but it may also be left from the device's earlier use.
    pub fn has_uncounted_entries(mut self) -> bool {
        !self.stopped && self.header().is_ok()
    }

    fn entry(&mut self, mut data: impl FnMut(&[u8])) -> Result<Entry, String> {
        let entry = self.header()?;
        for _ in 0..entry.data_length() / self.sector_size() {
            self.read_sector()?;
            data(&self.sector);
        }
        Ok(entry)
    }

    fn header(&mut self) -> Result<Entry, String> {
        self.read_sector()?;
        let [first, sectors, flags, text] = [0, 8, 16, 24].map(|at| word(&self.sector[at..at + 8]));
        if first | sectors | flags == 0 {
            return Err("the entry was never written".into());
        }
        if flags >= 2 * Entry::METADATA {
            return Err(format!("the entry has unknown flags, {flags:#x}"));
        }
        let size = self.sector_size();
        let is_mark = flags & Entry::MARK != 0;
        // A flush has no place, and Linux leaves whatever the request held there.
        let first = if sectors == 0 { 0 } else { first };
        if first.checked_add(sectors).is_none_or(|end| end > i64::MAX as u64 / size) {
            return Err(format!("no disk has {sectors} sectors at sector {first}"));
        }
        if is_mark && (flags != Entry::MARK || sectors != 0 || text > size - ENTRY_BYTES as u64) {
            return Err("the entry is a malformed mark".into());
        }
        Ok(Entry {
            number: self.read + 1,
            offset: first * size,
            length: sectors * size,
            flags,
            data_offset: self.position,
            mark: is_mark.then(|| self.sector[ENTRY_BYTES..][..text as usize].to_vec()),
        })
    }

    fn read_sector(&mut self) -> Result<(), String> {
        self.position += self.sector_size();
        self.input.read_exact(&mut self.sector).map_err(|error| {
            // A decompressor's error says more, even when it is of the same kind.
            let ended =
                error.get_ref().is_none() && self.input.fill_buf().is_ok_and(<[u8]>::is_empty);
            if ended { "the file ends".into() } else { error.to_string() }
        })
    }
}

impl<R: Read> Iterator for WriteLog<R> {
    type Item = Result<Entry, Truncated>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(|_| ())
    }
}

fn word(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests;
