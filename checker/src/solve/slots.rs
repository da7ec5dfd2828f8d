//! Sets of operations in flight. Each operation holds a slot, and a set is a bit for each slot.

pub(super) trait Slots: Clone + Ord + AsRef<[u64]> + AsMut<[u64]> {
    fn empty(slots: usize) -> Self;

    #[inline(always)]
    fn contains(&self, slot: usize) -> bool {
        self.as_ref()[slot / 64] >> (slot % 64) & 1 != 0
    }

    #[inline(always)]
    fn insert(&mut self, slot: usize) {
        self.as_mut()[slot / 64] |= 1 << (slot % 64);
    }

    #[inline(always)]
    fn remove(&mut self, slot: usize) {
        self.as_mut()[slot / 64] &= !(1 << (slot % 64));
    }

    #[inline(always)]
    fn insert_common(&mut self, a: &Self, b: &Self) {
        for ((word, a), b) in self.as_mut().iter_mut().zip(a.as_ref()).zip(b.as_ref()) {
            *word |= a & b;
        }
    }

    #[inline(always)]
    fn is_subset(&self, other: &Self) -> bool {
        self.as_ref().iter().zip(other.as_ref()).all(|(a, b)| a & !b == 0)
    }

    #[inline(always)]
    fn count(&self) -> u32 {
        self.as_ref().iter().map(|word| word.count_ones()).sum()
    }

    fn members(&self) -> impl Iterator<Item = usize> {
        self.as_ref().iter().enumerate().flat_map(|(index, &word)| {
            let nonzero = |word: u64| (word != 0).then_some(word);
            std::iter::successors(nonzero(word), move |word| nonzero(word & (word - 1)))
                .map(move |word| index * 64 + word.trailing_zeros() as usize)
        })
    }
}

impl<const WORDS: usize> Slots for [u64; WORDS] {
    fn empty(_: usize) -> Self {
        [0; WORDS]
    }
}

impl Slots for Vec<u64> {
    fn empty(slots: usize) -> Self {
        vec![0; slots.div_ceil(64)]
    }
}
