//! Block contents, numbered so that equal strings compare as equal integers.

use hashbrown::HashTable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value(u32);

impl Value {
    /// Written, a wildcard that matches every read. Read, no information.
    pub const ANY: Value = Value(u32::MAX);

    /// May a read return `read` while the block holds this?
    pub fn explains(self, read: Value) -> bool {
        self == read || self == Value::ANY
    }
}

/// The hash only finds candidates: the bytes are always compared, so no collision can hide a loss.
#[derive(Default)]
pub(crate) struct Values {
    table: HashTable<(u32, Value)>,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Values {
    pub fn intern(&mut self, bytes: &[u8], hash: u32) -> Value {
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let same = |&(other, value): &(u32, Value)| other == hash && self.bytes(value) == bytes;
        if let Some(&(_, value)) = self.table.find(spread(hash), same) {
            return value;
        }
        let value = Value(self.ends.len() as u32);
        self.text.extend_from_slice(bytes);
        self.ends.push(self.text.len());
        self.table.insert_unique(spread(hash), (hash, value), |&(hash, _)| spread(hash));
        value
    }

    fn bytes(&self, Value(index): Value) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.text[start..self.ends[index as usize]]
    }

    pub fn text(&self, value: Value) -> &str {
        str::from_utf8(self.bytes(value)).expect("the parsers only pass on UTF-8")
    }

    /// Frees the index once no more values will be added.
    pub fn seal(&mut self) {
        self.table = HashTable::new();
    }

    pub fn footprint(&self) -> usize {
        self.table.allocation_size() + self.text.len() + size_of_val(&self.ends[..])
    }
}

/// A user's text, made short and safe to print in a message.
pub(crate) fn quote(text: &str) -> String {
    const LONGEST: usize = 40;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
