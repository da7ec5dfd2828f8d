//! From a violation to the few lines that show it.

mod case;
mod shrink;
mod sources;
mod story;
mod witness;

use crate::history::Flush;
use crate::options::{Budget, Monitor, Phase};
use crate::solve::{Conflict, Problem};
use crate::{History, Report};
use case::Case;

const MOST_EXPLAINED: usize = 100;

/// Explains the first conflict, and as many more as `budget` has time for.
pub(crate) fn explain(
    history: &History,
    problem: &Problem,
    flushes: &[Vec<Flush>],
    conflicts: &[Conflict],
    budget: Budget,
    report: &mut Report,
) {
    let conflicts = &conflicts[..conflicts.len().min(MOST_EXPLAINED)];
    budget.monitor.begin(Phase::Explaining, conflicts.len());
    for conflict in conflicts {
        let (case, is_minimal) =
            shrink::shrink(Case::new(problem, flushes, conflict), conflict, flushes, budget);
        if !is_minimal && !report.violations.is_empty() {
            break;
        }
        if !is_minimal {
            report
                .warnings
                .push("the witness may not be minimal: shrinking it ran out of time".into());
        }
        report.violations.push(story::tell(&case, history, budget));
        budget.monitor.advance(1);
    }
}

/// Keeps the many small searches of shrinking out of the progress that the user sees.
fn quietly<T>(budget: Budget, search: impl FnOnce(Budget) -> T) -> T {
    search(Budget { monitor: &Monitor::default(), ..budget })
}
