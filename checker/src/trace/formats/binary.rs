//! Reads fixed pieces of a stream, which may end in the middle of one.

use std::io::{BufRead, BufReader};

use crate::read::decode::Stream;

pub(super) struct Bytes<'a> {
    stream: BufReader<Stream<'a>>,
    pub position: u64,
}

impl<'a> Bytes<'a> {
    pub fn new(stream: Stream<'a>) -> Self {
        Bytes { stream: BufReader::with_capacity(64 << 10, stream), position: 0 }
    }

    /// False if the stream ends first.
    pub fn fill(&mut self, piece: &mut [u8]) -> Result<bool, String> {
        let mut filled = 0;
        self.pass(piece.len() as u64, |bytes| {
            piece[filled..][..bytes.len()].copy_from_slice(bytes);
            filled += bytes.len();
        })
    }

    /// False if the stream ends first.
    pub fn skip(&mut self, len: u64) -> Result<bool, String> {
        self.pass(len, |_| {})
    }

    /// Reads to the end, and says whether that was all zeroes.
    pub fn rest_is_zero(&mut self) -> Result<bool, String> {
        let mut is_zero = true;
        self.pass(u64::MAX, |bytes| is_zero &= bytes.iter().all(|&byte| byte == 0))?;
        Ok(is_zero)
    }

    #[inline]
    fn pass(&mut self, mut len: u64, mut take: impl FnMut(&[u8])) -> Result<bool, String> {
        while len > 0 {
            let buffer = self.stream.fill_buf().map_err(|error| error.to_string())?;
            let step = len.min(buffer.len() as u64);
            if step == 0 {
                return Ok(false);
            }
            take(&buffer[..step as usize]);
            self.stream.consume(step as usize);
            self.position += step;
            len -= step;
        }
        Ok(true)
    }
}
