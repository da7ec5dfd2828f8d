//! One reader for each format, and what they share.

mod binary;
pub(super) mod blkparse;
pub(super) mod blktrace;
pub(super) mod fio;
mod kernel;
pub(super) mod log_writes;
pub(super) mod nbdkit;
pub(super) mod per_cpu;
mod sequence;
mod text;
