//! Block contents, numbered so that equal strings compare as equal integers.

use std::hint::black_box;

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

/// Strings start at multiples of this, so that a `Value` can name a place in 16 GiB.
const ALIGN: usize = size_of::<u32>();

/// The hash only finds candidates: the bytes are always compared, so no collision can hide a loss.
///
/// The table is not a library's because nearly every look-up misses the cache, and `prepare` needs
/// to know where each will land.
#[derive(Default)]
pub(crate) struct Values {
    /// Linear probing from the hash's top bits, so that growing is one sequential pass.
    table: Vec<Slot>,
    len: usize,
    /// Each string after its length. A `Value` is its place here.
    text: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    value: Value,
}

const VACANT: Slot = Slot { hash: 0, value: Value::ANY };

impl Values {
    /// Keeps places, here and in `History::lists`, within 32 bits.
    pub const MAX_BYTES: u64 = 15 << 30;

    /// Makes room for these values, and draws what interning them will touch into the cache. The
    /// loads here do not wait for each other, as they would in `intern`.
    pub fn prepare(&mut self, hashes: &[u32]) {
        let needed = 2 * (self.len + hashes.len()) + 1;
        if self.table.len() < needed {
            let old = std::mem::replace(&mut self.table, vec![VACANT; needed.next_power_of_two()]);
            for slot in old.into_iter().filter(|slot| slot.value != Value::ANY) {
                let at = self.probe(slot.hash, |_| false);
                self.table[at] = slot;
            }
        }
        black_box(hashes.iter().fold(0, |sum, &hash| sum ^ self.table[self.home(hash)].hash));
        let places = hashes.iter().map(|&hash| self.table[self.probe(hash, |_| true)].value);
        let places: Vec<Value> = places.collect();
        let first_byte = |&Value(place)| self.text.get((place as usize).saturating_mul(ALIGN));
        black_box(places.iter().filter_map(first_byte).fold(0, |sum, byte| sum ^ byte));
    }

    /// `prepare` must have been given the hash.
    #[inline]
    pub fn intern(&mut self, bytes: &[u8], hash: u32) -> Value {
        let at = self.probe(hash, |value| self.bytes(value) == bytes);
        if self.table[at].value == Value::ANY {
            self.table[at] = Slot { hash, value: Value((self.text.len() / ALIGN) as u32) };
            self.len += 1;
            let end = (self.text.len() + ALIGN + bytes.len()).next_multiple_of(ALIGN);
            self.text.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            self.text.extend_from_slice(bytes);
            self.text.resize(end, 0);
        }
        self.table[at].value
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.table.len() as u64) >> 32) as usize
    }

    /// The slot that holds the value, or the vacant one where it belongs.
    #[inline(always)]
    fn probe(&self, hash: u32, is_it: impl Fn(Value) -> bool) -> usize {
        let mut at = self.home(hash);
        loop {
            let slot = self.table[at];
            if slot.value == Value::ANY || slot.hash == hash && is_it(slot.value) {
                return at;
            }
            at = (at + 1) & (self.table.len() - 1);
        }
    }

    #[inline(always)]
    fn bytes(&self, Value(place): Value) -> &[u8] {
        let entry = &self.text[place as usize * ALIGN..];
        let (len, bytes) = entry.split_first_chunk().expect("a length comes first");
        &bytes[..u32::from_le_bytes(*len) as usize]
    }

    pub fn text(&self, value: Value) -> &str {
        str::from_utf8(self.bytes(value)).expect("the parsers only pass on UTF-8")
    }

    /// Frees the table once no more values will be added.
    pub fn seal(&mut self) {
        self.table = Vec::new();
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&self.table[..]) + self.text.len()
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
