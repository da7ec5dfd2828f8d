//! Write logs and compressed disk images, for `durcut.checker._write_log`.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use durcut::write_log::WriteLog;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

type Entry = (u64, u64, u64, u64, u64, Option<Vec<u8>>);
type Log = (u64, Vec<Entry>, Option<String>, bool);

/// The sector size, the entries, why they stop short, and whether uncounted ones follow.
#[pyfunction]
pub fn read_write_log(py: Python, path: PathBuf) -> PyResult<Log> {
    let mut log = WriteLog::open(File::open(path)?)?;
    let (mut entries, mut truncated) = (Vec::new(), None);
    for entry in &mut log {
        py.check_signals()?;
        match entry {
            Ok(e) => entries.push((e.number, e.offset, e.length, e.flags, e.data_offset, e.mark)),
            Err(cause) => truncated = Some(cause.to_string()),
        }
    }
    Ok((log.sector_size(), entries, truncated, log.has_uncounted_entries()))
}

/// Passes a file's bytes to `write`, decompressed. All that precedes an error is passed first.
#[pyfunction]
pub fn decompress(py: Python, path: PathBuf, write: Bound<PyAny>) -> PyResult<()> {
    const CHUNK: u64 = 1 << 16;
    let mut input = durcut::decompressed(File::open(path)?)?;
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        let read = input.by_ref().take(CHUNK).read_to_end(&mut chunk);
        write.call1((PyBytes::new(py, &chunk),))?;
        if read? == 0 {
            return Ok(());
        }
    }
}
