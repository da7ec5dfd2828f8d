//! Tells a Jepsen history from a block history by how it starts.

use std::io::{self, Read};

use super::decode::{self, Stream};
use crate::general::jepsen;
use crate::options::Phase;
use crate::{History, Options, ReadError, general};

/// Most files tell at once, but a log may have pages of set-up before its first operation.
const HEADS: [u64; 3] = [4 << 10, 256 << 10, 16 << 20];

/// A history of either kind, in any encoding and compression that [`History::read`] knows.
pub struct Input<'a> {
    text: Stream<'a>,
    is_general: Option<bool>,
}

impl<'a> Input<'a> {
    pub fn open(input: impl Read + Send + 'a, options: &'a Options) -> Result<Self, ReadError> {
        options.monitor.begin(Phase::Reading, 0);
        let text = decode::text(input, &options.monitor).map_err(|error| unreadable(&error, 1))?;
        let (mut text, mut head, mut is_general) = (text, Vec::new(), None);
        for len in HEADS {
            let more = len - head.len() as u64;
            if let Err(error) = text.by_ref().take(more).read_to_end(&mut head) {
                // The reader will meet it again, and knows the line.
                text = Box::new(Failing(Some(error)));
            }
            is_general = jepsen::is_jepsen(&String::from_utf8_lossy(&head));
            if is_general.is_some() || (head.len() as u64) < len {
                break;
            }
        }
        Ok(Input { text: Box::new(io::Cursor::new(head).chain(text)), is_general })
    }

    /// `None` if it looks like neither kind.
    pub fn is_general(&self) -> Option<bool> {
        self.is_general
    }

    pub fn blocks(self, options: &Options) -> Result<History, ReadError> {
        History::from_text(self.text, options)
    }

    pub fn general(self, options: &Options) -> Result<general::History, ReadError> {
        let (mut text, mut bytes) = (self.text, Vec::new());
        let line = |bytes: &[u8]| 1 + memchr::memchr_iter(b'\n', bytes).count() as u32;
        loop {
            match text.by_ref().take(1 << 20).read_to_end(&mut bytes) {
                Err(error) => return Err(unreadable(&error, line(&bytes))),
                Ok(0) => return general::History::parse(string(bytes), options),
                Ok(_) if options.monitor.is_cancelled() => return Err(ReadError::Cancelled),
                Ok(_) if bytes.len() > options.memory => {
                    return Err(ReadError::TooLarge { line: line(&bytes) });
                }
                Ok(_) => {}
            }
        }
    }
}

fn unreadable(error: &io::Error, line: u32) -> ReadError {
    ReadError::Invalid { line, cause: error.to_string() }
}

/// What is not UTF-8 is taken for Latin-1, so that values that differ stay different.
fn string(mut bytes: Vec<u8>) -> String {
    if !bytes.contains(&b'\n') {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let chunks = error.as_bytes().utf8_chunks();
        chunks
            .flat_map(|c| c.valid().chars().chain(c.invalid().iter().map(|&b| b.into())))
            .collect()
    })
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
