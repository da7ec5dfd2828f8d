//! Some whole lines, and the events that they parse to.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

use super::event::{Event, Payload, Text};
use super::{fast, general};

pub(super) struct Batch {
    pub text: Vec<u8>,
    pub is_last: bool,
    pub strings: Strings,
    /// Each with its line, counted from 1 within the batch.
    pub events: Vec<(u32, Event)>,
    /// How many lines were parsed.
    pub lines: u32,
    /// What is wrong with the line after those.
    pub error: Option<String>,
    /// The line after those was cut off, and is dropped.
    pub cut_off: bool,
}

/// The strings that a batch's events refer to.
pub(super) struct Strings {
    hasher: RandomState,
    /// Strings that are not in the batch's text as they stand. Their offsets follow the text's.
    unescaped: Vec<u8>,
    text_len: usize,
    pub lists: Vec<Option<Text>>,
    /// The hash of every string.
    pub hashes: Vec<u32>,
}

impl Strings {
    #[inline(always)]
    pub fn in_place(&mut self, bytes: &[u8], start: usize) -> Text {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        let hash = (hasher.finish() >> 32) as u32;
        self.hashes.push(hash);
        Text { start: start as u32, len: bytes.len() as u32, hash }
    }

    pub fn copy(&mut self, bytes: &[u8]) -> Text {
        let text = self.in_place(bytes, self.text_len + self.unescaped.len());
        self.unescaped.extend_from_slice(bytes);
        text
    }

    /// The values that were pushed onto `lists` since it had length `start`.
    pub fn list_since(&self, start: usize) -> Payload {
        Payload::Each { start: start as u32, len: (self.lists.len() - start) as u32 }
    }
}

impl Batch {
    pub fn new(hasher: RandomState) -> Batch {
        Batch {
            text: Vec::new(),
            is_last: false,
            strings: Strings {
                hasher,
                unescaped: Vec::new(),
                text_len: 0,
                lists: Vec::new(),
                hashes: Vec::new(),
            },
            events: Vec::new(),
            lines: 0,
            error: None,
            cut_off: false,
        }
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.strings.unescaped.clear();
        self.strings.lists.clear();
        self.strings.hashes.clear();
        self.events.clear();
        self.lines = 0;
    }

    #[inline]
    pub fn bytes(&self, text: Text) -> &[u8] {
        let (start, len) = (text.start as usize, text.len as usize);
        match start.checked_sub(self.text.len()) {
            None => &self.text[start..][..len],
            Some(start) => &self.strings.unescaped[start..][..len],
        }
    }

    pub fn parse(&mut self) {
        self.strings.text_len = self.text.len();
        let mut at = 0;
        while at < self.text.len() {
            if let Some((event, next)) = fast::parse(&self.text, at, &mut self.strings) {
                self.lines += 1;
                self.events.push((self.lines, event));
                at = next;
                continue;
            }
            let end = memchr::memchr(b'\n', &self.text[at..]).map(|len| at + len);
            let line = match end {
                Some(end) => Some(&self.text[at..end]),
                None => general::unless_cut_off(&self.text[at..]),
            };
            let Some(line) = line else {
                self.cut_off = true;
                return;
            };
            match general::parse(line, &mut self.strings) {
                Ok(event) => {
                    self.lines += 1;
                    self.events.extend(event.map(|event| (self.lines, event)));
                }
                Err(cause) => {
                    self.error = Some(cause);
                    return;
                }
            }
            at = end.map_or(self.text.len(), |end| end + 1);
        }
    }
}
