//! Cuts the text into batches of whole lines.

use std::io::Read;

use super::batch::Batch;
use super::decode::Stream;

const MAX_LINE: usize = 16 << 20;

/// Small enough to stay in a core's cache from the read to the pairing.
const BATCH: u64 = 256 << 10;

pub(super) struct Lines<'a> {
    text: Stream<'a>,
    /// The start of a line that the last batch did not finish.
    partial: Vec<u8>,
    batches: usize,
    finished: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: Stream<'a>) -> Self {
        Lines { text, partial: Vec::new(), batches: 0, finished: false }
    }

    /// Puts the next lines in `batch`, and returns its number.
    pub fn fill(&mut self, batch: &mut Batch) -> Option<usize> {
        if self.finished {
            return None;
        }
        batch.clear();
        batch.text.append(&mut self.partial);
        if let Err(cause) = self.read_to_line_end(&mut batch.text) {
            batch.text.truncate(memchr::memrchr(b'\n', &batch.text).map_or(0, |end| end + 1));
            batch.error = Some(cause);
            self.finished = true;
        }
        batch.is_last = self.finished;
        self.batches += 1;
        Some(self.batches - 1)
    }

    fn read_to_line_end(&mut self, text: &mut Vec<u8>) -> Result<(), String> {
        loop {
            let old = text.len();
            let len =
                self.text.by_ref().take(BATCH).read_to_end(text).map_err(|e| e.to_string())?;
            let first_end = memchr::memchr(b'\n', &text[old..]);
            if old + first_end.unwrap_or(len) > MAX_LINE {
                text.clear();
                return Err(format!("the line is longer than the limit of {} MiB", MAX_LINE >> 20));
            }
            if (len as u64) < BATCH {
                self.finished = true;
                return Ok(());
            }
            if let Some(last_end) = memchr::memrchr(b'\n', &text[old..]) {
                self.partial.extend(text.drain(old + last_end + 1..));
                return Ok(());
            }
        }
    }
}
