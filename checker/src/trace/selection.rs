//! Which of a trace's devices the user means.

use super::event::Event;
use super::output::invalid;
use super::summary::Summary;
use crate::ReadError;
use crate::values::quote;

const MOST_LISTED: usize = 12;

/// With no names, it takes every device.
pub(super) struct Selection<'a> {
    names: &'a [String],
    chosen: Vec<bool>,
}

impl<'a> Selection<'a> {
    pub fn new(names: &'a [String]) -> Self {
        Selection { names, chosen: Vec::new() }
    }

    pub fn has(&mut self, event: &Event, summary: &Summary) -> bool {
        for device in &summary.devices[self.chosen.len()..] {
            self.chosen.push(self.takes(device));
        }
        self.chosen[event.device]
    }

    pub fn takes(&self, device: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| means(name, device))
    }

    pub fn require_known(&self, summary: &Summary) -> Result<(), ReadError> {
        let is_known = |name| summary.devices.iter().any(|device| means(name, device));
        match self.names.iter().find(|name| !is_known(name)) {
            Some(name) => {
                Err(invalid(format!("no device is {}; {}", quote(name), devices(summary))))
            }
            None => Ok(()),
        }
    }

    /// Several devices must not be taken for one. `option` is how to name one.
    pub fn require_choice(&self, summary: &Summary, option: &str) -> Result<(), ReadError> {
        if self.names.is_empty() && summary.devices.len() > 1 {
            return Err(invalid(format!("{}; choose one with {option}", devices(summary))));
        }
        self.require_known(summary)
    }
}

/// blkparse writes `8,0`, and lsblk `8:0`.
fn means(name: &str, device: &str) -> bool {
    name == device || name.replace(':', ",") == device
}

fn devices(summary: &Summary) -> String {
    let count = summary.devices.len();
    let names: Vec<_> =
        summary.devices.iter().take(MOST_LISTED).map(|d| format!("{d:?}")).collect();
    let more = if count > MOST_LISTED { ", ..." } else { "" };
    match count {
        0 => "the trace has no request".into(),
        1 => format!("the trace has just {}", names[0]),
        _ => format!("the trace has {count} devices: {}{more}", names.join(", ")),
    }
}
