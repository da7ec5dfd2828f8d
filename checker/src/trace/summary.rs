//! What reading a trace finds out about the trace itself.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Blktrace,
    Blkparse,
    DmLogWrites,
    Blklogwrites,
    /// One of the two above, which share a layout.
    LogWrites,
    NbdkitLog,
    FioIolog,
    History,
}

impl Format {
    /// What `At::place` counts.
    pub fn place(self) -> &'static str {
        match self {
            Format::Blktrace => "event",
            _ if self.is_write_log() => "entry",
            _ => "line",
        }
    }

    pub fn is_write_log(self) -> bool {
        matches!(self, Format::DmLogWrites | Format::Blklogwrites | Format::LogWrites)
    }

    /// Does it say both when a request started and when it ended?
    pub fn has_intervals(self) -> bool {
        !self.is_write_log() && self != Format::FioIolog
    }

    pub fn title(self) -> &'static str {
        match self {
            Format::Blktrace => "a blktrace",
            Format::Blkparse => "the output of blkparse",
            Format::DmLogWrites => "a dm-log-writes log",
            Format::Blklogwrites => "a blklogwrites log",
            Format::LogWrites => "a log of writes",
            Format::NbdkitLog => "nbdkit's log",
            Format::FioIolog => "a fio iolog",
            Format::History => "a history",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub format: Format,
    /// The format that it was recorded in. It differs from `format` for an imported history.
    pub origin: Format,
    /// The files that were read beside the one that was named.
    pub other_files: Vec<String>,
    pub devices: Vec<String>,
    /// How many records the trace holds, of use to us or not.
    pub events: u64,
    pub block_size: u64,
    /// Events are missing from the middle.
    pub lossy: bool,
    /// Events are missing from the end.
    pub truncated: bool,
    pub warnings: Vec<String>,
    /// The time of the first event.
    pub start: Option<u64>,
    /// What `import` has taken off each time.
    pub subtracted: u64,
    /// When it is known to have been recording, if that is longer than its requests show.
    pub recording: Option<(u64, u64)>,
    /// What turns a time, as it was recorded, into nanoseconds since 1970.
    pub to_wall_clock: Option<i64>,
}

impl Summary {
    pub(super) fn new(format: Format) -> Summary {
        Summary {
            format,
            origin: format,
            other_files: Vec::new(),
            devices: Vec::new(),
            events: 0,
            block_size: 512,
            lossy: false,
            truncated: false,
            warnings: Vec::new(),
            start: None,
            subtracted: 0,
            recording: None,
            to_wall_clock: None,
        }
    }

    pub(super) fn was_recording(&mut self, time: u64) {
        let (first, last) = self.recording.unwrap_or((time, time));
        self.recording = Some((first.min(time), last.max(time)));
    }

    pub(crate) fn lost(&mut self, warning: String) {
        self.lossy = true;
        self.warnings.push(warning);
    }

    pub(crate) fn cut_short(&mut self, warning: String) {
        self.truncated = true;
        self.warnings.push(warning);
    }
}

/// How often something happened, and where first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub count: u64,
    pub first: Option<u64>,
}

impl Tally {
    pub(super) fn add(&mut self, count: u64, place: u64) {
        if count > 0 {
            self.count = self.count.saturating_add(count);
            self.first = Some(self.first.map_or(place, |first| first.min(place)));
        }
    }

    /// "`what`: 3, the first at line 7", if there is any.
    pub(super) fn tell(&self, what: &str, format: Format) -> Option<String> {
        let which = if self.count == 1 { "" } else { " the first" };
        Some(format!("{what}: {},{which} at {} {}", self.count, format.place(), self.first?))
    }
}
