//! The orders and cuts that explain one block.
//!
//! The search only keeps what each era may start from. So this goes back from the last era, and
//! finds for each a way to end with the values that the later ones rely on.

use foldhash::{HashMap, HashSet};

use super::block::{BlockChecker, Terms};
use super::order::with_reads;
use super::starts::{Start, Starts};
use super::sweep::{Goal, Survivor, Sweeper};
use super::timeline::Timeline;
use super::trail::Placements;
use super::{Problem, beams};
use crate::Model;
use crate::op::{Line, NEVER, Op, early_reads, eras};
use crate::options::{Budget, Stop};
use crate::values::Value;

/// What happened to one block in one era.
pub(crate) enum Account {
    /// One order, of which the crash undoes the second part.
    Cache { stable: Vec<Op>, lost: Vec<Op> },
    /// The era's order, its cut, and an order of the cut for each value that it must end with.
    Cut { order: Vec<Op>, cut: Vec<Op>, endings: Vec<Vec<Op>> },
}

pub(crate) struct Accounts {
    /// What the block starts from, if a read depends on that.
    pub start: Option<Value>,
    pub eras: Vec<Account>,
}

pub(crate) struct Accountant<'a> {
    /// Its `flushed` is that of the solution.
    problem: &'a Problem<'a>,
    sweeper: Sweeper<'a>,
    timeline: Timeline,
}

/// One block's writes and answered reads in one era.
#[derive(Clone, Copy)]
struct Era<'a> {
    ops: &'a [Op],
    model: Model,
    flushed: Line,
}

impl Era<'_> {
    fn required(&self) -> impl DoubleEndedIterator<Item = &Op> {
        self.ops.iter().filter(|op| op.is_required(self.model, self.flushed))
    }

    fn last_required(&self) -> Line {
        self.required().next_back().map_or(0, |op| op.invoked)
    }

    fn allowed(&self) -> impl DoubleEndedIterator<Item = Op> {
        self.ops.iter().copied().filter(|op| !op.flushes_beyond(self.flushed))
    }

    /// The writes of these values that no required write follows in real time.
    fn contenders(&self, values: &[Value]) -> impl DoubleEndedIterator<Item = Op> {
        let last_required = self.last_required();
        let may_be_last = move |op: &Op| op.is_write() && op.answered > last_required;
        self.allowed().filter(may_be_last).filter(|op| values.binary_search(&op.value).is_ok())
    }
}

/// One way through an era that is being tried.
struct Attempt<'a> {
    era: Era<'a>,
    /// The values that it may start from, as far as its reads can tell.
    visible: &'a [Value],
    /// The values that later eras rely on, sorted.
    wanted: &'a [Value],
    /// Can the block be left as the era found it?
    is_carried: bool,
    /// The starting values that the attempt relies on.
    relied_on: Start,
}

impl<'a> Accountant<'a> {
    pub fn new(problem: &'a Problem<'a>, budget: Budget<'a>) -> Self {
        Accountant { problem, sweeper: Sweeper::new(budget, 0), timeline: Timeline::default() }
    }

    /// `None` if the block has no explanation.
    pub fn explain(&mut self, ops: &[Op]) -> Result<Option<Accounts>, Stop> {
        let terms = Terms { flushed: self.problem.flushed, allowed: self.problem.flushed };
        let telling: Vec<Op> = ops.iter().copied().filter(tells).collect();
        for beam in beams() {
            let mut checker = BlockChecker::new(self.problem, beam, self.sweeper.budget);
            (self.sweeper.beam, self.sweeper.narrowed) = (beam, false);
            if let Ok(boundaries) = checker.boundaries(&telling, terms)?
                && let Some(accounts) = self.go_back(ops, boundaries)?
            {
                return Ok(Some(accounts));
            }
            if !checker.take_narrowed() && !self.sweeper.narrowed {
                break;
            }
        }
        Ok(None)
    }

    fn go_back(
        &mut self,
        ops: &[Op],
        mut boundaries: Vec<Starts>,
    ) -> Result<Option<Accounts>, Stop> {
        let (mut wanted, mut accounts) = (Start::new(), Vec::new());
        for ops in eras(ops).collect::<Vec<_>>().into_iter().rev() {
            // The search did not see an era that holds only reads without a value.
            if ops.iter().any(tells) {
                boundaries.pop();
            }
            // No crash ends the last era, so all of it may count as flushed.
            let flushed = self.problem.flushed.get(ops[0].era()).copied().unwrap_or(NEVER);
            let ops: Vec<Op> =
                ops.iter().copied().filter(|op| op.is_write() || op.is_complete()).collect();
            let era = Era { ops: &ops, model: self.problem.model, flushed };
            let starts = boundaries.last().expect("one before each era");
            let Some(account) = self.through(era, starts, &mut wanted)? else { return Ok(None) };
            accounts.push(account);
        }
        accounts.reverse();
        Ok(Some(Accounts { start: wanted.first().copied(), eras: accounts }))
    }

    /// Changes `wanted` from what is relied on after the era to what is relied on before it.
    fn through(
        &mut self,
        era: Era,
        starts: &Starts,
        wanted: &mut Start,
    ) -> Result<Option<Account>, Stop> {
        self.sweeper.spend(era.ops.len() + starts.choices.len())?;
        let early: HashSet<Value> = early_reads(era.ops).map(|read| read.value).collect();
        let is_visible = |value: &Value| *value == Value::ANY || early.contains(value);
        let requires_nothing = era.last_required() == 0;
        let mut tried = HashSet::default();
        for start in &starts.choices {
            let visible: Start = start.iter().copied().filter(is_visible).collect();
            let is_carried = requires_nothing && wanted.iter().all(|value| start.contains(value));
            if !tried.insert((visible.clone(), is_carried)) {
                continue;
            }
            let relied_on = if is_carried { wanted.clone() } else { Start::new() };
            let mut attempt = Attempt { era, visible: &visible, wanted, is_carried, relied_on };
            let account = match era.model {
                Model::DurableCut => self.cut(&mut attempt)?,
                Model::Linux | Model::Strict => self.cache(&mut attempt)?,
            };
            if account.is_some() {
                *wanted = attempt.relied_on;
                wanted.sort_unstable();
                wanted.dedup();
                return Ok(account);
            }
        }
        Ok(None)
    }

    fn cache(&mut self, attempt: &mut Attempt) -> Result<Option<Account>, Stop> {
        let era = attempt.era;
        let ops: Vec<Op> = era.allowed().collect();
        if attempt.is_carried || attempt.wanted.is_empty() {
            let order = self.linearize(&ops, None, attempt)?;
            return Ok(order.map(|order| match attempt.is_carried {
                true => Account::Cache { stable: Vec::new(), lost: order },
                false => Account::Cache { stable: order, lost: Vec::new() },
            }));
        }
        let Era { model, flushed, .. } = era;
        let last_required = era.last_required();
        let settled = era.required().map(|op| op.answered).max().unwrap_or(0);
        for write in era.contenders(attempt.wanted).rev().map(|write| write.invoked) {
            let contested =
                (write < settled).then_some(Survivor { write, model, flushed, last_required });
            if let Some(mut stable) = self.linearize(&ops, contested, attempt)? {
                let at = stable.iter().position(|op| op.invoked == write).expect("all are in it");
                let lost = stable.split_off(at + 1);
                return Ok(Some(Account::Cache { stable, lost }));
            }
            if contested.is_none() {
                break;
            }
        }
        Ok(None)
    }

    fn cut(&mut self, attempt: &mut Attempt) -> Result<Option<Account>, Stop> {
        let era = attempt.era;
        let Some(order) = self.linearize(era.ops, None, attempt)? else { return Ok(None) };
        if attempt.is_carried {
            return Ok(Some(Account::Cut { order, cut: Vec::new(), endings: Vec::new() }));
        }
        for last in last_writes(era, attempt.wanted) {
            let is_in = |op: &Op| op.answered < last || op.is_write() && op.invoked <= last;
            let cut: Vec<Op> = era.allowed().filter(is_in).collect();
            if let Some(endings) = self.endings(&cut, last, attempt)? {
                return Ok(Some(Account::Cut { order, cut, endings }));
            }
            // A larger cut has no order either.
            if self.linearize(&cut, None, attempt)?.is_none() {
                break;
            }
        }
        Ok(None)
    }

    /// For each wanted value, an order of `cut` that ends with it.
    fn endings(
        &mut self,
        cut: &[Op],
        last: Line,
        attempt: &mut Attempt,
    ) -> Result<Option<Vec<Vec<Op>>>, Stop> {
        if attempt.wanted.is_empty() {
            return Ok(self.linearize(cut, None, attempt)?.map(|order| vec![order]));
        }
        let mut endings = Vec::new();
        for &value in attempt.wanted {
            if endings.len() * size_of_val(cut) > self.sweeper.budget.memory {
                return Err(Stop::Memory);
            }
            // Of the writes in flight, the one that was invoked last can serve the fewest reads.
            let spare = cut.iter().rposition(|op| op.value == value && op.answered > last);
            let mut rest = cut.to_vec();
            let spare = rest.remove(spare.expect("last_writes saw one"));
            let Some(mut order) = self.linearize(&rest, None, attempt)? else { return Ok(None) };
            order.push(spare);
            endings.push(order);
        }
        Ok(Some(endings))
    }

    /// An order of all of `ops`, from one of the attempt's starting values.
    fn linearize(
        &mut self,
        ops: &[Op],
        survivor: Option<Survivor>,
        attempt: &mut Attempt,
    ) -> Result<Option<Vec<Op>>, Stop> {
        let must_stay = |value| survivor.is_some() && attempt.wanted == [value];
        self.timeline.load(ops.iter().copied().filter(tells), must_stay);
        let unseen = attempt.visible.is_empty().then_some(None);
        for start in attempt.visible.iter().copied().map(Some).chain(unseen) {
            let goal = survivor.map_or(Goal::Linearize, Goal::Survivor);
            if let Ok(trail) =
                self.sweeper.follow::<Placements>(&self.timeline, start.as_slice(), goal)?
            {
                let order = with_reads(ops, &trail.order(), start);
                if order.iter().take_while(|op| op.is_read()).any(tells) {
                    attempt.relied_on.extend(start);
                }
                return Ok(Some(order));
            }
        }
        Ok(None)
    }
}

/// A read without a value says nothing, but still has its place in an order.
fn tells(op: &Op) -> bool {
    op.is_write() || op.value != Value::ANY
}

/// When the last write of a cut may be invoked, if the cut is to end with any of `wanted`: a write
/// of each is then in flight. The smallest cut comes first.
fn last_writes(era: Era, wanted: &[Value]) -> Vec<Line> {
    let last_required = era.last_required();
    if wanted.is_empty() {
        return vec![last_required];
    }
    let (mut in_flight_until, mut lines) = (HashMap::default(), Vec::new());
    for write in era.contenders(wanted) {
        let until = in_flight_until.entry(write.value).or_insert(0);
        *until = write.answered.max(*until);
        let last = write.invoked.max(last_required);
        if wanted.iter().all(|value| in_flight_until.get(value).is_some_and(|&until| until > last))
        {
            lines.push(last);
        }
    }
    lines.dedup();
    lines
}
