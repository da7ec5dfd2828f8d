//! Lines, words and numbers.

use std::io::Read;

use crate::ReadError;
use crate::read::decode::Stream;
use crate::trace::Summary;
use crate::trace::output::Output;
use crate::values::quote;

const MAX_LINE: usize = 16 << 20;
const PIECE: u64 = 128 << 10;

/// Calls `parse` on each line that is no blank and no comment, trimmed, and with its number.
/// A last line that has no line end and does not parse was cut off.
pub(super) fn each_line(
    mut text: Stream,
    output: &mut Output,
    mut parse: impl FnMut(&[u8], u64, &mut Output) -> Result<(), String>,
) -> Result<(), ReadError> {
    let mut one = |line: &[u8], number, output: &mut Output| match line.trim_ascii() {
        [] | [b'#', ..] | [0x1a] => Ok(()),
        line => parse(line, number, output),
    };
    let (mut buffer, mut number, mut after_return) = (Vec::new(), 1, false);
    let error = |number: u64, cause: String| ReadError::Invalid {
        line: number.try_into().unwrap_or(u32::MAX),
        cause,
    };
    loop {
        let old = buffer.len();
        let read = text.by_ref().take(PIECE).read_to_end(&mut buffer);
        if read.map_err(|cause| error(number, cause.to_string()))? == 0 {
            break;
        }
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[old..]).map(|end| old + end) {
            if !(after_return && start == end && buffer[end] == b'\n') {
                one(&buffer[start..end], number, output).map_err(|cause| error(number, cause))?;
                number += 1;
            }
            (start, after_return) = (end + 1, buffer[end] == b'\r');
        }
        buffer.drain(..start);
        if buffer.len() > MAX_LINE {
            let cause = format!("the line is longer than the limit of {} MiB", MAX_LINE >> 20);
            return Err(error(number, cause));
        }
    }
    // A crash can leave zeroes where data never arrived.
    if buffer.ends_with(&[0]) || one(&buffer, number, output).is_err() {
        cut_off(number, &mut output.summary);
    }
    Ok(())
}

fn cut_off(line: u64, summary: &mut Summary) {
    summary.cut_short(format!("line {line} is cut off, and was dropped"));
}

/// What is left of a line.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    /// Empty at the end of the line.
    #[inline]
    pub fn next(&mut self) -> &'a [u8] {
        let rest = self.0.trim_ascii_start();
        let len = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        self.0 = &rest[len..];
        &rest[..len]
    }

    pub fn last(&mut self) -> &'a [u8] {
        let rest = self.0.trim_ascii_end();
        let start = rest.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
        self.0 = &rest[..start];
        &rest[start..]
    }

    #[inline]
    pub fn number(&mut self, what: &str) -> Result<u64, String> {
        let word = self.next();
        decimal(word).ok_or_else(|| expected(what, word))
    }
}

#[inline]
pub(super) fn decimal(word: &[u8]) -> Option<u64> {
    in_base(word, 10)
}

#[inline]
pub(super) fn in_base(word: &[u8], base: u32) -> Option<u64> {
    word.first()?;
    word.iter().try_fold(0u64, |number, &digit| {
        number.checked_mul(base.into())?.checked_add(char::from(digit).to_digit(base)?.into())
    })
}

/// Seconds with up to nine decimals, in nanoseconds.
pub(super) fn nanoseconds(word: &[u8]) -> Option<u64> {
    let (whole, fraction) = split(word, b'.')?;
    let scale = 10u64.pow(9usize.checked_sub(fraction.len())? as u32);
    decimal(whole)?.checked_mul(1_000_000_000)?.checked_add(decimal(fraction)? * scale)
}

#[inline]
pub(super) fn split(word: &[u8], at: u8) -> Option<(&[u8], &[u8])> {
    let len = word.iter().position(|&byte| byte == at)?;
    Some((&word[..len], &word[len + 1..]))
}

#[cold]
pub(super) fn expected(what: &str, found: &[u8]) -> String {
    match found {
        [] => format!("expected {what}, found the end of the line"),
        _ => format!("expected {what}, found {}", quote(&String::from_utf8_lossy(found))),
    }
}
