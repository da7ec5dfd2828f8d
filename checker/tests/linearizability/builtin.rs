//! The built-in models, from a history's text, against their plainest definitions.
//!
//! The real ones merge values, drop operations and split histories. These do none of it.

use std::collections::BTreeMap;

use durcut::general::{Builtin, Datum, History, Operation, Report};
use durcut::{Options, Verdict};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::brute::{intervals, stuck_at};
use crate::seeds::{Rng, seeds};

/// A key that is missing holds the initial value. Nil is the empty string.
type State = BTreeMap<u8, String>;

#[derive(Clone, Debug)]
enum Step {
    Expect(u8, String),
    Set(u8, String),
    Append(u8, String),
}

struct Call {
    f: &'static str,
    key: u8,
    input: String,
    output: String,
    steps: Vec<Step>,
}

fn apply(state: &State, steps: &[Step], initial: &str) -> Option<State> {
    let mut state = state.clone();
    for step in steps {
        let (Step::Expect(key, value) | Step::Set(key, value) | Step::Append(key, value)) = step;
        let held = state.entry(*key).or_insert(initial.into());
        match step {
            Step::Expect(..) if held != value => return None,
            Step::Expect(..) => {}
            Step::Set(..) => held.clone_from(value),
            Step::Append(..) => held.push_str(value),
        }
    }
    Some(state)
}

struct Client {
    model: Builtin,
    initial: &'static str,
    holds_lists: bool,
}

impl Client {
    fn spell(&self, value: &str) -> String {
        match value {
            "" => "nil".into(),
            _ if self.holds_lists => format!("{:?}", Vec::from_iter(value.bytes())),
            _ => format!("{value:?}"),
        }
    }

    fn any(&self, rng: &mut Rng) -> String {
        ["a", "b", "ab", "c"].choose(rng).unwrap().to_string()
    }

    /// Mostly the truth.
    fn seen(&self, rng: &mut Rng, state: &State, key: u8) -> String {
        let held = state.get(&key).map_or(self.initial, |held| held);
        match rng.random_range(0..8) {
            0 => self.any(rng),
            1 if self.model == Builtin::Kv => held.chars().rev().collect(),
            _ => held.into(),
        }
    }

    fn call(&self, rng: &mut Rng, state: &State, key: u8, is_known: bool) -> Call {
        let call = |f, input: String, steps| Call { f, key, output: input.clone(), input, steps };
        let (value, seen) = (self.any(rng), self.seen(rng, state, key));
        let (read, write) =
            if self.model == Builtin::Kv { ("get", "put") } else { ("read", "write") };
        match (self.model, rng.random_range(0..5)) {
            (Builtin::Mutex, _) => {
                let (f, from, to) =
                    if seen.is_empty() { ("acquire", "", "held") } else { ("release", "held", "") };
                call(
                    f,
                    "nil".into(),
                    vec![Step::Expect(key, from.into()), Step::Set(key, to.into())],
                )
            }
            (Builtin::MultiRegister, _) => self.transaction(rng, state, key, is_known),
            (_, 0 | 1) => {
                let steps = Vec::from_iter(is_known.then(|| Step::Expect(key, seen.clone())));
                Call { output: self.spell(&seen), ..call(read, "nil".into(), steps) }
            }
            (Builtin::CasRegister, 2 | 3) => {
                let input = format!("[{} {}]", self.spell(&seen), self.spell(&value));
                call("cas", input, vec![Step::Expect(key, seen), Step::Set(key, value)])
            }
            (Builtin::Kv, 2 | 3) if self.holds_lists => {
                let element = value.as_bytes()[0].to_string();
                call("append", element, vec![Step::Append(key, value[..1].into())])
            }
            (Builtin::Kv, 2 | 3) => {
                call("append", self.spell(&value), vec![Step::Append(key, value)])
            }
            _ => call(write, self.spell(&value), vec![Step::Set(key, value)]),
        }
    }

    fn transaction(&self, rng: &mut Rng, state: &State, key: u8, is_known: bool) -> Call {
        let (mut input, mut output, mut steps) = (String::new(), String::new(), Vec::new());
        for _ in 0..rng.random_range(1..4) {
            let register = 10 * key + rng.random_range(0..4);
            if rng.random_bool(0.5) {
                let value = self.any(rng);
                input += &format!("[:write {register} {}]", self.spell(&value));
                output += &format!("[:write {register} {}]", self.spell(&value));
                steps.push(Step::Set(register, value));
            } else {
                let now = apply(state, &steps, self.initial).unwrap_or_default();
                let seen = self.seen(rng, &now, register);
                input += &format!("[:read {register} nil]");
                output += &format!("[:read {register} {}]", self.spell(&seen));
                steps.extend(is_known.then_some(Step::Expect(register, seen)));
            }
        }
        Call { f: "txn", key, input: format!("[{input}]"), output: format!("[{output}]"), steps }
    }

    /// The text, and what it means.
    fn history(&self, rng: &mut Rng) -> (String, Vec<Operation<Vec<Step>>>) {
        let (keying, len) = (rng.random_range(0..3), rng.random_range(2..12));
        let unknown = [0.0, 0.2, 0.4][rng.random_range(0..3)];
        let (mut state, mut entries, mut operations) = (State::new(), Vec::new(), Vec::new());
        for (process, (invoked, returned)) in intervals(rng, len, unknown).into_iter().enumerate() {
            let key = if keying == 0 { 0 } else { rng.random_range(0..2) };
            let Call { f, key, input, output, steps } =
                self.call(rng, &state, key, returned.is_some());
            let entry = |kind: &str, value: &str| {
                let value = match keying {
                    0 => value.into(),
                    1 => format!("{value} :key {key}"),
                    _ => format!("[{key} {value}]"),
                };
                format!("{{:process {process} :type :{kind} :f :{f} :value {value}}}\n")
            };
            entries.push((2 * invoked, entry("invoke", &input)));
            if rng.random_bool(0.1) {
                entries.push((2 * invoked + 3, entry("fail", &input)));
                continue;
            }
            match returned {
                Some(returned) => entries.push((2 * returned + 1, entry("ok", &output))),
                None if rng.random_bool(0.7) => {
                    entries.push((2 * invoked + 1, entry("info", &input)))
                }
                None => {}
            }
            if returned.is_some() || rng.random_bool(0.5) {
                state = apply(&state, &steps, self.initial).unwrap_or(state);
            }
            operations.push(Operation { op: steps, invoked, returned });
        }
        entries.sort();
        (entries.into_iter().map(|(_, entry)| entry).collect(), operations)
    }

    fn check(&self, text: &str) -> Report {
        let (options, initial) = (Options::default(), self.spell(self.initial).parse::<Datum>());
        let history = History::parse(text.into(), &options).expect(text);
        self.model.check(&history, &initial.unwrap(), &options).expect(text)
    }
}

fn agrees_with_brute_force(model: Builtin) {
    let (mut violations, mut all) = (0, 0);
    for (seed, mut rng) in seeds(10_000) {
        let initial = if model != Builtin::Mutex && rng.random_bool(0.3) { "a" } else { "" };
        let holds_lists = model == Builtin::Kv && rng.random_bool(0.5);
        let client = Client { model, initial, holds_lists };
        let (text, operations) = client.history(&mut rng);
        let step = |state: &State, op: &Vec<Step>| Vec::from_iter(apply(state, op, initial));
        let expected = match stuck_at(&operations, State::new(), step) {
            Some(_) => Verdict::Violation,
            None => Verdict::Consistent,
        };
        let report = client.check(&text);
        let context = format!("DURCUT_TEST_SEED={seed}, from {initial:?}:\n{text}");
        assert_eq!(report.verdict, expected, "{context}");
        for violation in &report.violations {
            assert_eq!(client.check(&violation.witness).verdict, expected, "witness of {context}");
            let own = violation.next.iter().find(|step| step.line == violation.stuck.line);
            assert!(own.is_some_and(|step| !step.note.starts_with("possible")), "{context}");
        }
        (violations, all) = (violations + usize::from(expected == Verdict::Violation), all + 1);
    }
    assert!(all / 20 < violations && violations < all * 3 / 4, "{violations} of {all} violate");
}

#[test]
fn register() {
    agrees_with_brute_force(Builtin::Register);
}

#[test]
fn cas_register() {
    agrees_with_brute_force(Builtin::CasRegister);
}

#[test]
fn kv() {
    agrees_with_brute_force(Builtin::Kv);
}

#[test]
fn multi_register() {
    agrees_with_brute_force(Builtin::MultiRegister);
}

#[test]
fn mutex() {
    agrees_with_brute_force(Builtin::Mutex);
}
