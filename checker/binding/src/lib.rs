//! The native half of `durcut.checker`. Reports cross as JSON; `_api.py` gives them their types.

mod general;
mod python_model;
mod table;
mod traces;
mod write_log;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use durcut::{History, Monitor, Options, Phase, ReadError};
use pyo3::exceptions::{PyException, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

pyo3::create_exception!(_native, Invalid, PyException, "Its arguments are the line and the cause.");
pyo3::create_exception!(_native, NoCertificate, PyException, "Its argument is the reason.");

#[derive(FromPyObject)]
enum Source {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

/// Opening can block, on a named pipe, so it happens on the checking thread too.
fn open(source: Option<Source>) -> std::io::Result<Box<dyn Read + Send>> {
    Ok(match source {
        None => Box::new(std::io::stdin()),
        Some(Source::Bytes(bytes)) => Box::new(Cursor::new(bytes)),
        Some(Source::Path(path)) => Box::new(File::open(path)?),
    })
}

/// Checks a file, some bytes, or for `None` the standard input. A Jepsen history gets no report.
#[pyfunction]
fn check(
    py: Python,
    source: Option<Source>,
    model: Option<&str>,
    timeout: Option<f64>,
    memory: Option<usize>,
    progress: Option<Bound<PyAny>>,
) -> PyResult<Option<String>> {
    in_background(py, options(model, timeout, memory)?, progress, move |options| {
        let file = traces::sniff(source)?;
        if file.is_trace() {
            return traces::undecidable(file, options).map(Some);
        }
        let input = durcut::Input::open(file.into_bytes(), options)?;
        let report =
            (input.is_general() != Some(true)).then(|| durcut::check_input(input, options));
        Ok(report.transpose()?.map(|report| serde_json::to_string(&report).expect("plain data")))
    })
}

/// The certificate of a consistent history.
#[pyfunction]
fn certificate(
    py: Python,
    source: PyBackedBytes,
    model: Option<&str>,
    timeout: Option<f64>,
    memory: Option<usize>,
) -> PyResult<String> {
    let found = in_background(py, options(model, timeout, memory)?, None, move |options| {
        Ok(durcut::certificate(&History::read(&source[..], options)?, options))
    })?;
    found.map_err(|reason| NoCertificate::new_err(reason.to_string()))
}

/// A history's bytes, decompressed and in UTF-8.
#[pyfunction]
fn plain_text(py: Python, source: PyBackedBytes) -> PyResult<Bound<PyBytes>> {
    Ok(PyBytes::new(py, &py.detach(|| durcut::plain_text(&source[..]))?))
}

fn options(model: Option<&str>, timeout: Option<f64>, memory: Option<usize>) -> PyResult<Options> {
    let defaults = Options::default();
    let seconds = |timeout| Duration::try_from_secs_f64(timeout).unwrap_or(Duration::MAX);
    Ok(Options {
        model: model.map(str::parse).transpose().map_err(PyValueError::new_err)?,
        timeout: timeout.map_or(defaults.timeout, seconds),
        memory: memory.unwrap_or(defaults.memory),
        ..defaults
    })
}

fn in_background<T: Send + 'static>(
    py: Python,
    options: Options,
    progress: Option<Bound<PyAny>>,
    work: impl FnOnce(&Options) -> Result<T, ReadError> + Send + 'static,
) -> PyResult<T> {
    let monitor = CancelOnDrop(Arc::clone(&options.monitor));
    let (sender, receiver) = mpsc::channel();
    // Nobody listens after an interrupt.
    std::thread::Builder::new().spawn(move || _ = sender.send(work(&options)))?;

    // This thread stays free for Ctrl-C and for progress, even while the other waits for input.
    let receiver = Mutex::new(receiver);
    let wait = || {
        receiver.lock().expect("only this thread locks it").recv_timeout(Duration::from_millis(100))
    };
    loop {
        match py.detach(wait) {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(ReadError::Invalid { line, cause })) => {
                return Err(Invalid::new_err((line, cause)));
            }
            Ok(Err(other)) => return Err(PyRuntimeError::new_err(other.to_string())),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the checker stopped on an internal error"));
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
        }
        if let Some(progress) = &progress {
            let (phase, done, total) = monitor.0.progress();
            let phase = match phase {
                Phase::Reading => "reading",
                Phase::Explaining => "explaining",
                _ => "checking",
            };
            progress.call1((phase, done, total))?;
        }
    }
}

struct CancelOnDrop(Arc<Monitor>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::general::{check_builtin, check_custom, require_value};
    #[pymodule_export]
    use super::table::table;
    #[pymodule_export]
    use super::traces::{compare_traces, export_trace, needs_import, trace_stats};
    #[pymodule_export]
    use super::write_log::{decompress, read_write_log};
    #[pymodule_export]
    use super::{Invalid, NoCertificate, certificate, check, plain_text};
}
