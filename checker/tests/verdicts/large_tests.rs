//! Histories beyond the oracle's reach, whose verdict is known in some other way.

use clap::ValueEnum;
use durcut::{Kind, Model, Report, Verdict};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::campaign::{Outcome, ensure, export, require, seeds};
use crate::checker::{check, has_certificate, verdict};
use crate::generators::{self, Rng, mutate_a_read, rarely, simulated, small_workload, sometimes};
use crate::history::History;
use crate::simulator::{Fault, Promise, Workload};
use crate::{disguises, oracle, witness};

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
        export(&history);
        for model in Model::ALL {
            if model == Model::Linux || promise == Promise::Strict {
                let found = check(&history, model).unwrap().verdict;
                assert_eq!(
                    found,
                    Verdict::Consistent,
                    "DURCUT_TEST_SEED={seed}, {model:?}, {workload:?}"
                );
                assert_eq!(has_certificate(&history, model), Ok(true), "DURCUT_TEST_SEED={seed}");
            }
        }
    }
}

/// With repeated values nobody can tell which write a read saw, so these are unique.
#[test]
fn a_pass_claims_no_more_than_happened() {
    let (mut claimed, mut happened) = ([0; 2], [0; 2]);
    for (seed, mut rng) in seeds(3000) {
        let workload = Workload {
            requests: rng.random_range(5..60),
            values: None,
            promise: Promise::Strict,
            ..small_workload(&mut rng)
        };
        let (history, truth) = simulated(&workload);
        let real = [truth.tally.durable_writes_read_back, truth.tally.unflushed_writes_lost];
        for model in Model::ALL {
            let tested = check(&history, model).unwrap().tested;
            let case = || {
                format!(
                    "DURCUT_TEST_SEED={seed}, {model:?}, {tested:?}, {:?}:\n{history}",
                    truth.tally
                )
            };
            assert_eq!(tested.requests as u64, workload.requests, "{}", case());
            assert_eq!(tested.crashes as u64, workload.crashes, "{}", case());
            let claims = [tested.durable_writes_read_back, tested.unflushed_writes_lost];
            for i in 0..2 {
                assert!(claims[i] <= real[i], "{}", case());
                claimed[i] += claims[i];
                happened[i] += real[i];
            }
        }
    }
    println!("read back and lost: claimed {claimed:?} of {happened:?}");
    assert!((0..2).all(|i| claimed[i] * 10 > happened[i]), "only {claimed:?} of {happened:?}");
}

#[test]
fn a_planted_fault_is_found_at_its_lines() {
    for (seed, mut rng) in seeds(200) {
        let fault = *Fault::value_variants().choose(&mut rng).unwrap();
        let mut workload = Workload { fault: Some(fault), ..large_workload(&mut rng) };
        workload.blocks = workload.blocks.max(fault.blocks_needed());
        let (history, truth) = simulated(&workload);
        let planted = truth.planted.unwrap();
        for model in Model::ALL {
            let case = format!("DURCUT_TEST_SEED={seed}, {model:?}, {workload:?}, {planted:?}");
            let report = check(&history, model).unwrap();
            assert_eq!(report.verdict, Verdict::Violation, "{case}");
            let [violation] = &report.violations[..] else {
                panic!("{} violations: {case}", report.violations.len());
            };
            assert_eq!((violation.kind, violation.block), (kind(fault), planted.block), "{case}");
            let is_reported = |&line: &usize| violation.lines.contains(&(line as u32));
            assert!(planted.lines.iter().all(is_reported), "lines {:?}: {case}", violation.lines);
            verify_first_witness(&history, &report)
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

/// Nobody knows the verdict here, but the oracle can confirm each violation from its witness.
#[test]
fn a_run_with_a_read_changed_is_convicted_only_on_evidence() {
    let mut verdicts = [0; 2];
    for (seed, mut rng) in seeds(2000) {
        let workload = Workload {
            requests: rng.random_range(20..200),
            blocks: rng.random_range(1..=4),
            depth: rng.random_range(2..=16),
            crashes: rng.random_range(0..=12),
            values: None,
            discard: 0.0,
            valueless: 0.0,
            promise: Promise::Strict,
            ..small_workload(&mut rng)
        };
        let (mut history, _) = simulated(&workload);
        mutate_a_read(&mut history, &mut rng);
        for model in Model::ALL {
            let consistent = require(seed, &history, |history| {
                let report = check(history, model)?;
                ensure!(
                    report.verdict == verdict(report.violations.is_empty()),
                    "{model:?}: {report:?}"
                );
                let agree = report.other_models.iter().all(|other| other.1 == Verdict::Consistent);
                let implied = model == Model::Strict && report.verdict == Verdict::Consistent;
                ensure!(agree || !implied, "strict passes, yet {:?}", report.other_models);
                verify_first_witness(history, &report)?;
                Ok(report.violations.is_empty())
            });
            verdicts[usize::from(consistent)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 1000), "one-sided: {verdicts:?}");
}

#[test]
fn long_requests_keep_the_oracles_verdict() {
    compare_in_disguise(4000, disguises::widened);
}

#[test]
fn hundreds_of_reads_in_flight_keep_the_oracles_verdict() {
    compare_in_disguise(1000, |history, rng| {
        disguises::with_echoed_reads(history, *[20, 63, 64, 260].choose(rng).unwrap())
    });
}

fn compare_in_disguise(count: u64, disguise: fn(&History, &mut Rng) -> History) {
    let mut verdicts = [0; 2];
    for (seed, mut rng) in seeds(count) {
        let generate = [generators::uniform, generators::borderline, generators::spanning]
            .choose(&mut rng)
            .unwrap();
        let small = generate(&mut rng);
        for model in Model::ALL {
            let consistent = require(seed, &small, |small| {
                let large = disguise(small, &mut rng.clone());
                let consistent = oracle::consistent(small, model);
                let report = check(&large, model)?;
                let found = report.verdict;
                ensure!(
                    found == verdict(consistent),
                    "{model:?}: {found:?} once it is disguised as\n{large}"
                );
                verify_first_witness(&large, &report)?;
                Ok(consistent)
            });
            verdicts[usize::from(consistent)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&found| found > count / 2), "one-sided: {verdicts:?}");
}

/// The oracle judges the witness, and the checker whatever is as large as the history.
fn verify_first_witness(history: &History, report: &Report) -> Outcome {
    let Some(violation) = report.violations.first() else { return Ok(()) };
    let consistent =
        |history: &History| check(history, report.model).unwrap().verdict != Verdict::Violation;
    witness::verify(history, report.model, violation, consistent)
}
