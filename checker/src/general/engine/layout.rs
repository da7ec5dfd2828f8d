//! One part's operations, arranged so that a point of the search takes a few words.

use foldhash::HashMap;

use crate::general::{Model, Operation};

pub(super) const NONE: u32 = u32::MAX;

/// An operation that returned, and so must be placed.
pub(super) struct Complete<'a, Op> {
    pub op: &'a Op,
    pub operation: u32,
    /// The same for equal operations.
    pub kind: u32,
    /// Unique among the operations in flight at any one time.
    pub slot: u32,
    pub is_read_only: bool,
    pub returned: u64,
    /// Who had the slot before.
    replaces: u32,
    /// How many of `Layout::arrivals` come before its response.
    arrived: u32,
}

/// Equal operations of unknown outcome. Once invoked they are interchangeable, so only the number
/// that an order has used matters.
pub(super) struct Pool<'a, Op> {
    pub op: &'a Op,
    /// Each one's time of invocation and index in the history, earliest first.
    pub members: Vec<(u64, u32)>,
}

impl<Op> Pool<'_, Op> {
    /// The member to take after `used` others, if it has been invoked by `now`.
    pub fn member(&self, used: u32, now: u64) -> Option<usize> {
        let &(invoked, operation) = self.members.get(used as usize)?;
        (invoked <= now).then_some(operation as usize)
    }
}

pub(super) struct Layout<'a, Op> {
    /// In order of response.
    pub complete: Vec<Complete<'a, Op>>,
    /// In order of first invocation.
    pub pools: Vec<Pool<'a, Op>>,
    pub kinds: usize,
    pub slots: usize,
    /// Indices of `complete`, in order of invocation.
    arrivals: Vec<u32>,
}

impl<'a, Op: Eq + std::hash::Hash> Layout<'a, Op> {
    pub fn new(model: &impl Model<Op = Op>, history: &'a [Operation<Op>]) -> Self {
        let mut by_invocation: Vec<u32> = (0..history.len() as u32).collect();
        by_invocation.sort_by_key(|&at| history[at as usize].invoked);
        let (mut kinds, mut pool_of) = (HashMap::default(), HashMap::default());
        let (mut complete, mut pools) = (Vec::with_capacity(history.len()), Vec::new());
        for operation in by_invocation {
            let Operation { op, invoked, returned } = &history[operation as usize];
            let is_read_only = model.is_read_only(op);
            if let &Some(returned) = returned {
                let fresh = kinds.len() as u32;
                let kind = if is_read_only { NONE } else { *kinds.entry(op).or_insert(fresh) };
                let (slot, replaces, arrived) = (NONE, NONE, 0);
                complete.push(Complete {
                    op,
                    operation,
                    kind,
                    slot,
                    is_read_only,
                    returned,
                    replaces,
                    arrived,
                });
            } else if !is_read_only {
                let pool = *pool_of.entry(op).or_insert_with(|| {
                    pools.push(Pool { op, members: Vec::new() });
                    pools.len() - 1
                });
                pools[pool].members.push((*invoked, operation));
            }
        }
        complete.sort_by_key(|one| one.returned);
        let invoked = |one: &Complete<Op>| history[one.operation as usize].invoked;
        let mut arrivals: Vec<u32> = (0..complete.len() as u32).collect();
        arrivals.sort_by_key(|&at| invoked(&complete[at as usize]));

        let (mut holders, mut free, mut arrived) = (Vec::new(), Vec::new(), 0);
        for due in 0..complete.len() {
            while let Some(&at) = arrivals.get(arrived)
                && invoked(&complete[at as usize]) <= complete[due].returned
            {
                let slot = free.pop().unwrap_or_else(|| {
                    holders.push(NONE);
                    holders.len() as u32 - 1
                });
                complete[at as usize].slot = slot;
                complete[at as usize].replaces = std::mem::replace(&mut holders[slot as usize], at);
                arrived += 1;
            }
            complete[due].arrived = arrived as u32;
            free.push(complete[due].slot);
        }
        Layout { complete, pools, kinds: kinds.len(), slots: holders.len(), arrivals }
    }
}

/// The operations in flight at one response. Moving it costs as much as the distance.
pub(super) struct Window {
    holders: Vec<u32>,
    arrived: u32,
}

impl Window {
    pub fn new<Op>(layout: &Layout<Op>) -> Window {
        Window { holders: vec![NONE; layout.slots], arrived: 0 }
    }

    /// Those in flight at the response of `due`, itself included, that are not among `placed`.
    pub fn open<'s, Op>(
        &'s mut self,
        layout: &Layout<Op>,
        due: u32,
        placed: &'s [u64],
    ) -> impl Iterator<Item = u32> + use<'s, Op> {
        let arrived = layout.complete[due as usize].arrived;
        while self.arrived < arrived {
            let at = layout.arrivals[self.arrived as usize];
            self.holders[layout.complete[at as usize].slot as usize] = at;
            self.arrived += 1;
        }
        while self.arrived > arrived {
            self.arrived -= 1;
            let one = &layout.complete[layout.arrivals[self.arrived as usize] as usize];
            self.holders[one.slot as usize] = one.replaces;
        }
        let is_open = move |slot, at| at != NONE && at >= due && !has(placed, slot);
        (0..).zip(&self.holders).filter(move |&(slot, &at)| is_open(slot, at)).map(|(_, &at)| at)
    }
}

pub(super) fn has(slots: &[u64], slot: u32) -> bool {
    slots[slot as usize / 64] >> (slot % 64) & 1 != 0
}

pub(super) fn flip(slots: &mut [u64], slot: u32) {
    slots[slot as usize / 64] ^= 1 << (slot % 64);
}
