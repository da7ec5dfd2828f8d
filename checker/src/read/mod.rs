//! From bytes to a `History`. Threads parse batches of lines side by side, then take turns, in
//! file order, to pair responses with requests.

mod assemble;
mod batch;
pub(crate) mod decode;
mod event;
mod fast;
mod general;
mod input;
mod lines;
pub(crate) mod requests;
#[cfg(test)]
mod tests;

use std::fmt;
use std::io::Read;
use std::sync::{Condvar, Mutex};

use crate::{History, Options, parallel};
use assemble::Assembler;
use batch::Batch;
pub use input::Input;
use lines::Lines;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadError {
    /// The input is not a history, or could not be read.
    Invalid {
        line: u32,
        cause: String,
    },
    /// The history does not fit in `Options::memory`.
    TooLarge {
        line: u32,
    },
    Cancelled,
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ReadError::Invalid { line, cause } => write!(out, "line {line}: {cause}"),
            ReadError::TooLarge { line } => {
                write!(out, "the history outgrew the memory limit at line {line}")
            }
            ReadError::Cancelled => write!(out, "cancelled"),
        }
    }
}

impl std::error::Error for ReadError {}

impl History {
    pub fn from_bytes(bytes: &[u8]) -> Result<History, ReadError> {
        History::read(bytes, &Options::default())
    }

    /// Reads JSON Lines in UTF-8 or UTF-16, plain or compressed with gzip, xz or zstd.
    pub fn read(input: impl Read + Send, options: &Options) -> Result<History, ReadError> {
        Input::open(input, options)?.blocks(options)
    }

    fn from_text(text: decode::Stream, options: &Options) -> Result<History, ReadError> {
        let pipeline = Pipeline {
            lines: Mutex::new(Lines::new(text)),
            turn: Mutex::new(Turn { next: 0, assembler: Ok(Assembler::new(options)) }),
            turn_ended: Condvar::new(),
            hasher: Default::default(),
        };
        // Most files fit in one batch, and are not worth a thread.
        let mut first = Batch::new(pipeline.hasher.clone());
        if pipeline.step(&mut first) && !first.is_last {
            parallel::together(parallel::threads(), || {
                let mut batch = Batch::new(pipeline.hasher.clone());
                while pipeline.step(&mut batch) {}
            });
        }
        pipeline.turn.into_inner().expect(NO_PANIC).assembler?.finish()
    }
}

/// The text that `History::read` parses: decompressed, in UTF-8, with line feeds.
pub fn plain_text(input: impl Read + Send) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    decode::text(input, &crate::Monitor::default())?.read_to_end(&mut text)?;
    Ok(text)
}

/// The input without its gzip, xz or zstd compression, if it has any.
pub fn decompressed<'a>(input: impl Read + Send + 'a) -> std::io::Result<impl Read + Send + 'a> {
    decode::decompress(Box::new(input))
}

const NO_PANIC: &str = "no reader thread panics";

struct Pipeline<'a> {
    lines: Mutex<Lines<'a>>,
    turn: Mutex<Turn<'a>>,
    turn_ended: Condvar,
    hasher: foldhash::quality::RandomState,
}

struct Turn<'a> {
    next: usize,
    assembler: Result<Assembler<'a>, ReadError>,
}

impl Pipeline<'_> {
    /// Takes one batch through every stage. False at the end of the input, or after an error.
    fn step(&self, batch: &mut Batch) -> bool {
        let Some(number) = self.lines.lock().expect(NO_PANIC).fill(batch) else { return false };
        batch.parse();
        let turn = self.turn.lock().expect(NO_PANIC);
        let mut turn = self.turn_ended.wait_while(turn, |turn| turn.next < number).expect(NO_PANIC);
        if let Ok(assembler) = &mut turn.assembler
            && let Err(error) = assembler.add(batch)
        {
            turn.assembler = Err(error);
        }
        turn.next += 1;
        self.turn_ended.notify_all();
        turn.assembler.is_ok()
    }
}
