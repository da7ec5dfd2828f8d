//! One block through one era: from what it may start with, to what the next era may.

use foldhash::{HashMap, HashSet};

use super::starts::{Demand, Start, Starts};
use super::sweep::{Goal, Spare, Survivor, Sweeper};
use super::timeline::Timeline;
use crate::Model;
use crate::op::{Line, NEVER, Op, early_reads};
use crate::options::Stop;
use crate::values::Value;

/// One block's operations in one era, and the terms on which the era ends.
#[derive(Clone, Copy)]
pub(super) struct Era<'a> {
    pub ops: &'a [Op],
    pub model: Model,
    /// Writes answered before this line are required.
    pub flushed: Line,
    /// A `preflush` write invoked after this line is not kept.
    pub allowed: Line,
    pub demand: &'a Demand,
}

impl Era<'_> {
    fn number(&self) -> usize {
        self.ops[0].era()
    }

    fn requires(&self, op: &Op) -> bool {
        op.is_required(self.model, self.flushed)
    }

    fn allows(&self, op: &Op) -> bool {
        !op.flushes_beyond(self.allowed)
    }

    fn wants(&self, value: Value) -> bool {
        self.demand.wants(value, self.number())
    }

    fn last_required(&self) -> Option<Line> {
        self.ops.iter().rfind(|op| self.requires(op)).map(|op| op.invoked)
    }

    /// The writes that are of use to a later era, and that no required write follows in real time.
    fn contenders(&self, last_required: Line) -> impl Iterator<Item = &Op> {
        let may_be_last = move |op: &&Op| op.is_write() && op.answered > last_required;
        self.ops.iter().filter(may_be_last).filter(|op| self.allows(op) && self.wants(op.value))
    }
}

pub(super) struct EraChecker<'a> {
    pub sweeper: Sweeper<'a>,
    allowed: Timeline,
    /// `durable-cut` lets an era's own reads see a write that its cut leaves out.
    whole: Timeline,
    next: Starts,
}

impl<'a> EraChecker<'a> {
    pub fn new(sweeper: Sweeper<'a>) -> Self {
        let (allowed, whole, next) = Default::default();
        EraChecker { sweeper, allowed, whole, next }
    }

    /// Advances `starts` past `era`. If no choice is left, returns about where the last one failed.
    #[inline]
    pub fn advance(&mut self, era: Era, starts: &mut Starts) -> Result<Option<Line>, Stop> {
        self.sweeper.spend(era.ops.len() + starts.choices.len())?;
        let failure = if era.ops.is_sorted_by(|a, b| a.answered < b.invoked) {
            advance_in_sequence(era, starts)
        } else {
            self.advance_overlapping(era, starts)?
        };
        if starts.has_grown() {
            starts.tidy(era.number(), era.demand);
            if starts.footprint() > self.sweeper.budget.memory {
                return Err(Stop::Memory);
            }
        }
        Ok(failure)
    }

    fn advance_overlapping(&mut self, era: Era, starts: &mut Starts) -> Result<Option<Line>, Stop> {
        if era.ops.len() * Timeline::BYTES_PER_OPERATION > self.sweeper.budget.memory {
            return Err(Stop::Memory);
        }
        let mut early: Start = early_reads(era.ops).map(|read| read.value).collect();
        early.sort_unstable();
        // The era cannot tell two choices apart that agree on what its early reads return.
        let visible = |start: &Start| -> Start {
            if !early.is_empty() && start.contains(&Value::ANY) {
                return Start::from_slice(&[Value::ANY]);
            }
            start.iter().copied().filter(|value| early.binary_search(value).is_ok()).collect()
        };
        let mut views: Vec<Start> = starts.choices.iter().map(visible).collect();
        views.sort_unstable_by(|a, b| b.cmp(a));
        views.dedup();

        let ops = era.ops.iter().copied();
        self.allowed.load(ops.clone().filter(|op| era.allows(op)), |value| era.wants(value));
        let first_left_out = ops.clone().find(|op| !era.allows(op)).map(|op| op.invoked);
        if era.model == Model::DurableCut && first_left_out.is_some() {
            self.whole.load(ops, |_| false);
        }

        self.next.clear();
        let is_carried = era.last_required().is_none();
        let (mut failed, mut furthest) = (Vec::new(), 0);
        for view in views {
            let failure = match era.model {
                Model::DurableCut => self.add_cuts(era, &view, first_left_out)?,
                Model::Linux | Model::Strict => self.add_survivors(era, &view)?,
            };
            furthest = furthest.max(failure.unwrap_or(0));
            if failure.is_some() {
                failed.push(view);
            } else if !era.demand.continues_after(era.number()) {
                return Ok(None);
            }
        }
        if !is_carried {
            starts.clear();
        } else if !failed.is_empty() {
            starts
                .choices
                .retain(|start| failed.binary_search_by(|view| visible(start).cmp(view)).is_err());
        }
        starts.choices.append(&mut self.next.choices);
        Ok(starts.choices.is_empty().then_some(furthest))
    }

    /// `linux` and `strict`: a write survives if some linearization has no required write after it.
    fn add_survivors(&mut self, era: Era, start: &[Value]) -> Result<Option<Line>, Stop> {
        let last_required = era.last_required().unwrap_or(0);
        let required = era.ops.iter().filter(|op| era.requires(op));
        let settled = required.map(|op| op.answered).max().unwrap_or(0);
        let (contested, safe): (Vec<&Op>, Vec<&Op>) =
            era.contenders(last_required).partition(|write| write.invoked < settled);
        let mut survivors: HashSet<Value> = safe.iter().map(|write| write.value).collect();
        let mut is_linearizable = false;
        // The latest write of a value is the likeliest to survive, and settles it for the others.
        for write in contested.iter().rev() {
            let Era { model, flushed, .. } = era;
            let goal =
                Goal::Survivor(Survivor { write: write.invoked, model, flushed, last_required });
            if !survivors.contains(&write.value)
                && self.sweeper.run(&self.allowed, start, goal)?.is_none()
            {
                survivors.insert(write.value);
                is_linearizable = true;
            }
        }
        if !is_linearizable
            && let Some(line) = self.sweeper.run(&self.allowed, start, Goal::Linearize)?
        {
            return Ok(Some(line));
        }
        self.next.add(&[]);
        survivors.into_iter().for_each(|value| self.next.add(&[value]));
        Ok(None)
    }

    /// `durable-cut`: let w be the last write invoked in a cut. The best such cut holds all that
    /// precedes w, and the writes then in flight. It can end with any of those that its reads spare.
    fn add_cuts(
        &mut self,
        era: Era,
        start: &[Value],
        first_left_out: Option<Line>,
    ) -> Result<Option<Line>, Stop> {
        if first_left_out.is_some()
            && let Some(line) = self.sweeper.run(&self.whole, start, Goal::Linearize)?
        {
            return Ok(Some(line));
        }
        let from = era.last_required().unwrap_or(0);
        let horizon = first_left_out.unwrap_or(NEVER).min(first_ambiguous(era, start, from));
        let mut cuts = Starts::default();
        let (memory, mut unmeasured) = (self.sweeper.budget.memory, 0);
        let report = &mut |values: &[Value]| {
            cuts.add(values);
            unmeasured += size_of_val(values);
            if unmeasured <= memory / 8 {
                return Ok(());
            }
            unmeasured = 0;
            if cuts.footprint() > memory { Err(Stop::Memory) } else { Ok(()) }
        };
        let spare = Spare { from, horizon, is_of_interest: &|value| era.wants(value), report };
        let failure = self.sweeper.run(&self.allowed, start, Goal::Spare(spare))?;
        let has_cut = from == 0 || !cuts.choices.is_empty();
        if failure.is_some() && (first_left_out.is_none() || !has_cut) {
            return Ok(failure);
        }
        self.next.choices.append(&mut cuts.choices);
        Ok(None)
    }
}

/// The first cut that holds a contender whose readers might have another source. Until then, all
/// linearizations of a cut agree on which contenders are spare, so any one will do.
fn first_ambiguous(era: Era, start: &[Value], last_required: Line) -> Line {
    let mut sources: HashMap<Value, usize> =
        era.contenders(last_required).map(|op| (op.value, 0)).collect();
    if sources.is_empty() {
        return NEVER;
    }
    let mut wildcards = 0;
    let written = era.ops.iter().filter(|op| op.is_write()).map(|op| op.value);
    for value in written.chain(start.iter().copied()) {
        wildcards += usize::from(value == Value::ANY);
        sources.entry(value).and_modify(|count| *count += 1);
    }
    let first = era.contenders(last_required).find(|op| wildcards > 0 || sources[&op.value] > 1);
    first.map_or(NEVER, |op| op.invoked.max(last_required))
}

/// With no overlap there is one order, and the three models differ only in what they require.
#[inline]
fn advance_in_sequence(era: Era, starts: &mut Starts) -> Option<Line> {
    let (mut holds, mut first_read) = (None, None);
    for op in era.ops {
        if op.is_write() {
            holds = Some(op.value);
            if era.requires(op) {
                starts.clear();
            }
            if era.allows(op) {
                starts.add(era.wants(op.value).then_some(op.value).as_slice());
            }
        } else if let Some(value) = holds {
            if !value.explains(op.value) {
                return Some(op.answered);
            }
        } else {
            // A second value among the first reads leaves only a wildcard.
            let needed =
                if *first_read.get_or_insert(op.value) == op.value { op.value } else { Value::ANY };
            starts.choices.retain(|start| start.iter().any(|value| value.explains(needed)));
            if starts.choices.is_empty() {
                return Some(op.answered);
            }
        }
    }
    None
}
