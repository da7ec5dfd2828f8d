//! blktrace writes `NAME.blktrace.CPU` for each processor. A user may have compressed them since.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

const SUFFIXES: [&str; 5] = ["", ".gz", ".xz", ".zst", ".zstd"];

/// The name, the processor and the suffix.
fn parts(path: &Path) -> Option<(&[u8], u64, &[u8])> {
    const MIDDLE: &[u8] = b".blktrace.";
    let file = path.file_name()?.as_encoded_bytes();
    let (name, rest) = file.split_at(memchr::memmem::rfind(file, MIDDLE)?);
    let rest = &rest[MIDDLE.len()..];
    let (digits, suffix) = rest.split_at(rest.iter().take_while(|b| b.is_ascii_digit()).count());
    let is_known = SUFFIXES.iter().any(|known| known.as_bytes() == suffix);
    Some((name, super::text::decimal(digits).filter(|_| is_known)?, suffix))
}

pub(in crate::trace) fn is_one(path: &Path) -> bool {
    parts(path).is_some()
}

pub(in crate::trace) fn first_of(name: &Path) -> Option<PathBuf> {
    let with = |suffix| {
        let mut path = name.as_os_str().to_owned();
        path.push(format!(".blktrace.0{suffix}"));
        PathBuf::from(path)
    };
    SUFFIXES.into_iter().map(with).find(|path| path.is_file())
}

/// One file for each processor, `path` among them. Empty if `path` is not named as one.
pub(super) fn fellows(path: &Path) -> io::Result<BTreeMap<u64, PathBuf>> {
    let mut files = BTreeMap::new();
    let Some((name, cpu, suffix)) = parts(path) else { return Ok(files) };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    for entry in folder.unwrap_or(Path::new(".")).read_dir()? {
        let other = path.with_file_name(entry?.file_name());
        if let Some((other_name, other_cpu, other_suffix)) = parts(&other)
            && other_name == name
            && (other_suffix == suffix || !files.contains_key(&other_cpu))
        {
            files.insert(other_cpu, other);
        }
    }
    files.insert(cpu, path.to_owned());
    Ok(files)
}
