//! A best-first search for an order. `docs/linearizability.md` argues why its cuts lose none.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;
use std::mem::take;

use foldhash::HashMap;

use super::layout::{Layout, NONE, Window, flip, has};
use super::usage::Tallies;
use crate::general::{DeadEnd, Model, Placed};
use crate::options::{Budget, Stop};

/// All that the future of an order depends on, and how the order came about.
struct Node<State> {
    state: State,
    /// The first complete operation, by response, that is not placed. Those after it that are
    /// placed are in flight at its response, and their slots are in `Search::slots`.
    due: u32,
    tally: u32,
    parent: u32,
    /// A complete operation, or past those a pool.
    via: u32,
    complete_placed: u32,
    unknown_placed: u32,
    /// The next complete operation to try after it, or `POOLS`, or `CLOSED`.
    cursor: u32,
    same_hash: u32,
}

const POOLS: u32 = u32::MAX - 1;
const CLOSED: u32 = u32::MAX;

/// Work between looks at the clock and the memory. A unit is about one step of the model.
const PULSE: u64 = 256;

pub(super) enum Progress {
    Found,
    Exhausted,
    Paused,
}

pub(super) struct Search<'a, M: Model> {
    model: &'a M,
    layout: &'a Layout<'a, M::Op>,
    window: Window,
    nodes: Vec<Node<M::State>>,
    /// `words` for each node.
    slots: Vec<u64>,
    words: usize,
    tallies: Tallies,
    by_hash: HashMap<u32, u32>,
    open: BinaryHeap<(i64, u32)>,
    /// How many complete operations it is worth to save one of unknown outcome.
    thrift: i64,
    best: u32,
    state_bytes: usize,
    pub work: u64,
    // Buffers, kept between calls.
    draft: Vec<u64>,
    choices: Vec<u32>,
    reads: Vec<u32>,
    successors: Vec<M::State>,
    unchanged: Vec<M::State>,
    kind_seen: Vec<u64>,
}

impl<'a, M: Model> Search<'a, M> {
    /// A pool that is not `counted` never runs out, so an order found may not be real.
    pub fn new(
        model: &'a M,
        layout: &'a Layout<'a, M::Op>,
        counted: impl Fn(usize) -> bool,
    ) -> Self {
        let sizes = layout.pools.iter().enumerate();
        let words = layout.slots.div_ceil(64);
        let mut search = Search {
            model,
            layout,
            window: Window::new(layout),
            nodes: Vec::new(),
            slots: Vec::new(),
            words,
            tallies: Tallies::new(
                sizes.map(|(at, pool)| counted(at).then_some(pool.members.len())),
            ),
            by_hash: HashMap::default(),
            open: BinaryHeap::new(),
            thrift: 2 * layout.slots as i64,
            best: 0,
            state_bytes: 0,
            work: 0,
            draft: vec![0; words],
            choices: Vec::new(),
            reads: Vec::new(),
            successors: Vec::new(),
            unchanged: Vec::new(),
            kind_seen: vec![0; layout.kinds],
        };
        let state = model.initial();
        let due = search.settle(0, &state);
        search.insert(Node {
            state,
            due,
            tally: 0,
            parent: NONE,
            via: NONE,
            complete_placed: search.reads.len() as u32,
            unknown_placed: 0,
            cursor: 0,
            same_hash: NONE,
        });
        search
    }

    /// Goes on until its `work` reaches `until`.
    pub fn run(&mut self, until: u64, budget: Budget) -> Result<Progress, Stop> {
        let mut pulse = self.work + PULSE;
        while self.reached() < self.layout.complete.len() {
            if self.work >= pulse {
                budget.check()?;
                // The next doubling of the largest table must fit too.
                let needed = (self.footprint() + self.model.footprint()) / 2 * 3;
                if needed > budget.memory || self.nodes.len() > POOLS as usize / 2 {
                    return Err(Stop::Memory);
                }
                if self.work >= until {
                    return Ok(Progress::Paused);
                }
                pulse = self.work + PULSE;
            }
            self.work += 1;
            let Some(&(_, id)) = self.open.peek() else { return Ok(Progress::Exhausted) };
            let cursor = self.nodes[id as usize].cursor;
            match cursor {
                CLOSED => _ = self.open.pop(),
                POOLS => {
                    self.open.pop();
                    self.try_pools(id);
                }
                _ if self.try_next_complete(id) => {}
                _ => {
                    self.open.pop();
                    if !self.layout.pools.is_empty() {
                        self.nodes[id as usize].cursor = POOLS;
                        self.open.push((self.priority(id) - self.thrift, id));
                    }
                }
            }
        }
        Ok(Progress::Found)
    }

    /// How many responses the best order so far gets past.
    pub fn reached(&self) -> usize {
        self.nodes[self.best as usize].due as usize
    }

    pub fn footprint(&self) -> usize {
        self.nodes.capacity() * size_of::<Node<M::State>>()
            + self.slots.capacity() * size_of::<u64>()
            + self.by_hash.capacity() * 11
            + self.open.capacity() * size_of::<(i64, u32)>()
            + self.tallies.footprint()
            + self.state_bytes
    }

    fn priority(&self, id: u32) -> i64 {
        let node = &self.nodes[id as usize];
        let doubts = node.unknown_placed + u32::from(self.model.is_unlikely(&node.state));
        i64::from(node.complete_placed) - self.thrift * i64::from(doubts)
    }

    fn slots_of(&self, id: u32) -> std::ops::Range<usize> {
        id as usize * self.words..(id as usize + 1) * self.words
    }

    /// Tries the complete operations that can come next, most urgent first, until one leads to a
    /// new node.
    fn try_next_complete(&mut self, id: u32) -> bool {
        let Node { due, cursor, .. } = self.nodes[id as usize];
        let (layout, mut choices) = (self.layout, take(&mut self.choices));
        let open = self.window.open(layout, due, &self.slots[id as usize * self.words..]);
        choices.clear();
        choices.extend(open.filter(|&at| !layout.complete[at as usize].is_read_only));
        choices.sort_unstable();
        self.work += 1 + layout.slots as u64 / 8;
        let visit = self.work;
        let found = choices.iter().any(|&at| {
            let one = &layout.complete[at as usize];
            // Of equal operations, the one that responds first can always go first.
            let is_first =
                std::mem::replace(&mut self.kind_seen[one.kind as usize], visit) != visit;
            is_first && at >= cursor && {
                self.nodes[id as usize].cursor = at + 1;
                self.extend(id, at, one.op)
            }
        });
        self.choices = choices;
        found
    }

    fn try_pools(&mut self, id: u32) {
        let Node { due, tally, .. } = self.nodes[id as usize];
        let layout = self.layout;
        let now = layout.complete[due as usize].returned;
        let invoked = layout.pools.partition_point(|pool| pool.members[0].0 <= now);
        self.work += invoked as u64 / 8;
        for (at, pool) in layout.pools[..invoked].iter().enumerate() {
            if pool.member(self.tallies.used(tally, at), now).is_some() {
                self.extend(id, (layout.complete.len() + at) as u32, pool.op);
            }
        }
    }

    /// Adds the nodes that one more operation leads to. False if none is new.
    fn extend(&mut self, parent: u32, via: u32, op: &M::Op) -> bool {
        let mut successors = take(&mut self.successors);
        self.model.step(&self.nodes[parent as usize].state, op, &mut successors);
        self.work += 1;
        let pool = (via as usize).checked_sub(self.layout.complete.len());
        let mut any_new = false;
        for state in successors.drain(..) {
            let from = &self.nodes[parent as usize];
            if pool.is_some() && state == from.state {
                continue;
            }
            let Node { tally: old_tally, complete_placed, unknown_placed, .. } = *from;
            let due = self.follow(parent, via, &state);
            let tally = pool.map_or(old_tally, |pool| self.tallies.add(old_tally, pool));
            let is_new = self.insert(Node {
                state,
                due,
                tally,
                parent,
                via,
                complete_placed: complete_placed
                    + u32::from(pool.is_none())
                    + self.reads.len() as u32,
                unknown_placed: unknown_placed + u32::from(pool.is_some()),
                cursor: 0,
                same_hash: NONE,
            });
            if !is_new && tally != old_tally {
                self.tallies.forget(tally);
            }
            any_new |= is_new;
        }
        self.successors = successors;
        any_new
    }

    /// Drafts the slots after `via` has followed `parent` and left `state`. Returns what is due.
    fn follow(&mut self, parent: u32, via: u32, state: &M::State) -> u32 {
        let slots = self.slots_of(parent);
        self.draft.copy_from_slice(&self.slots[slots]);
        if let Some(one) = self.layout.complete.get(via as usize) {
            flip(&mut self.draft, one.slot);
        }
        self.settle(self.nodes[parent as usize].due, state)
    }

    /// Places every read-only operation that can come next in `state`, and lists them in `reads`.
    fn settle(&mut self, mut due: u32, state: &M::State) -> u32 {
        let complete = &self.layout.complete;
        self.reads.clear();
        loop {
            while let Some(one) = complete.get(due as usize)
                && has(&self.draft, one.slot)
            {
                flip(&mut self.draft, one.slot);
                due += 1;
            }
            let Some(urgent) = complete.get(due as usize) else { return due };
            let settled = self.reads.len();
            for at in self.window.open(self.layout, due, &self.draft) {
                let one = &complete[at as usize];
                if one.is_read_only {
                    self.work += 1;
                    self.model.step(state, one.op, &mut self.unchanged);
                    if !self.unchanged.is_empty() {
                        self.unchanged.clear();
                        self.reads.push(at);
                    }
                }
            }
            for &at in &self.reads[settled..] {
                flip(&mut self.draft, complete[at as usize].slot);
            }
            if !has(&self.draft, urgent.slot) {
                return due;
            }
        }
    }

    /// Keeps the node, with the drafted slots, unless a known one can do all that it can.
    fn insert(&mut self, mut node: Node<M::State>) -> bool {
        let hash = self.by_hash.hasher().hash_one((node.due, &self.draft, &node.state)) as u32;
        let mut first = self.by_hash.get(&hash).copied().unwrap_or(NONE);
        let (mut before, mut at, id) = (NONE, first, self.nodes.len() as u32);
        while at != NONE {
            self.work += 1;
            let known = &self.nodes[at as usize];
            let after = known.same_hash;
            let is_alike = known.due == node.due
                && self.slots[self.slots_of(at)] == self.draft
                && known.state == node.state;
            if is_alike && self.tallies.is_within(known.tally, node.tally) {
                return false;
            } else if is_alike && self.tallies.is_within(node.tally, known.tally) {
                // No tally in a chain is within another, so `node` is now sure to be kept.
                self.nodes[at as usize].cursor = CLOSED;
                match before {
                    NONE => first = after,
                    _ => self.nodes[before as usize].same_hash = after,
                }
            } else {
                before = at;
            }
            at = after;
        }
        node.same_hash = first;
        self.by_hash.insert(hash, id);
        self.state_bytes += self.model.heap_bytes(&node.state);
        self.slots.extend_from_slice(&self.draft);
        self.nodes.push(node);
        self.open.push((self.priority(id), id));
        let merit = |id: u32| {
            let node = &self.nodes[id as usize];
            (node.due, node.complete_placed, Reverse(node.unknown_placed))
        };
        if merit(id) > merit(self.best) {
            self.best = id;
        }
        true
    }

    /// The best order so far, or the pools from which it took more than they had.
    pub fn order(&mut self) -> Result<Vec<Placed<M::State>>, Vec<usize>> {
        self.retrace().map(|(order, _)| order)
    }

    /// The best order as the explanation of why none gets past `stuck` responses.
    pub fn dead_end(&mut self, stuck: usize) -> Option<DeadEnd<M::State>> {
        let (order, used) = self.retrace().ok()?;
        let (layout, due) = (self.layout, self.reached());
        let slots = self.slots_of(self.best);
        let mut open: Vec<u32> = self.window.open(layout, due as u32, &self.slots[slots]).collect();
        open.sort_unstable();
        let now = layout.complete[due].returned;
        let complete = open.iter().map(|&at| layout.complete[at as usize].operation as usize);
        let unknown = layout.pools.iter().zip(used).filter_map(|(pool, n)| pool.member(n, now));
        Some(DeadEnd {
            stuck: layout.complete[stuck].operation as usize,
            order,
            is_longest: due == stuck,
            next: complete.chain(unknown).collect(),
        })
    }

    #[expect(clippy::type_complexity, reason = "`order`, and how much of each pool it uses")]
    fn retrace(&mut self) -> Result<(Vec<Placed<M::State>>, Vec<u32>), Vec<usize>> {
        let parent = |&id: &u32| Some(self.nodes[id as usize].parent).filter(|&id| id != NONE);
        let path: Vec<u32> = std::iter::successors(Some(self.best), parent).collect();
        let layout = self.layout;
        let (mut order, mut used, mut overdrawn) = (vec![], vec![0; layout.pools.len()], vec![]);
        for &id in path.iter().rev() {
            let Node { parent, via, ref state, .. } = self.nodes[id as usize];
            let state = state.clone();
            let mut place = |operation| order.push(Placed { operation, state: state.clone() });
            if parent == NONE {
                self.draft.fill(0);
                self.settle(0, &state);
            } else {
                if let Some(pool) = (via as usize).checked_sub(layout.complete.len()) {
                    let now = layout.complete[self.nodes[parent as usize].due as usize].returned;
                    match layout.pools[pool].member(used[pool], now) {
                        Some(operation) => place(operation),
                        None => overdrawn.push(pool),
                    }
                    used[pool] += 1;
                } else {
                    place(layout.complete[via as usize].operation as usize);
                }
                self.follow(parent, via, &state);
            }
            self.reads
                .iter()
                .for_each(|&at| place(layout.complete[at as usize].operation as usize));
        }
        if overdrawn.is_empty() { Ok((order, used)) } else { Err(overdrawn) }
    }
}
