//! A history's requests, as packed columns.

use durcut::{History, Table};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::{in_background, options};

/// The columns of `durcut::Table` by name. Numbers are in this machine's byte order.
#[pyfunction]
pub fn table<'py>(
    py: Python<'py>,
    source: PyBackedBytes,
    model: Option<&str>,
    memory: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let table = in_background(py, options(model, None, memory)?, None, move |options| {
        Ok(Table::new(&History::read(&source[..], options)?, options.model))
    })?;
    let columns = PyDict::new(py);
    let add = |name, bytes: Vec<u8>| columns.set_item(name, PyBytes::new(py, &bytes));
    let lines = |column: Vec<u32>| column.into_iter().flat_map(u32::to_ne_bytes).collect();
    let blocks = |column: Vec<u64>| column.into_iter().flat_map(u64::to_ne_bytes).collect();
    add("invoked", lines(table.invoked))?;
    add("ended", lines(table.ended))?;
    add("first_block", blocks(table.first_block))?;
    add("last_block", blocks(table.last_block))?;
    add("verbs", table.verbs)?;
    add("marks", table.marks)?;
    add("labels", table.labels.into_bytes())?;
    add("crashes", lines(table.crashes))?;
    add("flushed", lines(table.flushed))?;
    Ok(columns)
}
