//! A history's requests as columns, for drawing.

mod cut;

use std::fmt::Write;

use crate::history::{Data, Request, Verb};
use crate::op::flag;
use crate::values::{Value, quote};
use crate::{History, Model};
use cut::Share;

/// One row for each request, in order of invocation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Table {
    pub invoked: Vec<u32>,
    /// The line of the `ok` or `fail`, or `u32::MAX`.
    pub ended: Vec<u32>,
    pub first_block: Vec<u64>,
    pub last_block: Vec<u64>,
    /// 0 for a read, 1 for a write, 2 for a discard, 3 for a flush.
    pub verbs: Vec<u8>,
    /// A sum of the constants below.
    pub marks: Vec<u8>,
    /// A few words for each request, and a line feed.
    pub labels: String,
    pub crashes: Vec<u32>,
    /// For each era, where its last complete flush was invoked, or 0.
    pub flushed: Vec<u32>,
}

impl Table {
    pub const FLUSHES: u8 = 1;
    pub const FAILED: u8 = 2;
    pub const IN_CUT: u8 = 4;
    /// In the cut on some of its blocks only.
    pub const PARTLY_IN_CUT: u8 = 8;

    /// The cut is the least that `model`, or else the header's, allows. The last era is cut as if
    /// a crash ended it.
    pub fn new(history: &History, model: Option<Model>) -> Table {
        let model = model.or(history.model).unwrap_or_default();
        let mut table = Table { crashes: history.crashes.clone(), ..Table::default() };
        let mut rest = &history.requests[..];
        for &crash in history.crashes.iter().chain(&[u32::MAX]) {
            let era;
            (era, rest) = rest.split_at(rest.partition_point(|request| request.invoked < crash));
            table.flushed.push(cut::last_flush(era));
            for (request, share) in era.iter().zip(cut::least(era, model)) {
                table.push(request, share);
                label(&mut table.labels, request, history);
            }
        }
        table
    }

    fn push(&mut self, request: &Request, share: Share) {
        self.invoked.push(request.invoked);
        self.ended.push(request.ended);
        self.first_block.push(request.block);
        self.last_block.push(last_block(request));
        self.verbs.push(match request.verb {
            Verb::Read => 0,
            Verb::Write => 1,
            Verb::Discard => 2,
            Verb::Flush => 3,
        });
        let marks = [
            (request.flags & flag::PREFLUSH != 0, Table::FLUSHES),
            (request.failed, Table::FAILED),
            (share == Share::All, Table::IN_CUT),
            (share == Share::Part, Table::PARTLY_IN_CUT),
        ];
        self.marks.push(marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark).sum());
    }
}

fn last_block(request: &Request) -> u64 {
    request.block + request.count.saturating_sub(1)
}

fn label(text: &mut String, request: &Request, history: &History) {
    let (verb, link) = match request.verb {
        Verb::Flush => return text.push_str("flush\n"),
        Verb::Read => ("read", '→'),
        Verb::Write => ("write", '←'),
        Verb::Discard => ("discard", ' '),
    };
    for (flag, name) in [(flag::PREFLUSH, "PREFLUSH "), (flag::FUA, "FUA ")] {
        if request.flags & flag != 0 {
            text.push_str(name);
        }
    }
    _ = write!(text, "{verb} {}", request.block);
    if request.count > 1 {
        _ = write!(text, "–{}", last_block(request));
    }
    let (value, more) = match request.data {
        Data::Same(value) => (value, ""),
        Data::Each(at) => (history.lists[at as usize], if request.count > 1 { ", …" } else { "" }),
    };
    if value != Value::ANY {
        _ = write!(text, " {link} {}{more}", quote(history.values.text(value)));
    }
    text.push('\n');
}
