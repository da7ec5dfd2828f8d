//! From a trace to a history.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::output::invalid;
use super::selection::Selection;
use super::{Event, Format, Input, Op, Outcome, Request, Summary, What};
use crate::{Monitor, ReadError};

#[derive(Debug, Serialize)]
pub struct Exported {
    /// The first line. It comes last, since it lists what the trace was found to lack.
    pub header: String,
    pub requests: u64,
    pub summary: Summary,
}

/// Writes the lines that follow the header. The inner error is `body`'s.
pub fn export(
    input: Input,
    device: Option<String>,
    body: impl Write,
    monitor: &Arc<Monitor>,
) -> Result<io::Result<Exported>, ReadError> {
    if input.format == Some(Format::History) {
        return Err(invalid("this is a history already"));
    }
    let mut selection = Selection::new(device.as_slice());
    let mut body = BufWriter::with_capacity(1 << 18, body);
    let mut lines = Lines::default();
    let mut written = Ok(());
    let summary = super::read(input, monitor, &mut |event, summary| {
        if written.is_ok() && selection.has(event, summary) {
            written = body.write_all(lines.of(event, summary));
        }
    })?;
    selection.require_choice(&summary, "--device")?;
    let imported = json!({
        "format": summary.origin,
        "device": summary.devices.iter().find(|device| selection.takes(device)),
        "lossy": summary.lossy,
        "truncated": summary.truncated,
        "warnings": summary.warnings,
        "start": summary.start,
        "to_wall_clock": summary.to_wall_clock,
        "last_marks": lines.marks,
    });
    let size = summary.block_size;
    let header =
        format!(r#"{{"durcut":1,"block_size":{size},"model":"linux","imported":{imported}}}"#);
    let exported = Exported { header, requests: lines.requests, summary };
    Ok(written.and_then(|()| body.flush()).map(|()| exported))
}

#[derive(Default)]
struct Lines {
    line: Vec<u8>,
    /// A history has no line for a mark, so the next request carries it.
    marks: Vec<String>,
    requests: u64,
}

impl Lines {
    fn of(&mut self, event: &Event, summary: &Summary) -> &[u8] {
        self.line.clear();
        match event.what {
            What::Start(id, request) => {
                self.requests += 1;
                self.number(r#"{"type":"invoke","id":"#, id);
                self.request(request, summary.block_size);
            }
            What::End(id, _, Outcome::Ok) => self.number(r#"{"type":"ok","id":"#, id),
            What::End(id, _, Outcome::Failed) => self.number(r#"{"type":"fail","id":"#, id),
            What::End(id, _, Outcome::Requeued) => {
                self.requests -= 1;
                self.number(r#"{"type":"fail","requeued":true,"id":"#, id);
            }
            What::End(_, _, Outcome::Unknown) => return &[],
            What::Crash => self.text(r#"{"type":"crash""#),
            What::Mark(mark) => {
                self.marks.push(mark.into());
                return &[];
            }
        }
        if let (Some(time), Some(start)) = (event.at.time, summary.start) {
            self.number(r#","time":"#, time.saturating_sub(start));
        }
        self.text("}\n");
        &self.line
    }

    fn request(&mut self, request: Request, block_size: u64) {
        self.text(match request.op {
            Op::Read => r#","op":"read""#,
            Op::Write => r#","op":"write""#,
            Op::Zero => r#","op":"write","zeroes":true"#,
            Op::Discard => r#","op":"discard""#,
            Op::Flush => r#","op":"flush""#,
        });
        if request.op != Op::Flush {
            let block = request.offset / block_size;
            let count = request.end().div_ceil(block_size) - block;
            self.number(r#","block":"#, block);
            self.number(r#","count":"#, count);
            if !(request.offset | request.length).is_multiple_of(block_size) {
                self.number(r#","offset":"#, request.offset);
                self.number(r#","bytes":"#, request.length);
            }
            self.text(match (request.preflush, request.fua) {
                (false, false) => "",
                (false, true) => r#","flags":["fua"]"#,
                (true, false) => r#","flags":["preflush"]"#,
                (true, true) => r#","flags":["preflush","fua"]"#,
            });
        }
        if !self.marks.is_empty() {
            let marks = json!(std::mem::take(&mut self.marks));
            self.text(&format!(r#","marks":{marks}"#));
        }
    }

    fn text(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, key: &str, number: u64) {
        self.text(key);
        serde_json::to_writer(&mut self.line, &number).expect("a vector takes all");
    }
}
