//! Histories of either kind, against a built-in model or one in Python.

use std::time::Instant;

use durcut::general::{self, Builtin, Datum};
use durcut::{Input, Options, ReadError};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::{Source, in_background, open, options, python_model, traces};

/// Whether it is a general one, the report, and the listing if that was asked for.
type Answer = (bool, String, Option<String>);

fn json(data: &impl serde::Serialize) -> String {
    serde_json::to_string(data).expect("a report is plain data")
}

fn mismatch(cause: &str) -> ReadError {
    ReadError::Invalid { line: 0, cause: cause.into() }
}

fn input(source: Option<Source>, options: &Options) -> Result<Input<'_>, ReadError> {
    Input::open(open(source).map_err(|error| mismatch(&error.to_string()))?, options)
}

/// A history that does not fit in memory is undecided, not an error.
fn read(input: Input, options: &Options) -> Result<Result<general::History, String>, ReadError> {
    if input.is_general() == Some(false) {
        return Err(mismatch(
            "this is a block history, not a Jepsen history; it takes a block model, and its initial value is in its header",
        ));
    }
    match input.general(options) {
        Err(limit @ (ReadError::TooLarge { .. } | ReadError::Cancelled)) => {
            Ok(Err(limit.to_string()))
        }
        other => other.map(Ok),
    }
}

fn answer(
    mut report: general::Report,
    history: Option<&general::History>,
    read_seconds: f64,
) -> Answer {
    report.read_seconds = read_seconds;
    (true, json(&report), history.map(|history| json(&report.listing(history))))
}

/// Raises `ValueError` unless `text` is one value in EDN or JSON.
#[pyfunction]
pub fn require_value(text: &str) -> PyResult<()> {
    text.parse::<Datum>().map(drop).map_err(PyValueError::new_err)
}

/// Unless it must be `general`, the content decides which kind of history it is.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python's arguments")]
pub fn check_builtin(
    py: Python,
    source: Option<Source>,
    general: bool,
    model: Option<&str>,
    initial: Option<&str>,
    listing: bool,
    timeout: Option<f64>,
    memory: Option<usize>,
    progress: Option<Bound<PyAny>>,
) -> PyResult<Answer> {
    let model: Option<Builtin> =
        model.map(str::parse).transpose().map_err(PyValueError::new_err)?;
    let initial = initial.unwrap_or("nil").to_owned();
    require_value(&initial)?;
    in_background(py, options(None, timeout, memory)?, progress, move |options| {
        let start = Instant::now();
        let file = traces::sniff(source)?;
        if !general && file.is_trace() {
            return Ok((false, traces::undecidable(file, options)?, None));
        }
        let input = Input::open(file.into_bytes(), options)?;
        if !general && input.is_general() != Some(true) {
            return Ok((false, json(&durcut::check_input(input, options)?), None));
        }
        let history = read(input, options)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(match history {
            Ok(history) => {
                let model = model.map_or_else(|| Builtin::fitting(&history), Ok)?;
                let initial = history.value(&initial).map_err(|cause| mismatch(&cause))?;
                let report = model.check(&history, &initial, options)?;
                answer(report, listing.then_some(&history), seconds)
            }
            Err(limit) => {
                let name = model.map_or("any model", Builtin::name);
                answer(general::Report::undecided(name, limit), None, seconds)
            }
        })
    })
}

/// The search runs on this thread, so that the model can be debugged and interrupted.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python's arguments")]
pub fn check_custom(
    py: Python,
    source: Option<Source>,
    adaptor: Bound<PyAny>,
    initial: Option<&str>,
    listing: bool,
    timeout: Option<f64>,
    memory: Option<usize>,
    progress: Option<Bound<PyAny>>,
) -> PyResult<Answer> {
    let name = adaptor.getattr("name")?.extract::<String>()?;
    let start = Instant::now();
    let history =
        in_background(py, options(None, timeout, memory)?, progress.clone(), |options| {
            read(input(source, options)?, options)
        })?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(match history {
        Ok(history) => {
            let options = options(None, timeout, memory)?;
            let initial = initial.map(|text| history.value(text)).transpose();
            let initial = initial.map_err(PyValueError::new_err)?;
            let report =
                python_model::check(&history, &adaptor, &name, initial, &options, progress)?;
            answer(report, listing.then_some(&history), seconds)
        }
        Err(limit) => answer(general::Report::undecided(&name, limit), None, seconds),
    })
}
