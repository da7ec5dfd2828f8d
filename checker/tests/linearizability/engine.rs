//! Random automata, deterministic or not, as models.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use durcut::Options;
use durcut::general::{Model, Operation, Outcome, Placed, linearize};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::brute::{first_missed, intervals, may_follow, stuck_at};
use crate::seeds::{Rng, seeds};

/// `moves[op][state]` are the next states. An operation is its part and its number.
#[derive(Debug)]
struct Automaton {
    moves: Vec<Vec<Vec<u8>>>,
    gives_hints: bool,
    /// Each search asks for the initial state once.
    searches: AtomicUsize,
}

type Op = (u64, usize);

impl Automaton {
    fn random(rng: &mut Rng) -> Automaton {
        let (states, density) = (rng.random_range(2..7), [0.15, 0.3][rng.random_range(0..2)]);
        let moves = (0..rng.random_range(2..8)).map(|_| {
            let (shape, from, to) =
                (rng.random_range(0..5), rng.random_range(0..states), rng.random_range(0..states));
            let row = |state: u8| match shape {
                0 => Vec::from_iter((state == from).then_some(state)),
                1 => Vec::from_iter((state == from).then_some(to)),
                2 => vec![to],
                3 => vec![(state + 1) % states],
                _ => (0..states).filter(|_| rng.random_bool(density)).collect(),
            };
            (0..states).map(row).collect()
        });
        Automaton { moves: moves.collect(), gives_hints: rng.random_bool(0.7), searches: 0.into() }
    }

    fn next(&self, state: u8, op: &Op) -> Vec<u8> {
        self.moves[op.1][state as usize].clone()
    }

    /// A run in which an operation is now and then one that cannot happen.
    fn history(&self, rng: &mut Rng, part: u64, len: usize, slips: f64) -> Vec<Operation<Op>> {
        let (mut state, unknown) = (0, [0.0, 0.15, 0.5][rng.random_range(0..3)]);
        let all: Vec<Op> = (0..self.moves.len()).map(|op| (part, op)).collect();
        let times = intervals(rng, len, unknown);
        let operation = |(invoked, returned): (u64, Option<u64>)| {
            let slips = rng.random_bool(slips);
            let possible = all.iter().filter(|op| slips || !self.next(state, op).is_empty());
            let op = **possible.collect::<Vec<_>>().choose(rng).unwrap_or(&&all[0]);
            if returned.is_some() || rng.random_bool(0.5) {
                state = *self.next(state, &op).choose(rng).unwrap_or(&state);
            }
            Operation { op, invoked, returned }
        };
        times.into_iter().map(operation).collect()
    }

    /// The set of the order's operations, and its last state, if it keeps to time and to the model.
    fn replay(&self, history: &[Operation<Op>], order: &[Placed<u8>]) -> Option<(u64, u8)> {
        order.iter().try_fold((0, 0), |(placed, state), one| {
            let is_legal = may_follow(history, placed, one.operation)
                && self.next(state, &history[one.operation].op).contains(&one.state);
            is_legal.then_some((placed | 1 << one.operation, one.state))
        })
    }
}

impl Model for Automaton {
    type State = u8;
    type Op = Op;

    fn initial(&self) -> u8 {
        self.searches.fetch_add(1, Relaxed);
        0
    }

    fn step(&self, &state: &u8, op: &Op, next: &mut Vec<u8>) {
        next.extend(&self.moves[op.1][state as usize]);
    }

    fn part(&self, op: &Op) -> u64 {
        op.0
    }

    fn is_read_only(&self, op: &Op) -> bool {
        let keeps = |(state, row): (u8, &Vec<u8>)| row.iter().all(|&after| after == state);
        self.gives_hints && (0..).zip(&self.moves[op.1]).all(keeps)
    }

    fn is_unlikely(&self, &state: &u8) -> bool {
        self.gives_hints && state == 1
    }
}

fn compare(seed: u64, model: &Automaton, history: &[Operation<Op>]) -> bool {
    let context = || format!("DURCUT_TEST_SEED={seed}\n{model:?}\n{history:?}");
    let expected = stuck_at(history, 0, |&state, op| model.next(state, op));
    match linearize(model, history.iter().cloned(), &Options::default()) {
        Outcome::Linearizable(orders) => {
            let replayed = model.replay(history, &orders[0]);
            let (placed, _) = replayed.unwrap_or_else(|| panic!("a false order: {}", context()));
            assert_eq!((first_missed(history, placed), expected), (None, None), "{}", context());
        }
        Outcome::Violation(dead_ends) => {
            let [dead_end] = &dead_ends[..] else { panic!("{}", context()) };
            let replayed = model.replay(history, &dead_end.order);
            let (placed, _) = replayed.unwrap_or_else(|| panic!("a false order: {}", context()));
            assert!(expected.is_some() && dead_end.is_longest, "{}", context());
            assert_eq!(history[dead_end.stuck].returned, expected, "{}", context());
            assert_eq!(first_missed(history, placed), expected, "{}", context());
            assert!(dead_end.next.contains(&dead_end.stuck), "{}", context());
            assert!(dead_end.next.iter().all(|&at| may_follow(history, placed, at)));
        }
        Outcome::Undecided(reason) => panic!("{reason}: {}", context()),
    }
    expected.is_none()
}

fn assert_mixed(verdicts: impl Iterator<Item = bool>) {
    let verdicts: Vec<bool> = verdicts.collect();
    let share = verdicts.iter().filter(|&&one| one).count() as f64 / verdicts.len() as f64;
    assert!((0.2..0.85).contains(&share), "{share} of the histories are linearizable");
}

#[test]
fn verdicts_orders_and_dead_ends_are_those_of_brute_force() {
    assert_mixed(seeds(60_000).map(|(seed, mut rng)| {
        let (model, len) = (Automaton::random(&mut rng), rng.random_range(1..13));
        let mut history = model.history(&mut rng, 0, len, 0.6);
        history.shuffle(&mut rng);
        compare(seed, &model, &history)
    }));
}

#[test]
fn so_are_those_of_histories_that_need_the_lenient_search() {
    let (mut started, mut restarted) = ([0, 0], 0);
    for (seed, mut rng) in seeds(6_000) {
        let model = Automaton::random(&mut rng);
        let mut history = model.history(&mut rng, 0, 60, 0.7);
        // More unknown outcomes would be beyond brute force.
        let unknown = history.iter_mut().filter(|one| one.returned.is_none());
        unknown.skip(6).for_each(|one| one.returned = Some(one.invoked + 1));
        let is_linearizable = compare(seed, &model, &history);
        started[usize::from(is_linearizable)] += usize::from(model.searches.load(Relaxed) > 1);
        restarted += usize::from(model.searches.load(Relaxed) > 2);
    }
    println!("lenient searches by verdict: {started:?}; started again: {restarted}");
    assert!(started[0] > 50 && started[1] > 10 && restarted > 10);
}

#[test]
fn a_history_is_linearizable_if_each_part_is() {
    assert_mixed(seeds(5_000).map(|(seed, mut rng)| {
        let model = Automaton::random(&mut rng);
        let parts: Vec<_> = (0..3).map(|part| model.history(&mut rng, part, 6, 0.3)).collect();
        let stuck = |part: u64| stuck_at(&parts[part as usize], 0, |&at, op| model.next(at, op));
        let mut history = parts.concat();
        history.shuffle(&mut rng);
        match linearize(&model, history.iter().cloned(), &Options::default()) {
            Outcome::Linearizable(orders) => {
                assert!((0..3).all(|part| stuck(part).is_none()), "seed {seed}");
                let placed = |at| orders.iter().flatten().any(|one| one.operation == at);
                assert!((0..18).all(|at| placed(at) || history[at].returned.is_none()));
                true
            }
            Outcome::Violation(dead_ends) => {
                for one in dead_ends.iter().map(|dead_end| &history[dead_end.stuck]) {
                    assert_eq!(one.returned, stuck(one.op.0), "seed {seed}");
                }
                false
            }
            Outcome::Undecided(reason) => panic!("seed {seed}: {reason}"),
        }
    }));
}

/// Remembers the order of all that it was given, so that no two orders meet.
struct Log;

impl Model for Log {
    type State = u64;
    type Op = Option<u64>;

    fn initial(&self) -> u64 {
        1
    }

    fn step(&self, &state: &u64, op: &Option<u64>, next: &mut Vec<u64>) {
        next.extend(op.map(|entry| state.wrapping_mul(1_000_003).wrapping_add(entry)));
    }

    fn part(&self, op: &Option<u64>) -> u64 {
        op.map_or(0, |entry| entry / 100)
    }
}

fn concurrent(entries: std::ops::Range<u64>) -> Vec<Operation<Option<u64>>> {
    entries.map(|entry| Operation { op: Some(entry), invoked: 0, returned: Some(1) }).collect()
}

fn hopeless() -> Vec<Operation<Option<u64>>> {
    [concurrent(0..40), vec![Operation { op: None, invoked: 2, returned: Some(3) }]].concat()
}

#[test]
fn each_limit_ends_in_undecided() {
    let cancelled = Options::default();
    cancelled.monitor.cancel();
    for (options, cause) in [
        (Options { timeout: Duration::from_millis(20), ..Options::default() }, "time limit"),
        (Options { memory: 1 << 20, ..Options::default() }, "memory limit"),
        (cancelled, "cancelled"),
    ] {
        let outcome = linearize(&Log, hopeless(), &options);
        assert!(matches!(&outcome, Outcome::Undecided(why) if why.contains(cause)), "{outcome:?}");
    }
}

#[test]
fn more_operations_at_once_than_a_word_has_bits() {
    let outcome = linearize(&Log, concurrent(0..99), &Options::default());
    assert!(matches!(outcome, Outcome::Linearizable(orders) if orders[0].len() == 99));
}
