//! A model in Python. `_adaptor.py` numbers its states and operations, so the search sees only
//! integers, and Python is asked about each pair of them once.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use durcut::Options;
use durcut::general::{self, Datum, Ending, Explain, History, Model, Part, Placed, Report};
use foldhash::HashMap;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyTuple};
use smallvec::SmallVec;

/// Steps between looks at Ctrl-C, the progress and the size of the states.
const PULSE: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Op {
    number: u32,
    is_read_only: bool,
}

struct Shared<'a> {
    adaptor: Py<PyAny>,
    progress: Option<Py<PyAny>>,
    options: &'a Options,
    memo: Mutex<Memo>,
}

struct Memo {
    successors: HashMap<(u32, u32), SmallVec<[u32; 4]>>,
    python_bytes: usize,
    steps: u32,
    reported: Instant,
    /// The first exception. It cancels the search, whose result is then thrown away.
    error: Option<PyErr>,
}

impl Shared<'_> {
    fn memo(&self) -> MutexGuard<'_, Memo> {
        self.memo.lock().expect("only one thread searches")
    }

    fn ask<T>(
        &self,
        memo: &mut Memo,
        call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>,
    ) -> Option<T> {
        if memo.error.is_some() {
            return None;
        }
        let answer = Python::attach(|py| call(self.adaptor.bind(py)));
        let fail = |error| {
            memo.error = Some(error);
            self.options.monitor.cancel();
        };
        answer.map_err(fail).ok()
    }

    fn pulse(&self, memo: &mut Memo) {
        let is_due = memo.reported.elapsed() >= Duration::from_millis(100);
        if is_due {
            memo.reported = Instant::now();
        }
        self.ask(memo, |adaptor| {
            let py = adaptor.py();
            if let Some(progress) = self.progress.as_ref().filter(|_| is_due) {
                let (_, done, total) = self.options.monitor.progress();
                progress.call1(py, ("checking", done, total))?;
            }
            py.check_signals()
        });
    }
}

struct InPython<'a> {
    shared: &'a Shared<'a>,
    ops: Vec<Op>,
}

impl Model for InPython<'_> {
    type State = u32;
    type Op = Op;

    const PARALLEL: bool = false;

    fn initial(&self) -> u32 {
        0
    }

    fn step(&self, &state: &u32, op: &Op, next: &mut Vec<u32>) {
        let (shared, memo) = (self.shared, &mut *self.shared.memo());
        memo.steps = memo.steps.wrapping_add(1);
        if memo.steps % PULSE == 0 {
            shared.pulse(memo);
        }
        if let Some(known) = memo.successors.get(&(state, op.number)) {
            return next.extend(known);
        }
        let answer = shared.ask(memo, |adaptor| {
            let step = pyo3::intern!(adaptor.py(), "step");
            adaptor.call_method1(step, (state, op.number))?.extract::<(Vec<u32>, usize)>()
        });
        if let Some((states, bytes)) = answer {
            next.extend(&states);
            memo.python_bytes = bytes;
            memo.successors.insert((state, op.number), SmallVec::from_slice(&states));
        }
    }

    fn is_read_only(&self, op: &Op) -> bool {
        op.is_read_only
    }

    fn footprint(&self) -> usize {
        let memo = self.shared.memo();
        memo.python_bytes + memo.successors.capacity() * 40
    }
}

impl Explain for InPython<'_> {
    fn state(&self, order: &[Placed<u32>]) -> String {
        let state = order.last().map_or(0, |placed| placed.state);
        let describe =
            |adaptor: &Bound<PyAny>| adaptor.call_method1("describe", (state,))?.extract();
        self.shared.ask(&mut self.shared.memo(), describe).unwrap_or_default()
    }

    fn objection(&self, order: &[Placed<u32>], operation: usize) -> Option<String> {
        let mut next = Vec::new();
        self.step(&order.last().map_or(0, |placed| placed.state), &self.ops[operation], &mut next);
        next.is_empty().then(|| format!("impossible in the state {}", self.state(order)))
    }
}

pub fn check(
    history: &History,
    adaptor: &Bound<PyAny>,
    name: &str,
    initial: Option<Datum>,
    options: &Options,
    progress: Option<Bound<PyAny>>,
) -> PyResult<Report> {
    let convert = |datum: &Datum| to_python(datum, adaptor);
    match &initial {
        Some(initial) => adaptor.call_method1("start", (convert(initial)?,))?,
        None => adaptor.call_method0("start")?,
    };
    let needs_process = adaptor.getattr("needs_process")?.is_truthy()?;
    let memo = Memo {
        successors: HashMap::default(),
        python_bytes: 0,
        steps: 0,
        reported: Instant::now(),
        error: None,
    };
    let shared = Shared {
        adaptor: adaptor.clone().unbind(),
        progress: progress.map(Bound::unbind),
        options,
        memo: Mutex::new(memo),
    };
    let (mut known, mut parts) = (HashMap::default(), Vec::new());
    for (index, call) in history.calls().iter().enumerate() {
        let result = match &call.ending {
            Ending::Failed => continue,
            Ending::Ok(result) => Some(result),
            Ending::Unknown => None,
        };
        let process = needs_process.then_some(&call.process);
        let meaning = (&call.f, &call.key, &call.input, result, process);
        let (op, part) = if let Some(&found) = known.get(&meaning) {
            found
        } else {
            let optional = |datum: Option<&Datum>| convert(datum.unwrap_or(&Datum::Nil));
            let fields = (
                call.invoked.line,
                &*call.f,
                optional(call.key.as_ref())?,
                convert(&call.input)?,
                result.is_some(),
                optional(result)?,
                optional(process)?,
            );
            let (number, is_read_only, part, key): (u32, bool, usize, Option<String>) =
                adaptor.call_method1("add", fields)?.extract()?;
            if part == parts.len() {
                parts.push(Part::new(key, InPython { shared: &shared, ops: Vec::new() }));
            }
            *known.entry(meaning).or_insert((Op { number, is_read_only }, part))
        };
        parts[part].push(index, call, op);
        parts[part].model.ops.push(op);
    }
    let report = general::check(history, name, &parts, options);
    let error = shared.memo().error.take();
    error.map_or(Ok(report), Err)
}

/// Every value is hashable, so that it can be part of a state.
fn to_python<'py>(datum: &Datum, adaptor: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = adaptor.py();
    let convert = |datum| to_python(datum, adaptor);
    match datum {
        Datum::Nil => py.None().into_bound_py_any(py),
        Datum::Bool(value) => value.into_bound_py_any(py),
        Datum::Int(value) => value.into_bound_py_any(py),
        Datum::Number(text) => adaptor.call_method1("number", (&**text,)),
        Datum::Text(text) | Datum::Keyword(text) | Datum::Symbol(text) => {
            (&**text).into_bound_py_any(py)
        }
        Datum::List(items) => {
            let items = items.iter().map(convert).collect::<PyResult<Vec<_>>>()?;
            Ok(PyTuple::new(py, items)?.into_any())
        }
        Datum::Set(items) => {
            let items = items.iter().map(convert).collect::<PyResult<Vec<_>>>()?;
            Ok(PyFrozenSet::new(py, items)?.into_any())
        }
        Datum::Map(entries) => {
            let pairs = entries.iter().map(|(key, value)| Ok((convert(key)?, convert(value)?)));
            adaptor.call_method1("mapping", (pairs.collect::<PyResult<Vec<_>>>()?,))
        }
        Datum::Tagged(tagged) => (&*tagged.0, convert(&tagged.1)?).into_bound_py_any(py),
    }
}
