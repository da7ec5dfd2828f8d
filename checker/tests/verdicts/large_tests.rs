//! Histories beyond the oracle's reach, whose verdict is known by construction.

use clap::ValueEnum;
use durcut::{Kind, Model, Verdict};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::campaign::{ensure, require, seeds};
use crate::checker::check;
use crate::event::{Event, Op, Request};
use crate::generators::{Rng, mutate_a_read, rarely, simulated, sometimes};
use crate::history::History;
use crate::simulator::{Fault, Promise, Workload};
use crate::witness;

/// Thousands of requests. A queue is deep only where each read names its write: elsewhere the
/// problem is NP-complete, and the checker may rightly give up.
fn large_workload(rng: &mut Rng) -> Workload {
    let unique = Workload {
        seed: rng.random(),
        requests: rng.random_range(500..4000),
        blocks: *[1, 2, 4, 16, 256].choose(rng).unwrap(),
        depth: *[1, 2, 8, 32, 200].choose(rng).unwrap(),
        load: *[0.3, 1.0].choose(rng).unwrap(),
        crashes: *[0, 1, 5, 30, 200].choose(rng).unwrap(),
        max_count: *[1, 1, 4].choose(rng).unwrap(),
        flush: sometimes(0.05, rng),
        read: *[0.1, 0.5, 0.8].choose(rng).unwrap(),
        fua: sometimes(0.1, rng),
        preflush: sometimes(0.1, rng),
        fail: rarely(0.02, rng),
        unknown_initial: rng.random_bool(0.25),
        ..Workload::default()
    };
    if rng.random_bool(0.6) {
        return unique;
    }
    Workload {
        depth: rng.random_range(1..=4),
        values: rng.random_bool(0.7).then(|| rng.random_range(2..=8)),
        discard: sometimes(0.05, rng),
        valueless: rarely(0.05, rng),
        fail: rarely(0.002, rng),
        ..unique
    }
}

#[test]
fn an_honest_disk_is_never_accused() {
    for (seed, mut rng) in seeds(300) {
        let promise = *Promise::value_variants().choose(&mut rng).unwrap();
        let workload = Workload { promise, ..large_workload(&mut rng) };
        let (history, _) = simulated(&workload);
        for model in Model::ALL {
            if model == Model::Linux || promise == Promise::Strict {
                let found = check(&history, model).unwrap().verdict;
                assert_eq!(
                    found,
                    Verdict::Consistent,
                    "DURCUT_TEST_SEED={seed}, {model:?}, {workload:?}"
                );
            }
        }
    }
}

#[test]
fn a_planted_fault_is_found_at_its_lines() {
    for (seed, mut rng) in seeds(200) {
        let fault = *Fault::value_variants().choose(&mut rng).unwrap();
        let mut workload = Workload { fault: Some(fault), ..large_workload(&mut rng) };
        workload.blocks = workload.blocks.max(fault.blocks_needed());
        let (history, planted) = simulated(&workload);
        let planted = planted.unwrap();
        for model in Model::ALL {
            let case = format!("DURCUT_TEST_SEED={seed}, {model:?}, {workload:?}, {planted:?}");
            let report = check(&history, model).unwrap();
            assert_eq!(report.verdict, Verdict::Violation, "{case}");
            let [violation] = &report.violations[..] else {
                panic!("{} violations: {case}", report.violations.len());
            };
            assert_eq!(violation.kind, kind(fault), "{case}");
            let blocks = planted.block..planted.block + fault.blocks_needed();
            assert!(blocks.contains(&violation.block), "block {}: {case}", violation.block);
            let is_reported = |&line: &usize| violation.lines.contains(&(line as u32));
            assert!(planted.lines.iter().all(is_reported), "lines {:?}: {case}", violation.lines);
            let consistent =
                |history: &History| check(history, model).unwrap().verdict != Verdict::Violation;
            witness::verify(&history, model, violation, consistent)
                .unwrap_or_else(|complaint| panic!("{case}: {complaint}"));
        }
    }
}

fn kind(fault: Fault) -> Kind {
    match fault {
        Fault::LostFlushedWrite => Kind::LostFlushedWrite,
        Fault::LostFuaWrite => Kind::LostFuaWrite,
        Fault::StaleRead => Kind::StaleRead,
        Fault::PayloadBeforeFlush => Kind::PayloadBeforeFlush,
    }
}

/// Unique values allow a fast method, and others need a search. A discard of every block at the
/// very end changes no verdict but spoils uniqueness, so each method can be held against the other.
#[test]
fn a_final_discard_changes_no_verdict() {
    let mut verdicts = [0; 2];
    for (seed, mut rng) in seeds(2000) {
        let blocks = rng.random_range(1..=4);
        let workload = Workload {
            seed: rng.random(),
            requests: rng.random_range(20..120),
            blocks,
            depth: rng.random_range(2..=7),
            crashes: rng.random_range(0..=10),
            max_count: rng.random_range(1..=2),
            flush: sometimes(0.1, &mut rng),
            fua: sometimes(0.2, &mut rng),
            preflush: sometimes(0.3, &mut rng),
            fail: rarely(0.05, &mut rng),
            unknown_initial: rng.random_bool(0.25),
            ..Workload::default()
        };
        let (mut history, _) = simulated(&workload);
        mutate_a_read(&mut history, &mut rng);
        for model in Model::ALL {
            let verdict = require(seed, &history, |history| {
                let mut discarded = history.clone();
                let request = Request::new(Op::Discard, 0..blocks);
                discarded.events.extend([
                    Event::Invoke { id: 0, request },
                    Event::Ok { id: 0, values: Vec::new() },
                ]);
                let (plain, after) =
                    (check(history, model)?.verdict, check(&discarded, model)?.verdict);
                ensure!(
                    plain == after && plain != Verdict::Undecided,
                    "{model:?}: {plain:?}, then {after:?}"
                );
                Ok(plain)
            });
            verdicts[usize::from(verdict == Verdict::Consistent)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 1000), "one-sided: {verdicts:?}");
}
