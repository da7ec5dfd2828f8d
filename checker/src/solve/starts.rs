//! What one era hands to the next.

use smallvec::SmallVec;

use crate::op::{Op, early_reads, eras};
use crate::values::Value;

/// The values that a block may start an era with, for one choice of the earlier cuts and of the
/// initial value. `durable-cut` picks among them afresh in each era; in the other models there is
/// only one. Values that no later read wants are left out, so it may be empty. Sorted.
pub(super) type Start = SmallVec<[Value; 4]>;

/// One `Start` for each choice that is still possible.
#[derive(Clone, Default)]
pub(super) struct Starts {
    pub choices: Vec<Start>,
    len_when_tidy: usize,
}

impl Starts {
    pub fn reset(&mut self, initial: Option<Value>, demand: &Demand) {
        self.clear();
        match initial {
            Some(value) => self.choices.push(Start::from_slice(&[value])),
            None => {
                self.choices.extend(demand.0.iter().map(|&(value, _)| Start::from_slice(&[value])))
            }
        }
        self.add(&[]);
    }

    pub fn clear(&mut self) {
        self.choices.clear();
        self.len_when_tidy = 0;
    }

    /// Adds a choice, merging it with the last one if either holds the other.
    #[inline]
    pub fn add(&mut self, values: &[Value]) {
        let holds_all = |start: &[Value], part: &[Value]| {
            part.iter().all(|value| start.binary_search(value).is_ok())
        };
        if self.choices.last().is_some_and(|last| holds_all(last, values)) {
            return;
        }
        let mut start = Start::from_slice(values);
        if start.len() > 1 {
            start.sort_unstable();
            start.dedup();
            start.shrink_to_fit();
        }
        self.choices.pop_if(|last| holds_all(&start, last));
        self.choices.push(start);
    }

    pub fn has_grown(&self) -> bool {
        self.choices.len() > 2 * self.len_when_tidy + 16
    }

    /// Leaves only what matters after `era`, in a form that can be compared.
    pub fn tidy(&mut self, era: usize, demand: &Demand) {
        for start in &mut self.choices {
            start.retain(|value| demand.wants(*value, era));
        }
        self.choices.sort_unstable();
        self.choices.dedup();
        if self.choices.len() > 1 && self.choices[0].is_empty() {
            self.choices.remove(0);
        }
        self.len_when_tidy = self.choices.len();
    }

    pub fn footprint(&self) -> usize {
        self.choices.iter().map(|start| size_of::<Start>() + size_of_val(&start[..])).sum()
    }
}

/// The values that a block's reads may want from an earlier era, each with the last era that does.
#[derive(Default)]
pub(super) struct Demand(Vec<(Value, usize)>, usize);

impl Demand {
    pub fn load(&mut self, ops: &[Op]) {
        self.0.clear();
        for read in eras(ops).flat_map(early_reads) {
            match self.0.last_mut() {
                Some((value, era)) if *value == read.value => *era = read.era(),
                _ => self.0.push((read.value, read.era())),
            }
        }
        self.1 = self.0.last().map_or(0, |&(_, era)| era);
        self.0.sort_unstable_by_key(|&(value, era)| (value, std::cmp::Reverse(era)));
        self.0.dedup_by_key(|&mut (value, _)| value);
    }

    /// Could a read in a later era see `value`, if it survives `era`?
    #[inline]
    pub fn wants(&self, value: Value, era: usize) -> bool {
        let last =
            |value| self.0.binary_search_by_key(&value, |&(value, _)| value).map(|at| self.0[at].1);
        self.continues_after(era)
            && (value == Value::ANY || last(value).is_ok_and(|last| last > era))
    }

    pub fn continues_after(&self, era: usize) -> bool {
        self.1 > era
    }
}
