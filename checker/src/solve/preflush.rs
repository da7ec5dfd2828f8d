//! The one thing that ties blocks together: keeping an unanswered `preflush` write on one block
//! flushes all the others.
//!
//! The unknown is how far each era was flushed. Flushing further lets more such writes be kept, and
//! requires more of the rest. The search starts from the least, goes further where a block forces
//! it to, and branches only where a block has a choice.

use std::collections::{BTreeMap, BTreeSet};

use super::block::{BlockChecker, Needs, Terms, undecided_flushes};
use super::{Conflict, Problem, Solution};
use crate::op::{Line, NEVER, Op, eras};
use crate::options::{Budget, Stop};
use crate::parallel::{Runs, together};

/// A lane that fails while no unanswered `preflush` write is kept.
pub(super) struct Dependent {
    pub line: Line,
    /// How far it needs some eras flushed.
    pub flushes: Vec<(usize, Line)>,
    /// The beam dropped states, so it might do with less.
    pub is_guess: bool,
}

/// Each era was flushed up to some line between `least` and `most`.
#[derive(Clone)]
struct Node {
    least: Vec<Line>,
    most: Vec<Line>,
    /// The lanes that fail at `least`, and where.
    failing: Vec<(usize, Line)>,
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    beam: usize,
    budget: Budget<'a>,
    /// The lanes that each era writes to.
    written: Vec<Vec<u32>>,
    alternatives: Vec<Node>,
    /// Every lane that has steered the search, and where it last failed.
    involved: BTreeMap<usize, Line>,
    is_guess: bool,
}

/// A lane, and why the search stopped at it.
type Stopped = (usize, Stop);

/// Decides a problem in which all lanes pass but the `dependent`. `None` if it takes a wider beam.
pub(super) fn solve(
    problem: &Problem,
    dependent: &[(usize, Dependent)],
    beam: usize,
    budget: Budget,
) -> Option<Solution> {
    let mut search = Search {
        problem,
        beam,
        budget,
        written: lanes_written(problem),
        alternatives: Vec::new(),
        involved: BTreeMap::new(),
        is_guess: dependent.iter().any(|(_, found)| found.is_guess),
    };
    let mut node = Node {
        least: problem.flushed.to_vec(),
        most: vec![NEVER; problem.flushed.len()],
        failing: dependent.iter().map(|(lane, found)| (*lane, found.line)).collect(),
    };
    let mut forced: Vec<_> =
        dependent.iter().flat_map(|(_, found)| &found.flushes).copied().collect();
    loop {
        match search.descend(&mut node, std::mem::take(&mut forced)) {
            Ok(true) => return Some(Solution::Consistent { flushed: node.least }),
            Ok(false) if search.is_guess => return None,
            Ok(false) => {}
            Err((lane, stop)) => return Some(Solution::Undecided { lane, stop }),
        }
        let Some(alternative) = search.alternatives.pop() else {
            let lanes = search.involved.into_iter().collect();
            return Some(Solution::Violation(vec![Conflict { lanes }]));
        };
        node = alternative;
    }
}

fn lanes_written(problem: &Problem) -> Vec<Vec<u32>> {
    let mut written = vec![Vec::new(); problem.flushed.len()];
    let mut scratch = Vec::new();
    for lane in 0..problem.lanes.len() {
        for era in eras(problem.lanes.ops(lane, &mut scratch)) {
            if let Some(lanes) = written.get_mut(era[0].era()) {
                lanes.extend(era.iter().any(Op::is_write).then_some(lane as u32));
            }
        }
    }
    written
}

impl Search<'_> {
    /// Flushes further, starting with what is `forced`, until every lane passes or one cannot.
    fn descend(
        &mut self,
        node: &mut Node,
        mut forced: Vec<(usize, Line)>,
    ) -> Result<bool, Stopped> {
        while !node.failing.is_empty() {
            self.involved.extend(node.failing.iter().copied());
            let failing: Vec<usize> = node.failing.iter().map(|&(lane, _)| lane).collect();
            if forced.is_empty() {
                let terms = Terms { flushed: &node.least, allowed: &node.most };
                for (lane, needs) in self.ask(&failing, |checker, ops| checker.needs(ops, terms))? {
                    match needs {
                        Needs::Flushes(flushes) => forced.extend(flushes),
                        Needs::Hopeless(line) => {
                            self.involved.insert(lane, line);
                            return Ok(false);
                        }
                    }
                }
            }
            if forced.is_empty() {
                let Some(choice) = self.branch(node)? else { return Ok(false) };
                forced.push(choice);
            }
            let mut suspects = failing;
            for &(era, line) in &forced {
                node.least[era] = node.least[era].max(line);
            }
            for era in forced.drain(..).map(|(era, _)| era).collect::<BTreeSet<_>>() {
                suspects.extend(self.written[era].iter().map(|&lane| lane as usize));
            }
            suspects.sort_unstable();
            suspects.dedup();
            let terms = Terms { flushed: &node.least, allowed: &node.least };
            let failures = self.ask(&suspects, |checker, ops| checker.failure(ops, terms))?;
            node.failing =
                failures.into_iter().filter_map(|(lane, line)| Some((lane, line?))).collect();
        }
        Ok(true)
    }

    /// Puts one question to each of `lanes`.
    fn ask<T: Send>(
        &mut self,
        lanes: &[usize],
        question: impl Fn(&mut BlockChecker, &[Op]) -> Result<T, Stop> + Sync,
    ) -> Result<Vec<(usize, T)>, Stopped> {
        self.budget.check().map_err(|stop| (lanes[0], stop))?;
        let threads = self.problem.lanes.threads().min(lanes.len());
        let budget = Budget { memory: self.budget.memory / threads, ..self.budget };
        let runs = Runs::new(lanes.len());
        let parts = together(threads, || {
            let mut checker = BlockChecker::new(self.problem, self.beam, budget);
            let (mut answers, mut scratch) = (Vec::new(), Vec::new());
            for &lane in std::iter::from_fn(|| runs.take()).flat_map(|run| &lanes[run]) {
                let answer = question(&mut checker, self.problem.lanes.ops(lane, &mut scratch));
                answers.push((lane, answer.map_err(|stop| (lane, stop))?));
            }
            Ok((answers, checker.take_narrowed()))
        });
        let mut answers = Vec::new();
        for part in parts {
            let (part, narrowed) = part?;
            answers.extend(part);
            self.is_guess |= narrowed;
        }
        answers.sort_unstable_by_key(|&(lane, _)| lane);
        Ok(answers)
    }

    /// Picks a write to keep, and leaves the alternative, in which it is not kept, for later.
    fn branch(&mut self, node: &Node) -> Result<Option<(usize, Line)>, Stopped> {
        let (lane, failure) = node.failing[0];
        let mut scratch = Vec::new();
        let terms = Terms { flushed: &node.least, allowed: &node.most };
        let nearest = undecided_flushes(self.problem.lanes.ops(lane, &mut scratch), terms)
            .min_by_key(|op| (op.invoked > failure, op.invoked.abs_diff(failure)));
        let Some(write) = nearest else { return Ok(None) };
        let mut without = node.clone();
        without.most[write.era()] = write.invoked - 1;
        self.alternatives.push(without);
        let node_size = 2 * size_of_val(&node.least[..]) + size_of_val(&node.failing[..]);
        if self.alternatives.len() * node_size > self.budget.memory {
            return Err((lane, Stop::Memory));
        }
        Ok(Some((write.era(), write.invoked)))
    }
}
