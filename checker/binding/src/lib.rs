#[pyo3::pymodule]
mod _native {}
