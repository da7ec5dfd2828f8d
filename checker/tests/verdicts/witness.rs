//! What makes an explanation right.

use std::iter::once;
use std::mem::discriminant;

use durcut::{Model, Violation};
use itertools::Itertools;
use serde_json::Value as Json;

use crate::campaign::{Outcome, ensure};
use crate::checker::check;
use crate::event::Op;
use crate::history::{Call, History};
use crate::oracle;

/// The oracle judges the witness. `consistent` judges histories as large as `history`.
pub fn verify(
    history: &History,
    model: Model,
    violation: &Violation,
    consistent: impl Fn(&History) -> bool,
) -> Outcome {
    let Violation { kind, block, lines, witness: text, .. } = violation;
    let witness = History::parse(text);
    let verify = || {
        let places = places(history, violation)?;
        verify_sub_history(history, &witness, &places)?;
        let reads_the_block =
            |call: &Call| call.request.op == Op::Read && call.value(*block).is_some();
        ensure!(witness.calls().iter().any(reads_the_block), "no line is a read of that block");
        verify_minimal(&witness, model)?;
        ensure!(
            !consistent(&with_only_the_reads_of(&witness, &places, history)),
            "the witness drops a write that excuses it"
        );
        verify_kind(model, violation)
    };
    verify().map_err(|complaint| {
        format!("{model:?}, {kind:?} on block {block}, lines {lines:?}: {complaint}\nThe witness:\n{text}")
    })
}

fn verify_kind(model: Model, violation: &Violation) -> Outcome {
    let again = check(&violation.witness, model)?;
    let kinds = again.violations.iter().map(|again| again.kind).collect_vec();
    ensure!(kinds.contains(&violation.kind), "checking the witness gives {kinds:?}");
    Ok(())
}

fn verify_minimal(witness: &History, model: Model) -> Outcome {
    ensure!(!oracle::consistent(witness, model), "the witness is consistent");
    for call in witness.calls() {
        let line = call.invoked + 1;
        let is_needed = call.request.writes() || oracle::consistent(&witness.without(&call), model);
        ensure!(is_needed, "line {line} of the witness is not needed");
        let flags_are_needed =
            witness.without_a_flag(&call).iter().all(|fewer| oracle::consistent(fewer, model));
        ensure!(flags_are_needed, "a flag on line {line} of the witness is not needed");
    }
    Ok(())
}

/// Where each event of the witness is in the history, going by its `line` field.
fn places(history: &History, violation: &Violation) -> Outcome<Vec<usize>> {
    let line = |text| serde_json::from_str::<Json>(text).ok()?["line"].as_u64();
    let lines: Option<Vec<u64>> = violation.witness.lines().skip(1).map(line).collect();
    let lines = lines.ok_or("an event of the witness does not name its line")?;
    ensure!(lines.is_sorted(), "the witness reorders the history");
    // A request may be split by block, and then its lines repeat.
    let reported = violation.lines.iter().map(|&line| u64::from(line));
    ensure!(lines.iter().copied().dedup().eq(reported), "the lines are not the witness's");
    ensure!(
        lines.iter().all(|&line| (2..=history.events.len()).contains(&(line as usize))),
        "no such line"
    );
    Ok(once(0).chain(lines.iter().map(|&line| line as usize - 1)).collect())
}

/// The witness is lines of the history, from which only blocks or flags may be missing.
fn verify_sub_history(history: &History, witness: &History, places: &[usize]) -> Outcome {
    ensure!(witness.initial() == history.initial(), "the witness starts from another value");
    for (event, &place) in witness.events.iter().zip(places).skip(1) {
        ensure!(
            discriminant(event) == discriminant(&history.events[place]),
            "{event} is not line {}",
            place + 1
        );
    }
    let calls = history.calls();
    for kept in witness.calls() {
        let original = calls.iter().find(|call| call.invoked == places[kept.invoked]).unwrap();
        let same_answer = kept.answered.is_none_or(|at| original.answered == Some(places[at]));
        ensure!(
            same_answer && is_part_of(&kept, original),
            "the witness changes line {}",
            original.invoked + 1
        );
    }
    Ok(())
}

/// Any history becomes a violation if it loses the write that a read saw. So the witness's reads
/// must still be wrong in this one, which has all the writes, and no other read that says anything.
fn with_only_the_reads_of(witness: &History, places: &[usize], history: &History) -> History {
    let kept = witness.calls();
    let mut quiet = history.clone();
    for read in history.calls().iter().filter(|call| !call.returned.is_empty()) {
        let parts = kept.iter().filter(|kept| places[kept.invoked] == read.invoked);
        match parts.flat_map(|part| part.request.blocks.clone()).minmax().into_option() {
            Some((first, last)) => quiet = quiet.narrowed(read, first..last + 1),
            None => quiet.returned_mut(read.answered.unwrap()).clear(),
        }
    }
    quiet
}

/// The same request, on the same blocks or fewer, with the same flags or fewer.
fn is_part_of(part: &Call, whole: &Call) -> bool {
    let (kept, original) = (part.request, whole.request);
    let same_data =
        |block| original.blocks.contains(&block) && part.value(block) == whole.value(block);
    match kept.op {
        // "A `preflush` write with no data."
        Op::Flush => original.flushes(),
        _ => {
            kept.writes() == original.writes()
                && kept.blocks.clone().all(same_data)
                && (original.flags.fua || !kept.flags.fua)
                && (original.flags.preflush || !kept.flags.preflush)
        }
    }
}
