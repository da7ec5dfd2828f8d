//! What the models that were not asked for would say.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::history::Verb;
use crate::op::flag;
use crate::options::Budget;
use crate::solve::{Problem, Solution, Wanted, solve};
use crate::{History, Model, Monitor, Verdict};

/// Verdicts found so far, starting with that of the model that was asked for.
pub(crate) type Known = Vec<(Model, Verdict)>;

/// Solves `problem`. With too few blocks to keep every core busy, it solves for `strict` meanwhile,
/// and waits `patience()` longer for that.
pub(crate) fn solve_with_head_start(
    history: &History,
    problem: &Problem,
    budget: Budget,
    patience: impl Fn() -> Duration,
) -> (Solution, Known) {
    let has_idle_core = problem.lanes.threads_worth() > problem.lanes.threads();
    let is_worthwhile =
        has_idle_core && !Implications::of(history).hold(problem.model, Model::Strict);
    let monitor = Monitor::default();
    let share = if is_worthwhile { budget.memory / 8 } else { 0 };
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let strict = Problem { model: Model::Strict, ..*problem };
        let side = Budget { memory: share, monitor: &monitor, ..budget };
        let search = move || sender.send(solve(&strict, Wanted::Verdict, side).verdict());
        if is_worthwhile {
            _ = thread::Builder::new().spawn_scoped(scope, search);
        } else {
            drop(search);
        }
        let solution = solve(
            problem,
            Wanted::AllConflicts,
            Budget { memory: budget.memory - share, ..budget },
        );
        let mut known = vec![(problem.model, solution.verdict())];
        if solution.verdict() == Verdict::Consistent {
            let strict =
                receiver.recv_timeout(patience()).ok().filter(|&found| found != Verdict::Undecided);
            known.extend(strict.map(|verdict| (Model::Strict, verdict)));
        }
        monitor.cancel();
        (solution, known)
    })
}

/// Searches only where the verdict does not follow from one that is known.
pub(crate) fn verdicts(
    history: &History,
    problem: &Problem,
    mut known: Known,
    budget: Budget,
) -> Known {
    let implications = Implications::of(history);
    let others = Model::ALL.into_iter().filter(|&model| model != problem.model);
    let mut verdicts = Vec::new();
    for model in others.rev() {
        let follows = known.iter().find(|&&(other, verdict)| match verdict {
            Verdict::Consistent => implications.hold(other, model),
            Verdict::Violation => implications.hold(model, other),
            Verdict::Undecided => false,
        });
        let search = || solve(&Problem { model, ..*problem }, Wanted::Verdict, budget).verdict();
        let found = (model, follows.map_or_else(search, |&(_, verdict)| verdict));
        known.push(found);
        verdicts.insert(0, found);
    }
    verdicts
}

struct Implications {
    has_crashes: bool,
    has_preflush_writes: bool,
}

impl Implications {
    fn of(history: &History) -> Self {
        let has_crashes = !history.crashes.is_empty();
        let mut writes = history.requests.iter().filter(|request| request.verb != Verb::Flush);
        let has_preflush_writes =
            has_crashes && writes.any(|write| write.flags & flag::PREFLUSH != 0);
        Implications { has_crashes, has_preflush_writes }
    }

    /// If the history is consistent under `stronger`, must it be under `weaker`?
    fn hold(&self, stronger: Model, weaker: Model) -> bool {
        let is_strict =
            stronger == Model::Strict || stronger == Model::Linux && !self.has_preflush_writes;
        stronger == weaker || is_strict || !self.has_crashes
    }
}
