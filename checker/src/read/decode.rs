//! Undoes compression and text encodings, which it recognises by content.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Monitor;

pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Enough for `xz -9`, and as much as zstd allows by default.
const DECODER_MEMORY: u64 = 128 << 20;

/// The input as UTF-8 with line feeds.
pub(super) fn text<'a>(
    input: impl Read + Send + 'a,
    monitor: &'a Monitor,
) -> io::Result<Stream<'a>> {
    let plain = decompress(Box::new(Counted(input, monitor)))?;
    let (head, stream) = peek(transcode(plain)?, 4096)?;
    let only_returns =
        head.trim_ascii_end().windows(2).any(|pair| pair == b"\r{") && !head.contains(&b'\n');
    Ok(if only_returns { Box::new(ReturnsAsFeeds(stream)) } else { stream })
}

fn peek(mut stream: Stream, len: u64) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::new();
    stream.by_ref().take(len).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

pub(crate) fn decompress(stream: Stream) -> io::Result<Stream> {
    let (head, stream) = peek(stream, 6)?;
    Ok(match head[..] {
        [0x1f, 0x8b, ..] => Box::new(Named("gzip", flate2::read::MultiGzDecoder::new(stream))),
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            use liblzma::stream::{CONCATENATED, Stream};
            let decoder = Stream::new_stream_decoder(DECODER_MEMORY, CONCATENATED)?;
            Box::new(Named("xz", liblzma::read::XzDecoder::new_stream(stream, decoder)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Named("zstd", zstd::Decoder::new(stream)?))
        }
        [b'P', b'K', 3, 4, ..] | [b'B', b'Z', b'h', ..] | [4, 0x22, 0x4d, 0x18, ..] => {
            return Err(io::Error::other(
                "this is a zip, bzip2 or lz4 file; unpack it first (gzip, xz and zstd are read as they are)",
            ));
        }
        _ => stream,
    })
}

pub(crate) fn transcode(stream: Stream) -> io::Result<Stream> {
    let (head, mut stream) = peek(stream, 4)?;
    let encoding = match head[..] {
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => {
            return Err(io::Error::other("this is UTF-32; save it as UTF-8 or UTF-16"));
        }
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f] => UTF_16BE,
        [0xef, 0xbb, 0xbf, ..] => {
            stream.read_exact(&mut [0; 3])?;
            return Ok(stream);
        }
        _ => return Ok(stream),
    };
    Ok(Box::new(
        DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(stream),
    ))
}

struct Counted<'a, R>(R, &'a Monitor);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1.advance(len))
    }
}

/// Says in a decoder's errors which format it is.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| {
            let cause = format!(
                "the {} data is damaged or cut short ({error}); unpack it to check what is left",
                self.0
            );
            io::Error::new(error.kind(), cause)
        })
    }
}

struct ReturnsAsFeeds<R>(R);

impl<R: Read> Read for ReturnsAsFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        buffer[..len].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(len)
    }
}
