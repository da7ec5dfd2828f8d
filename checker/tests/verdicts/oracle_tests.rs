//! Why to believe the oracle and the simulator, before they judge the checker.

use std::fs;
use std::path::Path;

use clap::ValueEnum;
use durcut::Model;
use rand::seq::IndexedRandom;

use crate::campaign::{ensure, require, seeds};
use crate::generators::{self, simulated, small_workload};
use crate::history::History;
use crate::oracle;
use crate::simulator::{Fault, Promise, Workload};

pub struct Litmus {
    pub name: String,
    pub history: History,
    pub model: Model,
    pub consistent: bool,
}

/// Each litmus history, under each model.
pub fn litmus() -> Vec<Litmus> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../traces/litmus");
    let read = |name: &str| fs::read_to_string(folder.join(name)).expect(name);
    let table = read("verdicts.tsv");
    let mut rows = table.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let heading = rows.next().expect("a heading");
    let mut cases = Vec::new();
    for row in rows {
        for model in Model::ALL {
            let column = heading.iter().position(|&name| name == model.name()).expect("a column");
            let (name, history) = (row[0].into(), History::parse(&read(row[0])));
            cases.push(Litmus { name, history, model, consistent: row[column] == "consistent" });
        }
    }
    assert!(cases.len() >= 3 * 35, "litmus histories are missing");
    cases
}

#[test]
fn the_oracle_gives_the_litmus_verdicts() {
    for Litmus { name, history, model, consistent } in litmus() {
        assert_eq!(oracle::consistent(&history, model), consistent, "{name}, {model:?}");
    }
}

#[test]
fn the_oracles_shortcut_changes_no_verdict() {
    let mut verdicts = [0; 2];
    for (seed, mut rng) in seeds(2000) {
        let history = generators::borderline(&mut rng);
        if history.calls().len() <= 12 {
            verdicts[require(seed, &history, |history| {
                let literal = oracle::literal::consistent(history);
                ensure!(
                    oracle::consistent(history, Model::DurableCut) == literal,
                    "literally: {literal}"
                );
                Ok(usize::from(literal))
            })] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 200), "one-sided: {verdicts:?}");
}

#[test]
fn the_simulated_disk_keeps_its_promise() {
    for (seed, mut rng) in seeds(5000) {
        let workload = small_workload(&mut rng);
        let (history, _) = simulated(&workload);
        for model in Model::ALL {
            if model == Model::Linux || workload.promise == Promise::Strict {
                assert!(oracle::consistent(&history, model), "seed {seed}, {model:?}:\n{history}");
            }
        }
    }
}

#[test]
fn a_planted_fault_is_a_violation_and_the_only_one() {
    for (seed, mut rng) in seeds(200) {
        let fault = *Fault::value_variants().choose(&mut rng).unwrap();
        let workload = Workload {
            requests: 4,
            blocks: 3,
            depth: 1,
            promise: Promise::Strict,
            fault: Some(fault),
            ..small_workload(&mut rng)
        };
        let (history, truth) = simulated(&workload);
        let lie = *truth.planted.unwrap().lines.last().unwrap();
        let calls = history.calls();
        let honest = history.without(calls.iter().find(|call| call.invoked + 1 == lie).unwrap());
        for model in Model::ALL {
            assert!(!oracle::consistent(&history, model), "seed {seed}, {model:?}:\n{history}");
            assert!(oracle::consistent(&honest, model), "seed {seed}, {model:?}:\n{honest}");
        }
    }
}
