//! How many operations an order has taken from each pool.

/// Where a pool's count is kept.
#[derive(Clone, Copy)]
enum Place {
    /// The pool never runs out.
    Nowhere,
    /// It has one member.
    Bit(u32),
    Word(u32),
}

/// Tallies of equal length, end to end: first the words of bits, then the counters. Number 0 is
/// that of an order that has used nothing.
pub(super) struct Tallies {
    places: Vec<Place>,
    bit_words: usize,
    width: usize,
    words: Vec<u32>,
}

impl Tallies {
    /// Takes the size of each pool, or `None` for one that is not to be counted.
    pub fn new(sizes: impl Iterator<Item = Option<usize>>) -> Tallies {
        let (mut bits, mut counters) = (0..u32::MAX, 0..u32::MAX);
        let place = |size| match size {
            None => Some(Place::Nowhere),
            Some(1) => bits.next().map(Place::Bit),
            Some(_) => counters.next().map(Place::Word),
        };
        let places = sizes.filter_map(place).collect();
        let bit_words = bits.start.div_ceil(32) as usize;
        let width = bit_words + counters.start as usize;
        Tallies { places, bit_words, width, words: vec![0; width] }
    }

    fn get(&self, tally: u32) -> &[u32] {
        &self.words[tally as usize * self.width..][..self.width]
    }

    pub fn used(&self, tally: u32, pool: usize) -> u32 {
        match self.places[pool] {
            Place::Nowhere => 0,
            Place::Bit(bit) => self.get(tally)[bit as usize / 32] >> (bit % 32) & 1,
            Place::Word(word) => self.get(tally)[self.bit_words + word as usize],
        }
    }

    /// The tally with one more from `pool`.
    pub fn add(&mut self, tally: u32, pool: usize) -> u32 {
        let (word, one) = match self.places[pool] {
            Place::Nowhere => return tally,
            Place::Bit(bit) => (bit as usize / 32, 1 << (bit % 32)),
            Place::Word(word) => (self.bit_words + word as usize, 1),
        };
        let (from, to) = (tally as usize * self.width, self.words.len());
        self.words.extend_from_within(from..from + self.width);
        self.words[to + word] += one;
        (to / self.width) as u32
    }

    /// Frees the newest tally.
    pub fn forget(&mut self, tally: u32) {
        self.words.truncate(tally as usize * self.width);
    }

    /// Has `one` used no more of any pool than `other`?
    pub fn is_within(&self, one: u32, other: u32) -> bool {
        one == other || {
            let (bits, counts) = self.get(one).split_at(self.bit_words);
            let (other_bits, other_counts) = self.get(other).split_at(self.bit_words);
            counts.iter().zip(other_counts).all(|(one, other)| one <= other)
                && bits.iter().zip(other_bits).rev().all(|(one, other)| one & !other == 0)
        }
    }

    pub fn footprint(&self) -> usize {
        self.words.capacity() * size_of::<u32>()
    }
}
