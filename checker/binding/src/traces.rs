//! The native half of `durcut.checker._traces`.

use std::fs::File;
use std::io::Cursor;
use std::path::PathBuf;

use durcut::trace::{self, Input, Layer, Side};
use durcut::{Options, ReadError};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::{Source, in_background};

pub fn sniff(source: Option<Source>) -> Result<Input<'static>, ReadError> {
    match source {
        None => Ok(Input::of(std::io::stdin())),
        Some(Source::Bytes(bytes)) => Ok(Input::of(Cursor::new(bytes))),
        Some(Source::Path(path)) => Input::open(&path)
            .map_err(|error| ReadError::Invalid { line: 0, cause: error.to_string() }),
    }
}

/// The report of `check` on a trace, as JSON.
pub fn undecidable(input: Input, options: &Options) -> Result<String, ReadError> {
    let (report, advice) = trace::undecidable(input, options)?;
    let mut report = json!(report);
    report["undecided"]["advice"] = advice.into();
    Ok(report.to_string())
}

/// Is it a trace of another tool?
#[pyfunction]
pub fn needs_import(py: Python, source: Option<Source>) -> PyResult<bool> {
    in_background(py, Options::default(), None, move |_| Ok(sniff(source)?.is_foreign()))
}

#[pyfunction]
pub fn trace_stats(
    py: Python,
    source: Option<Source>,
    device: Option<String>,
    points: usize,
    progress: Option<Bound<PyAny>>,
) -> PyResult<String> {
    let stats = in_background(py, Options::default(), progress, move |options| {
        trace::stats(sniff(source)?, device, points, &options.monitor)
    })?;
    Ok(serde_json::to_string(&stats).expect("plain data"))
}

/// Writes all lines but the header to `body`.
#[pyfunction]
pub fn export_trace(
    py: Python,
    source: Option<Source>,
    device: Option<String>,
    body: PathBuf,
    progress: Option<Bound<PyAny>>,
) -> PyResult<String> {
    let body = File::create(body)?;
    let exported = in_background(py, Options::default(), progress, move |options| {
        trace::export(sniff(source)?, device, body, &options.monitor)
    })??;
    Ok(json!(exported).to_string())
}

#[derive(FromPyObject)]
pub struct Known {
    above_device: Option<String>,
    below_devices: Vec<String>,
    shift: Option<i64>,
    same_file: bool,
    same_machine: bool,
}

/// The comparison, or `{"error": [is it below, line, cause]}`.
#[pyfunction]
pub fn compare_traces(
    py: Python,
    above: Option<Source>,
    below: Option<Source>,
    known: Known,
) -> PyResult<String> {
    let Known { above_device, below_devices, shift, same_file, same_machine } = known;
    let layer = Layer { above_device, below_devices, shift, same_file, same_machine };
    let answer: Value = in_background(py, Options::default(), None, move |options| {
        let compare = || {
            let above = sniff(above).map_err(|error| (Side::Above, error))?;
            let below = sniff(below).map_err(|error| (Side::Below, error))?;
            trace::compare(above, below, &layer, &options.monitor)
        };
        match compare() {
            Ok(comparison) => Ok(json!(comparison)),
            Err((side, ReadError::Invalid { line, cause })) => {
                Ok(json!({"error": [side == Side::Below, line, cause]}))
            }
            Err((_, other)) => Err(other),
        }
    })?;
    Ok(answer.to_string())
}
