//! One block through all eras.

use super::Problem;
use super::era::{Era, EraChecker};
use super::starts::{Demand, Starts};
use super::sweep::Sweeper;
use crate::op::{Line, NEVER, Op, eras};
use crate::options::{Budget, Stop};

/// For each era that ends in a crash: which writes are required, and which `preflush` writes may
/// be kept. In a real run the two are the same line; `allowed` is later while that is undecided.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub flushed: &'a [Line],
    pub allowed: &'a [Line],
}

/// What a block asks of the unanswered `preflush` writes.
pub(super) enum Needs {
    /// Each of these eras must be flushed at least up to this line.
    Flushes(Vec<(usize, Line)>),
    /// It fails here even with every allowed write kept.
    Hopeless(Line),
}

pub(super) struct BlockChecker<'a> {
    problem: &'a Problem<'a>,
    eras: EraChecker<'a>,
    demand: Demand,
    starts: Starts,
}

impl<'a> BlockChecker<'a> {
    pub fn new(problem: &'a Problem, beam: usize, budget: Budget<'a>) -> Self {
        let (demand, starts) = Default::default();
        BlockChecker { problem, eras: EraChecker::new(Sweeper::new(budget, beam)), demand, starts }
    }

    /// Has the beam dropped a state since the last call? If so, only passes can be trusted.
    pub fn take_narrowed(&mut self) -> bool {
        std::mem::take(&mut self.eras.sweeper.narrowed)
    }

    /// About where the block fails, if it does.
    pub fn failure(&mut self, ops: &[Op], terms: Terms) -> Result<Option<Line>, Stop> {
        self.begin(ops);
        for era in eras(ops) {
            if let Some(line) = self.advance(era, terms, None)? {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// What the block may start from, before each of its eras and after the last. Or else about
    /// where it fails.
    pub fn boundaries(
        &mut self,
        ops: &[Op],
        terms: Terms,
    ) -> Result<Result<Vec<Starts>, Line>, Stop> {
        self.begin(ops);
        let mut boundaries = vec![self.starts.clone()];
        let mut memory = 0;
        for era in eras(ops) {
            if let Some(line) = self.advance(era, terms, None)? {
                return Ok(Err(line));
            }
            self.starts.tidy(era[0].era(), &self.demand);
            memory += self.starts.footprint();
            if memory > self.eras.sweeper.budget.memory {
                return Err(Stop::Memory);
            }
            boundaries.push(self.starts.clone());
        }
        Ok(Ok(boundaries))
    }

    /// Finds the `preflush` writes that the block cannot do without, whichever others are kept.
    pub fn needs(&mut self, ops: &[Op], terms: Terms) -> Result<Needs, Stop> {
        let boundaries = match self.boundaries(ops, terms)? {
            Ok(boundaries) => boundaries,
            Err(line) => return Ok(Needs::Hopeless(line)),
        };
        let eras: Vec<&[Op]> = eras(ops).collect();
        let mut needs = Vec::new();
        for (at, era) in eras.iter().enumerate() {
            let number = era[0].era();
            let mut levels: Vec<Line> =
                undecided_flushes(era, terms).map(|op| op.invoked).collect();
            if levels.is_empty() {
                continue;
            }
            levels.insert(0, terms.flushed[number]);
            let (mut low, mut high) = (0, levels.len() - 1);
            while low < high {
                let middle = low.midpoint(high);
                if self.passes_with(levels[middle], &eras[at..], &boundaries[at..], terms)? {
                    high = middle;
                } else {
                    low = middle + 1;
                }
            }
            needs.extend((low > 0).then_some((number, levels[low])));
        }
        Ok(Needs::Flushes(needs))
    }

    /// Replays from the first of `eras`, allowing less in it, until that makes no difference.
    fn passes_with(
        &mut self,
        allowed: Line,
        eras: &[&[Op]],
        boundaries: &[Starts],
        terms: Terms,
    ) -> Result<bool, Stop> {
        self.starts.clone_from(&boundaries[0]);
        let mut allowed = Some(allowed);
        for (era, passing) in eras.iter().zip(&boundaries[1..]) {
            if self.advance(era, terms, allowed.take())?.is_some() {
                return Ok(false);
            }
            self.starts.tidy(era[0].era(), &self.demand);
            if self.starts.choices == passing.choices {
                break;
            }
        }
        Ok(true)
    }

    fn begin(&mut self, ops: &[Op]) {
        self.demand.load(ops);
        self.starts.reset(self.problem.initial, &self.demand);
    }

    #[inline]
    fn advance(
        &mut self,
        ops: &[Op],
        terms: Terms,
        allowed: Option<Line>,
    ) -> Result<Option<Line>, Stop> {
        let number = ops[0].era();
        let era = Era {
            ops,
            model: self.problem.model,
            flushed: terms.flushed.get(number).copied().unwrap_or(0),
            allowed: allowed.or(terms.allowed.get(number).copied()).unwrap_or(NEVER),
            demand: &self.demand,
        };
        self.eras.advance(era, &mut self.starts)
    }
}

/// The unanswered `preflush` writes that `terms` allow, but do not yet account for.
pub(super) fn undecided_flushes<'a>(
    ops: &'a [Op],
    terms: Terms<'a>,
) -> impl Iterator<Item = &'a Op> {
    ops.iter().filter(move |op| {
        terms.flushed.get(op.era()).is_some_and(|&flushed| op.flushes_beyond(flushed))
            && op.invoked <= terms.allowed[op.era()]
    })
}
