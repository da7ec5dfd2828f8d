//! The checker against the oracle, on small histories, under every model.

use durcut::Model;
use rand::RngExt;

use crate::campaign::{Outcome, ensure, export, require, seeds};
use crate::checker::{check, has_certificate, verdict};
use crate::generators::{self, Rng};
use crate::history::History;
use crate::oracle_tests::{Litmus, litmus};
use crate::{oracle, witness};

#[test]
fn litmus_histories() {
    for Litmus { name, history, model, consistent } in litmus() {
        assert_eq!(
            check(&history, model).unwrap().verdict,
            verdict(consistent),
            "{name}, {model:?}"
        );
        agree(&history).unwrap_or_else(|complaint| panic!("{name}: {complaint}"));
    }
}

/// Each is consistent only by a choice that random histories seldom force: which of two equal writes
/// a read saw, and a cut that is linearized otherwise than its era.
#[test]
fn directed_histories_and_their_neighbours() {
    let directed = [
        include_str!("directed/twin-needed-later.jsonl"),
        include_str!("directed/cut-omits-the-read-that-needs-the-survivor.jsonl"),
    ];
    for history in directed.map(History::parse) {
        let allowed_by = agree(&history).unwrap_or_else(|complaint| panic!("{history}{complaint}"));
        assert!(allowed_by.contains(&Model::DurableCut), "{history}");
        for (seed, mut rng) in seeds(500) {
            require(seed, &generators::jostled(&history, &mut rng), agree);
        }
    }
}

#[test]
fn uniformly_random_histories() {
    compare(
        generators::uniform,
        20_000,
        Floors { each_verdict: 3000, only_linux: 80, only_durable_cut: 8 },
    );
}

#[test]
fn honest_runs_with_a_read_changed() {
    compare(
        generators::mutated,
        20_000,
        Floors { each_verdict: 2000, only_linux: 60, only_durable_cut: 5 },
    );
}

#[test]
fn reads_at_the_edge_of_what_is_allowed() {
    compare(
        generators::borderline,
        10_000,
        Floors { each_verdict: 1800, only_linux: 200, only_durable_cut: 40 },
    );
}

#[test]
fn many_overlapping_operations_on_one_block() {
    compare(
        generators::crowded,
        2_000,
        Floors { each_verdict: 1200, only_linux: 80, only_durable_cut: 20 },
    );
}

#[test]
fn unanswered_preflush_writes_across_blocks_and_eras() {
    compare(
        generators::entangled,
        3_000,
        Floors { each_verdict: 2000, only_linux: 120, only_durable_cut: 100 },
    );
}

#[test]
fn a_choice_among_unanswered_preflush_writes() {
    compare(
        generators::rivals,
        2_000,
        Floors { each_verdict: 1000, only_linux: 0, only_durable_cut: 0 },
    );
}

#[test]
fn many_short_eras() {
    compare(
        generators::many_eras,
        2_000,
        Floors { each_verdict: 2000, only_linux: 120, only_durable_cut: 40 },
    );
}

/// The least that a generator must yield, per 10,000 histories, for agreement to mean much.
struct Floors {
    /// Under each model.
    each_verdict: usize,
    /// Consistent under this model alone. These two make every pair of models differ.
    only_linux: usize,
    only_durable_cut: usize,
}

fn compare(generate: fn(&mut Rng) -> History, count: u64, floors: Floors) {
    let mut verdicts = Vec::new();
    for (seed, mut rng) in seeds(count) {
        let history = generate(&mut rng);
        let history = if rng.random() { history.with_recycled_ids() } else { history };
        verdicts.push(require(seed, &history, agree));
    }

    let at_least = |floor: usize, what: &str, matches: &dyn Fn(&[Model]) -> bool| {
        let found = verdicts.iter().filter(|allowed_by| matches(allowed_by)).count();
        println!("{what}: {found} of {}", verdicts.len());
        assert!(found * 10_000 >= floor * verdicts.len(), "too few histories are {what}: {found}");
    };
    for model in Model::ALL {
        let name = model.name();
        at_least(floors.each_verdict, &format!("consistent under {name}"), &|by| {
            by.contains(&model)
        });
        at_least(floors.each_verdict, &format!("violations of {name}"), &|by| !by.contains(&model));
    }
    at_least(floors.only_linux, "consistent only under linux", &|by| by == [Model::Linux]);
    at_least(floors.only_durable_cut, "consistent only under durable-cut", &|by| {
        by == [Model::DurableCut]
    });
}

/// Holds all that the checker says against the oracle. Returns the models that allow the history.
fn agree(history: &History) -> Outcome<Vec<Model>> {
    export(history);
    let allowed_by: Vec<Model> =
        Model::ALL.into_iter().filter(|&model| oracle::consistent(history, model)).collect();
    let expected = |model| verdict(allowed_by.contains(&model));
    ensure!(
        !allowed_by.contains(&Model::Strict) || allowed_by.len() == Model::ALL.len(),
        "strict should imply both others, yet the oracle allows only {allowed_by:?}"
    );

    for model in Model::ALL {
        let report = check(history, model)?;
        let (found, wanted) = (report.verdict, expected(model));
        ensure!(found == wanted, "{model:?}: the checker says {found:?}, the oracle {wanted:?}");
        let certified = has_certificate(history, model)?;
        ensure!(verdict(certified) == wanted, "{model:?}: {wanted:?}, certificate: {certified}");

        let others = Model::ALL.into_iter().filter(|&other| other != model);
        let others: Vec<_> = others.map(|other| (other, expected(other))).collect();
        let found = &report.other_models;
        ensure!(*found == others, "{model:?}: other_models is {found:?}, not {others:?}");

        let explained = !report.violations.is_empty();
        ensure!(
            explained != allowed_by.contains(&model),
            "{model:?}: {wanted:?}, explained: {explained}"
        );
        for violation in &report.violations {
            witness::verify(history, model, violation, |history| {
                oracle::consistent(history, model)
            })?;
        }
    }
    Ok(allowed_by)
}
