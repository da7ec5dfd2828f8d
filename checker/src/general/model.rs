//! What the search needs to know about an object, and what it finds out.

use std::hash::Hash;

/// A sequential specification.
pub trait Model: Sync {
    type State: Clone + Eq + Hash + Send;
    /// A call with its result, if that is known. Equal operations must behave alike.
    type Op: Eq + Hash + Sync;

    /// Whether parts may be searched on other threads than the caller's.
    const PARALLEL: bool = true;

    fn initial(&self) -> Self::State;

    /// Pushes each state that `op` can leave: none if it cannot happen in `state`, and several if
    /// the object is nondeterministic.
    fn step(&self, state: &Self::State, op: &Self::Op, next: &mut Vec<Self::State>);

    /// Operations in different parts never affect each other, and each part starts at `initial`.
    fn part(&self, _op: &Self::Op) -> u64 {
        0
    }

    /// A promise that `op` changes no state in which it can happen. It saves much of the search.
    fn is_read_only(&self, _op: &Self::Op) -> bool {
        false
    }

    /// A hint to try other states first. It cannot change a verdict.
    fn is_unlikely(&self, _state: &Self::State) -> bool {
        false
    }

    /// The bytes that a state owns on the heap, for the memory limit.
    fn heap_bytes(&self, _state: &Self::State) -> usize {
        0
    }

    /// The bytes that the model itself has come to hold, if it remembers anything.
    fn footprint(&self) -> usize {
        0
    }
}

/// One call. Operations whose times touch are concurrent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation<Op> {
    pub op: Op,
    pub invoked: u64,
    /// `None` if the outcome is unknown: it may take effect at any later time, or never.
    pub returned: Option<u64>,
}

/// An operation in an order, by its index in the history, and the state that it left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed<State> {
    pub operation: usize,
    pub state: State,
}

/// How far a part that is not linearizable can be explained.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeadEnd<State> {
    /// No order holds this operation and all that returned before it.
    pub stuck: usize,
    /// The order that gets past the most responses, and of those the longest.
    pub order: Vec<Placed<State>>,
    /// False if the search for that order was cut short. The verdict is certain all the same.
    pub is_longest: bool,
    /// What real time allows after `order`: complete operations by response, then one of each kind
    /// of unknown outcome.
    pub next: Vec<usize>,
}

#[derive(Clone, Debug)]
pub enum Outcome<State> {
    /// An order for each part.
    Linearizable(Vec<Vec<Placed<State>>>),
    /// At least one. Hard parts are left open once the verdict is certain.
    Violation(Vec<DeadEnd<State>>),
    /// Names the limit.
    Undecided(String),
}
