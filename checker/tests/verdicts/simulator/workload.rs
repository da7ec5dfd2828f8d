//! What a simulated run looks like. The fields are also the options of `examples/generate.rs`.

use clap::{Parser, ValueEnum};

use super::Fault;

/// Writes the history of a simulated disk with a volatile write cache.
#[derive(Clone, Debug, Parser)]
pub struct Workload {
    /// The same seed and options give the same history.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How many requests to issue.
    #[arg(long, default_value_t = 1000)]
    pub requests: u64,
    /// The size of the disk.
    #[arg(long, default_value_t = 65_536, value_parser = positive)]
    pub blocks: u64,
    /// The most requests in flight at once.
    #[arg(long, default_value_t = 32, value_parser = positive)]
    pub depth: u64,
    /// The chance that a free slot in the queue is filled at the next step.
    #[arg(long, default_value_t = 1.0, value_parser = chance)]
    pub load: f64,
    /// How many crashes, at random moments. A planted fault may add one.
    #[arg(long, default_value_t = 0)]
    pub crashes: u64,
    /// Draw from this many values, instead of writing a new one each time.
    #[arg(long, value_parser = positive)]
    pub values: Option<u64>,
    /// The most blocks in one request.
    #[arg(long, default_value_t = 1, value_parser = positive)]
    pub max_count: u64,
    /// The share of requests that are flushes.
    #[arg(long, default_value_t = 0.01, value_parser = chance)]
    pub flush: f64,
    /// The share of the other requests that are reads.
    #[arg(long, default_value_t = 0.5, value_parser = chance)]
    pub read: f64,
    /// The share of writes that carry FUA.
    #[arg(long, default_value_t = 0.0, value_parser = chance)]
    pub fua: f64,
    /// The share of writes that carry preflush.
    #[arg(long, default_value_t = 0.0, value_parser = chance)]
    pub preflush: f64,
    /// The share of writes that are discards.
    #[arg(long, default_value_t = 0.0, value_parser = chance)]
    pub discard: f64,
    /// The share of reads and writes that are logged without their data.
    #[arg(long, default_value_t = 0.0, value_parser = chance)]
    pub valueless: f64,
    /// The share of requests that fail.
    #[arg(long, default_value_t = 0.0, value_parser = chance)]
    pub fail: f64,
    /// Start from random contents, and leave them out of the header.
    #[arg(long)]
    pub unknown_initial: bool,
    /// What the disk keeps across a crash.
    #[arg(long, value_enum, default_value_t = Promise::Strict)]
    pub promise: Promise,
    /// Break the promise once, half way through.
    #[arg(long, value_enum)]
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Promise {
    /// Consistent under all three models.
    Strict,
    /// May lose a complete preflush write, which only the `linux` model allows.
    Linux,
}

impl Default for Workload {
    fn default() -> Self {
        Self::parse_from(["generate"])
    }
}

fn positive(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&n| n > 0).ok_or("expected a whole number, 1 or more")
}

fn chance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("expected a number from 0 to 1")
}
