//! What `check` says of a trace.

use std::time::Instant;

use super::{Format, Input, What};
use crate::history::IMPORTED;
use crate::{Model, Options, ReadError, Report, Undecided};

/// The report on a trace, and what would decide it. It is read through, for its faults.
pub fn undecidable(input: Input, options: &Options) -> Result<(Report, &'static str), ReadError> {
    let start = Instant::now();
    let mut report = crate::check::undecided(options.model.unwrap_or(Model::Linux));
    let summary = super::read(input, &options.monitor, &mut |event, _| {
        report.tested.requests += usize::from(matches!(event.what, What::Start(..)));
    })?;
    let (lacks, advice) = if summary.origin.is_write_log() {
        let advice = "`durcut check LOG --image DISK` judges the disk that a crash left, given the \
                      log as it was recorded";
        ("has no reads, so it cannot show what the disk kept", advice)
    } else {
        let advice = "`durcut probe` or `durcut record` takes a history with data, and \
                      `durcut compare` finds the flushes that a layer drops";
        ("has no data, so it cannot show what a read returned", advice)
    };
    let title = summary.origin.title();
    let reason = match summary.format {
        Format::History if summary.origin == Format::History => IMPORTED.into(),
        Format::History => format!("this was imported from {title}, which {lacks}"),
        _ => format!("{title} {lacks}"),
    };
    report.undecided = Some(Undecided { block: None, reason });
    report.warnings = summary.warnings;
    if summary.devices.len() > 1 {
        let count = summary.devices.len();
        report.warnings.push(format!("the trace has {count} devices; `durcut stats` lists them"));
    }
    report.read_seconds = start.elapsed().as_secs_f64();
    Ok((report, advice))
}
