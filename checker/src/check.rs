//! From a history to its report.

use std::io::Read;
use std::time::{Duration, Instant};

use crate::explain::explain;
use crate::history::{IMPORTED, last_invoked};
use crate::lanes::Lanes;
use crate::options::{Budget, Stop};
use crate::solve::{Problem, Solution};
use crate::{
    History, Input, Model, Options, ReadError, Report, Tested, Undecided, Verdict, others, tested,
};

/// Reads a history and checks it. One that does not fit in memory is undecided, not an error.
pub fn check_reader(input: impl Read + Send, options: &Options) -> Result<Report, ReadError> {
    check_input(Input::open(input, options)?, options)
}

/// Like [`check_reader`], for an input that has been looked at.
pub fn check_input(input: Input, options: &Options) -> Result<Report, ReadError> {
    let start = Instant::now();
    let history = input.blocks(options);
    let read_seconds = start.elapsed().as_secs_f64();
    let report = match history {
        Ok(history) => check(&history, options),
        Err(error @ (ReadError::TooLarge { .. } | ReadError::Cancelled)) => Report {
            undecided: Some(Undecided { block: None, reason: error.to_string() }),
            ..undecided(options.model.unwrap_or_default())
        },
        Err(error) => return Err(error),
    };
    Ok(Report { read_seconds, ..report })
}

pub fn check(history: &History, options: &Options) -> Report {
    let start = Instant::now();
    let model = options.model.or(history.model).unwrap_or_default();
    let mut report = Report {
        tested: tested::requests(history),
        warnings: history.warnings.clone(),
        ..undecided(model)
    };
    let budget = options.budget(history);
    if history.imported {
        report.undecided = Some(Undecided { block: None, reason: IMPORTED.into() });
    } else if let Err((block, stop)) = decide(history, &mut report, options.memory, budget) {
        report.undecided = Some(Undecided { block, reason: options.reason(stop) });
    }
    Report { check_seconds: start.elapsed().as_secs_f64(), ..report }
}

pub(crate) fn undecided(model: Model) -> Report {
    Report {
        model,
        verdict: Verdict::Undecided,
        violations: Vec::new(),
        violating_blocks: 0,
        undecided: None,
        tested: Tested::default(),
        other_models: Vec::new(),
        warnings: Vec::new(),
        read_seconds: 0.0,
        check_seconds: 0.0,
    }
}

fn decide(
    history: &History,
    report: &mut Report,
    memory: usize,
    budget: Budget,
) -> Result<(), (Option<u64>, Stop)> {
    let start = Instant::now();
    // What follows the verdict is a courtesy, and must not take far longer than the verdict did.
    let allowance = || Duration::from_secs(2) + 2 * start.elapsed();
    let lanes = Lanes::new(history, memory).map_err(|stop| (None, stop))?;
    let flushes = history.flushes();
    let flushed = last_invoked(&flushes);
    let problem =
        Problem { lanes: &lanes, model: report.model, initial: history.initial, flushed: &flushed };
    let (solution, known) = others::solve_with_head_start(history, &problem, budget, allowance);
    report.verdict = solution.verdict();

    let allowance = allowance();
    let unhurried = Budget { deadline: None, ..budget };
    match solution {
        Solution::Undecided { lane, stop } => return Err((Some(lanes.block(lane)), stop)),
        Solution::Violation(conflicts) => {
            report.violating_blocks = conflicts.len();
            explain(history, &problem, &flushes, &conflicts, unhurried.at_most(allowance), report);
        }
        Solution::Consistent { .. } => {}
    }
    if report.verdict == Verdict::Consistent {
        tested::add_writes(&mut report.tested, &problem, unhurried);
        report.warnings.extend(untested(&report.tested).map(String::from));
    } else {
        // The search may have stopped at the time limit, with most blocks still to go.
        tested::add_writes(&mut report.tested, &problem, unhurried.at_most(allowance));
    }
    report.other_models = others::verdicts(history, &problem, known, budget.at_most(allowance));
    Ok(())
}

fn untested(tested: &Tested) -> Option<&'static str> {
    if tested.reads == 0 {
        Some("nothing was tested: no read returned a value")
    } else if tested.crashes == 0 {
        Some("durability went untested: the history has no crash")
    } else if tested.durable_writes_read_back == 0 {
        Some("durability went untested: no durable write was read back after a crash")
    } else {
        None
    }
}
