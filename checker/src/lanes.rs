//! A history's operations, block by block.
//!
//! A long request with one value, such as a discard of the whole disk, is not spread over its
//! blocks. Blocks that only the same long requests touch behave alike, so the first of them stands
//! for all.

use foldhash::HashMap;

use crate::History;
use crate::history::{Data, Request};
use crate::op::Op;
use crate::options::Stop;
use crate::values::Value;

/// The most blocks that a request with one value is spread over.
const SHORT: u64 = 8;

pub(crate) struct Lanes {
    blocks: Vec<u64>,
    short: Buckets,
    long: Option<LongRequests>,
}

impl Lanes {
    pub fn new(history: &History, memory: usize) -> Result<Lanes, Stop> {
        let mut blocks = Vec::new();
        let mut lanes = HashMap::default();
        let mut lane_of = |block| {
            *lanes.entry(block).or_insert_with(|| {
                blocks.push(block);
                blocks.len() as u32 - 1
            })
        };
        let mut homes = Vec::with_capacity(history.requests.len());
        for_each_short(history, |block, _| homes.push(lane_of(block)));
        let long: Vec<_> = history
            .requests_by_era()
            .filter(|(_, request)| request.touches_blocks() && is_long(request))
            .collect();
        if long.iter().any(|(_, request)| request.flags & crate::op::flag::READ != 0) {
            for_each_short(history, |block, _| _ = lane_of(block.saturating_add(1)));
            for (_, request) in &long {
                lane_of(request.block);
                lane_of(request.block.saturating_add(request.count));
            }
        }
        drop(lanes);

        let mut short = Buckets::for_homes(&homes, blocks.len(), memory)?;
        let mut homes = homes.into_iter();
        for_each_short(history, |_, op| short.push(homes.next().expect("one for each"), op));
        let memory = memory - size_of_val(&short.ops[..]);
        let long = (!long.is_empty()).then(|| LongRequests::new(&long, &blocks, memory));
        Ok(Lanes { blocks, short, long: long.transpose()? })
    }

    /// From each block's operations, in order of invocation.
    pub fn from_lists<I: Iterator<Item = Op>>(lists: impl Iterator<Item = (u64, I)>) -> Lanes {
        let (mut blocks, mut short) = (Vec::new(), Buckets { bounds: vec![0], ops: Vec::new() });
        for (block, ops) in lists {
            blocks.push(block);
            short.ops.extend(ops);
            short.bounds.push(short.ops.len());
        }
        Lanes { blocks, short, long: None }
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn block(&self, lane: usize) -> u64 {
        self.blocks[lane]
    }

    /// How many threads there is enough work for, if it could be split freely.
    pub fn threads_worth(&self) -> usize {
        const WORTH_A_THREAD: usize = 20_000;
        let size = self.short.ops.len() + self.long.as_ref().map_or(0, |long| long.covered);
        if size < WORTH_A_THREAD { 1 } else { crate::parallel::threads() }
    }

    /// How many threads the lanes can keep busy.
    pub fn threads(&self) -> usize {
        self.threads_worth().min(self.len()).max(1)
    }

    /// A lane's operations in order of invocation. They may be gathered in `scratch`.
    pub fn ops<'a>(&'a self, lane: usize, scratch: &'a mut Vec<Op>) -> &'a [Op] {
        let short = self.short.get(lane);
        let Some(long) = &self.long else { return short };
        scratch.clear();
        long.covering(lane).for_each(|ops| scratch.extend_from_slice(ops));
        if scratch.is_empty() {
            return short;
        }
        scratch.extend_from_slice(short);
        scratch.sort_by_key(|op| op.invoked);
        scratch
    }
}

fn is_long(request: &Request) -> bool {
    request.count > SHORT && matches!(request.data, Data::Same(_))
}

#[inline(always)]
fn op(request: &Request, era: usize, value: Value) -> Op {
    Op::new(request.invoked, request.answered(), value, era, request.flags)
}

#[inline(always)]
fn for_each_short(history: &History, mut visit: impl FnMut(u64, Op)) {
    for (era, request) in history.requests_by_era() {
        if !request.touches_blocks() || is_long(request) {
            continue;
        }
        for offset in 0..request.count {
            let op = match request.data {
                Data::Same(value) => op(request, era, value),
                Data::Each(start) => {
                    op(request, era, history.lists[start as usize + offset as usize])
                }
            };
            if op.is_write() || op.value != Value::ANY {
                visit(request.block + offset, op);
            }
        }
    }
}

/// Many lists in one allocation.
struct Buckets {
    /// While the lists fill, `bounds[i + 1]` is where list `i` goes on.
    bounds: Vec<usize>,
    ops: Vec<Op>,
}

impl Buckets {
    /// Room for one `push` to each of `homes`.
    fn for_homes(homes: &[u32], lists: usize, memory: usize) -> Result<Buckets, Stop> {
        if homes.len() * size_of::<Op>() > memory {
            return Err(Stop::Memory);
        }
        let mut bounds = vec![0; lists + 1];
        homes.iter().for_each(|&home| bounds[home as usize + 1] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            total += std::mem::replace(bound, total);
        }
        Ok(Buckets { bounds, ops: vec![Op::new(0, 0, Value::ANY, 0, 0); total] })
    }

    #[inline(always)]
    fn push(&mut self, home: u32, op: Op) {
        let end = &mut self.bounds[home as usize + 1];
        self.ops[*end] = op;
        *end += 1;
    }

    fn get(&self, list: usize) -> &[Op] {
        &self.ops[self.bounds[list]..self.bounds[list + 1]]
    }
}

/// A segment tree over the lanes in block order: each request is in O(log n) nodes.
struct LongRequests {
    leaves: Vec<usize>,
    nodes: Buckets,
    /// How many operations they amount to.
    covered: usize,
}

impl LongRequests {
    fn new(requests: &[(usize, &Request)], blocks: &[u64], memory: usize) -> Result<Self, Stop> {
        let mut sorted = blocks.to_vec();
        sorted.sort_unstable();
        let first_leaf_from = |block| sorted.len() + sorted.partition_point(|&other| other < block);
        let (mut homes, mut ops, mut covered) = (Vec::new(), Vec::new(), 0usize);
        for &(era, request) in requests {
            let Data::Same(value) = request.data else { unreachable!("it is long") };
            let mut low = first_leaf_from(request.block);
            let end = request.block.checked_add(request.count);
            let mut high = end.map_or(2 * sorted.len(), first_leaf_from);
            covered = covered.saturating_add(high - low);
            while low < high {
                homes.extend((low % 2 == 1).then_some(low as u32));
                homes.extend((high % 2 == 1).then_some(high as u32 - 1));
                (low, high) = (low.div_ceil(2), high / 2);
            }
            ops.push((op(request, era, value), homes.len()));
        }
        let mut nodes = Buckets::for_homes(&homes, 2 * sorted.len(), memory)?;
        let mut start = 0;
        for (op, end) in ops {
            homes[start..end].iter().for_each(|&home| nodes.push(home, op));
            start = end;
        }
        let leaves = blocks.iter().map(|&block| first_leaf_from(block)).collect();
        Ok(LongRequests { leaves, nodes, covered })
    }

    fn covering(&self, lane: usize) -> impl Iterator<Item = &[Op]> {
        let parent = |&node: &usize| (node > 1).then_some(node / 2);
        std::iter::successors(Some(self.leaves[lane]), parent).map(|node| self.nodes.get(node))
    }
}
