//! Checks a Jepsen history with the crate alone, as `bench/porcupine/jepsen` does with Porcupine.
//!
//! ```text
//! jepsen MODEL FILE RUNS MEMORY_BYTES
//! ```
//!
//! It prints one JSON object, with the median times of `RUNS` checks and its own peak memory.

use std::error::Error;
use std::fs::{self, File};
use std::time::{Duration, Instant};

use durcut::general::{Builtin, Datum};
use durcut::{Input, Options, Verdict};

unsafe extern "C" {
    /// The processor time of all threads, in microseconds.
    safe fn clock() -> std::ffi::c_long;
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, file, runs, memory] = &arguments[..] else {
        return Err("usage: jepsen MODEL FILE RUNS MEMORY_BYTES".into());
    };
    let model: Builtin = model.parse()?;
    let (memory, timeout) = (memory.parse()?, Duration::MAX);
    let options = Options { memory, timeout, ..Options::default() };
    let history = Input::open(File::open(file)?, &options)?.general(&options)?;
    let (mut verdict, mut wall, mut cpu) = (Verdict::Undecided, Vec::new(), Vec::new());
    for _ in 0..runs.parse::<usize>()?.max(1) {
        let (start, used) = (Instant::now(), clock());
        verdict = model.check(&history, &Datum::Nil, &options)?.verdict;
        wall.push(start.elapsed().as_secs_f64());
        cpu.push((clock() - used) as f64 / 1e6);
    }
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let report = serde_json::json!({
        "verdict": verdict,
        "check_seconds": median(wall),
        "cpu_seconds": median(cpu),
        "peak_bytes": peak.ok_or("no VmHWM")?.trim().parse::<u64>()? * 1024,
    });
    println!("{report}");
    Ok(())
}
