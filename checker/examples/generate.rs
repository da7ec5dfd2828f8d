//! Writes the history of a simulated disk to standard output, for benchmarks and experiments.
//!
//! ```text
//! cargo build --release -p durcut --example generate
//! generate=target/release/examples/generate
//!
//! $generate --requests 1000000 > wide.jsonl      # 65,536 blocks, depth 32, unique values
//! $generate --requests 1000000 --blocks 1 > one-block.jsonl
//! $generate --requests 1000000 --crashes 1000 --fua 0.05 --preflush 0.02 > crashes.jsonl
//! $generate --requests 1000000 --crashes 1000 --fault lost-flushed-write > violation.jsonl
//! $generate --blocks 8 --depth 4 --values 3 --max-count 4 --discard 0.1 --fail 0.05 > messy.jsonl
//! ```
//!
//! `--help` lists every option. With `--fault`, the block and lines of the violation go to
//! standard error, as one JSON object.

#[path = "../tests/verdicts/event.rs"]
mod event;
#[expect(dead_code, reason = "only the tests read the tally")]
#[path = "../tests/verdicts/simulator/mod.rs"]
mod simulator;

use std::io::{self, BufWriter, Write};

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use simulator::{Planted, Workload, simulate};

fn main() -> io::Result<()> {
    let workload = Workload::parse();
    if workload.fault.is_some_and(|fault| fault.blocks_needed() > workload.blocks) {
        Workload::command()
            .error(ErrorKind::ArgumentConflict, "this fault needs more blocks")
            .exit();
    }

    let mut output = BufWriter::with_capacity(1 << 20, io::stdout().lock());
    let mut written = Ok(());
    let truth = simulate(&workload, &mut |event| {
        if written.is_ok() {
            written = writeln!(output, "{event}");
        }
    });
    written?;
    if let Some(Planted { block, lines }) = truth.planted {
        eprintln!("{}", serde_json::json!({ "block": block, "lines": lines }));
    }
    output.flush()
}
